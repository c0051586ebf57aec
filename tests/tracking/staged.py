"""`track` on a real folder of wheels without MXNet: each wheel says what its cases cost, and nothing is timed."""

import json
import math
import sys
import zipfile
from dataclasses import dataclass, field
from pathlib import Path

from opperf_lib.archive import results
from opperf_lib.asv_adapter.recorder import Recorder
from opperf_lib.builds import environment
from opperf_lib.compare.comparison import Comparison
from opperf_lib.compare.evidence import Evidence
from opperf_lib.compare.turns import Estimate
from opperf_lib.compare.verdicts import Observation
from opperf_lib.records import BuildInfo, NoResult, Status
from opperf_lib.runner.machine import this_machine
from opperf_lib.scaffolding import scaffold
from opperf_lib.tracking import loop
from opperf_lib.workspace.workspace import Workspace
from validation.commands import configure

CASES = """[[case]]
operator = "sin"
label = "mine"
inputs = { data = [8] }
backward = false
"""
CASE = "sin/mine"


def cost(build, case, metric):
    """A wheel's costs are times by label, and None stands for a case that raises."""
    seconds = json.loads((build.package / "costs.json").read_text()).get(case.label, 1.0)
    if seconds is None:
        return NoResult(Status.FAILED, "it raised")
    return seconds if metric.meter.unit == "seconds" else 1000


def compare_costs(base, head, plan, conditions, rules, **_):
    every = [Evidence(case, metric, rules, plan.timings_in_all_shards) for case, metric in plan.series]
    for evidence in every:
        before, after = (cost(build, evidence.case, evidence.metric) for build in (base, head))
        is_timed = evidence.metric.meter.unit == "seconds" and NoResult not in (type(before), type(after))
        while evidence.wants_pairs:
            evidence.add([Observation(before, after, Estimate(math.log(after / before)) if is_timed else None)])
    return Comparison(
        **plan.setting(this_machine(), conditions),
        base=BuildInfo(base.name, "1.9.1", None, ()),
        head=BuildInfo(head.name, "1.9.1", None, ()),
        threshold=rules.threshold,
        memory_floor=rules.memory_floor,
        results=tuple(evidence.result() for evidence in every),
    )


class CostRecorder(Recorder):
    """Writes the least that marks a revision as measured, and publishes nothing."""

    def measure(self, context, commit, following):
        workspace = context.workspace
        if (file := workspace.result_file(commit.hash)).exists():
            return set()
        context.note(commit.hash, begun=True)
        context.build(commit.hash)
        axes = [[repr(case.label) for case in workspace.cases], ["'float32'"], ["'cpu'"]]
        listed = {"version": 2, "operators.User.time_forward": {"params": axes}}
        (workspace.results_dir / "benchmarks.json").write_text(json.dumps(listed))
        about = {"commit_hash": commit.hash, "env_name": workspace.environment, "result_columns": [], "results": {}}
        file.write_text(json.dumps(about | {"params": {"machine": this_machine().name}}))
        assert results.read_measurement(file).commit == commit.hash
        return {commit}

    def publish(self):
        return "file:///site/index.html"


@dataclass
class Stage:
    root: Path
    compared: list = field(default_factory=list)  # the names of base and head, for each comparison so far

    @classmethod
    def at(cls, root, monkeypatch, **settings):
        monkeypatch.setenv("OPPERF_CACHE", str(root / "cache"))
        monkeypatch.setattr(environment, "measuring_python", lambda: Path(sys.executable))
        monkeypatch.setattr(
            environment, "install_alone", lambda _, wheel, to, __: zipfile.ZipFile(wheel).extractall(to)
        )
        stage = cls(root)
        first = stage.add_wheel("0")
        scaffold.init(stage.folder, wheels=root / "wheels")
        first.unlink()
        (stage.folder / "cases.toml").write_text(CASES)
        usual = {"suite": None, "cases": ["cases.toml"], "explain_seconds": 0}
        configure(stage.folder, **usual | settings)
        return stage

    @property
    def folder(self):
        return self.root / "perf"

    def add_wheel(self, version, seconds=1.0):
        path = self.root / "wheels" / f"mxnet-{version}-py3-none-any.whl"
        path.parent.mkdir(parents=True, exist_ok=True)
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("mxnet/__init__.py", f"# {version}")
            archive.writestr("mxnet/costs.json", json.dumps({CASE: seconds}))
        return path

    def track(self, which=None, **options):
        def comparer(base, head, *arguments, **keywords):
            self.compared.append((base.name, head.name))
            return compare_costs(base, head, *arguments, **keywords)

        workspace = Workspace.require(self.folder)
        return loop.track(workspace, which, **{"comparer": comparer, "recorder": CostRecorder} | options)
