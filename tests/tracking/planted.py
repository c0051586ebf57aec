"""A staged history with more to plant: wrong outputs, variants, a user's benchmark, and a real site."""

import itertools
import json
import math
import shutil
import zipfile
from dataclasses import dataclass, field, replace
from xml.etree import ElementTree

from opperf_lib import api
from opperf_lib.archive import results
from opperf_lib.asv_adapter.recorder import Recorder
from opperf_lib.catalog import code
from opperf_lib.compare.comparison import Comparison
from opperf_lib.compare.evidence import Evidence, without_false_praise
from opperf_lib.compare.turns import Estimate
from opperf_lib.compare.verdicts import Observation
from opperf_lib.records import BuildInfo, NoResult, Status
from opperf_lib.report import output
from opperf_lib.report.site import pages
from opperf_lib.report.site.links import Links
from opperf_lib.runner.machine import this_machine
from opperf_lib.tracking import loop
from opperf_lib.workspace.workspace import Workspace
from tests.tracking.staged import Stage

BENCHMARK, BENCHMARK_LABEL = "mine.track_error", "mine/track_error"
GREEN = "#1a7336"


def planted(build):
    return json.loads((build.package / "costs.json").read_text())


def value(build, case, metric, conditions):
    """A cost is found under "LABEL METRIC", or for a forward time under its label. A variant may have its own."""
    costs = planted(build)
    costs |= costs.get(dict(conditions.variables).get("MXNET_PLANTED"), {})
    label = case.label.partition("@")[0]
    if (cost := costs.get(label, 1.0)) in (None, "absent"):
        if cost:
            return NoResult(Status.SKIPPED, f'no operator "{case.operator}" in MXNet {build.name}.')
        return NoResult(Status.FAILED, "it raised")
    if case.own_benchmark:
        return costs.get(f"{label} {case.own_benchmark.version}", 100)
    usual = cost if metric == "time_forward" else 1.0 if metric.meter.unit == "seconds" else 1000
    return costs.get(f"{label} {metric}", 3 if metric == "leak" else usual)


def compare_planted(base, head, plan, conditions, rules, **_):
    every = [Evidence(case, metric, rules, plan.timings_in_all_shards) for case, metric in plan.series]
    examined = set()
    for evidence in every:
        case, metric = evidence.case, evidence.metric
        before, after = (value(build, case, metric, conditions) for build in (base, head))
        have_run = NoResult not in (type(before), type(after))
        outputs = {planted(build).get(f"{case.label} gives") for build in (base, head)}
        has_changed = have_run and len(outputs) > 1 and not metric.is_backward and case not in examined
        examined |= set() if metric.is_backward else {case}
        estimate = Estimate(math.log(after / before)) if have_run and metric.meter.unit == "seconds" else None
        while evidence.wants_pairs:
            evidence.add([Observation(before, after, estimate, output_change="all differ" if has_changed else None)])
    return Comparison(
        **plan.setting(this_machine(), conditions),
        base=BuildInfo(base.name, "1.9.1", None, ()),
        head=BuildInfo(head.name, "1.9.1", None, ()),
        threshold=rules.threshold,
        memory_floor=rules.memory_floor,
        options=plan.options,
        results=without_false_praise([evidence.result() for evidence in every]),
    )


@dataclass(frozen=True)
class PlantedRecorder(Recorder):
    """Stores the planted costs in asv's format, and publishes opperf's own pages."""

    stage: "Planted" = None

    def find_benchmarks(self, context, commits):
        if version := self.stage.benchmark_version:
            found = tuple(code.users_cases(context.workspace.benchmark_dir, BENCHMARK, [], version))
            for one in context.command.contexts:
                one.workspace = replace(one.workspace, benchmarks=found)

    def measure(self, context, commit, following):
        workspace, version = context.workspace, self.stage.benchmark_version
        labels = [case.label for case in workspace.cases if not case.own_benchmark]
        if (file := workspace.result_file(commit.hash)).exists():
            stored = results.read_measurement(file)
            noted = {
                key.partition("|")[0] for one in workspace.notes() if one.commit == commit.hash for key in one.gaps
            }
            has_all = set(labels) <= {series.case for series in stored.points} | noted
            if has_all and stored.versions.get(BENCHMARK) == version:
                return set()
        context.note(commit.hash, begun=True)
        build, rows, gaps = context.build(commit.hash), {}, {}
        for case, metric in workspace.plan.series:
            number = value(build, case, metric, workspace.settings.conditions[0])
            if isinstance(number, NoResult):
                gaps[results.Series(case.label, "float32", "cpu", metric).key] = number
                number = None if number.status is Status.FAILED else math.nan
            if case.own_benchmark:
                rows[BENCHMARK] = [[number], [], version]
            else:
                row = rows.setdefault(f"operators.User.{metric.asv_name}", [[], [[], ["'float32'"], ["'cpu'"]], "1"])
                row[0].append(number)
                row[1][0].append(repr(case.label))
        listed = {name: {"params": params, "version": its_version} for name, (_, params, its_version) in rows.items()}
        (workspace.results_dir / "benchmarks.json").write_text(json.dumps(listed | {"version": 2}))
        about = {"commit_hash": commit.hash, "env_name": workspace.environment, "results": rows}
        about |= {"result_columns": ["result", "params", "version"], "params": {"machine": this_machine().name}}
        file.write_text(json.dumps(about))
        context.note(commit.hash, gaps=gaps)
        return {commit}

    def publish(self):
        """`Planted.publish` does that when asked, since `track` would do it several times."""
        return (self.stage.site / "index.html").as_uri()


@dataclass(frozen=True)
class Outcome:
    report: api.TrackReport
    exit_code: int
    junit: ElementTree.Element
    badge: str
    text: str

    @property
    def is_green(self):
        return GREEN in self.badge

    @property
    def headline(self):
        return ElementTree.fromstring(self.badge).findall(".//{*}text")[-1].text


@dataclass
class Planted(Stage):
    benchmark_version: str | None = None
    builds: itertools.count = field(default_factory=itertools.count)

    @property
    def site(self):
        return self.folder / ".asv/html"

    @property
    def workspace(self):
        return Workspace.require(self.folder)

    def set_cases(self, *labels):
        entry = '[[case]]\noperator = "{}"\nlabel = "{}"\ninputs = {{ data = [8] }}\nbackward = false\n'
        (self.folder / "cases.toml").write_text("".join(entry.format(*label.split("/")) for label in labels))

    def plant(self, version, costs=None, folder="wheels"):
        path = self.root / folder / f"mxnet-{version}-py3-none-any.whl"
        path.parent.mkdir(parents=True, exist_ok=True)
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("mxnet/__init__.py", f"# {version}, build {next(self.builds)}")
            archive.writestr("mxnet/costs.json", json.dumps(costs or {}))
        return path

    def lose_cache(self):
        shutil.rmtree(self.root / "cache/wheels", ignore_errors=True)

    def track(self, which=None, **options):
        def comparer(base, head, *arguments, **keywords):
            self.compared.append((base.name, head.name))
            return compare_planted(base, head, *arguments, **keywords)

        usual = {"comparer": comparer, "recorder": lambda conf, progress: PlantedRecorder(conf, progress, self)}
        return loop.track(self.workspace, which, **usual | options)

    def publish(self):
        shutil.rmtree(self.site, ignore_errors=True)
        self.site.mkdir()
        pages.write_site(self.site, self.workspace.timeline(), "MXNet", Links("", releases=False))
        return self.site

    def check(self, *arguments, **options):
        """What `opperf track --check` leaves: its exit code, its reports, and the site."""
        report, fail_on = self.track(*arguments, **options), self.workspace.settings.fail_on
        try:
            api.check(report, fail_on=fail_on)
            exit_code = 0
        except api.CheckFailed:
            exit_code = 1
        except api.NothingMeasured as error:
            exit_code = error.exit_code
        junit = ElementTree.fromstring(output.render(report, "junit", fail_on).encode())
        text = output.render(report, "md").replace("\\", "")
        return Outcome(report, exit_code, junit, (self.publish() / "badge.svg").read_text(), text)
