"""Made-up histories in the stored formats, published without asv or MXNet."""

import hashlib
import itertools
import json
from collections import defaultdict

from opperf_lib.archive import note_files, results, timeline, verdict_files
from opperf_lib.archive.verdict_files import Span
from opperf_lib.builds.git import Commit
from opperf_lib.compare.verdicts import Verdict
from opperf_lib.records import BuildInfo, Conditions, Metric, NoResult, Status
from opperf_lib.report.site import pages
from opperf_lib.report.site.links import Links
from tests.examples import MACHINE, comparison, gap, result

VARIANTS = {
    "plain": timeline.Variant(None, Conditions(env=())),
    "plain-no-onednn": timeline.Variant("no-onednn", Conditions(env=(("MXNET_MKLDNN_ENABLED", "0"),))),
}


class History:
    """`times` gives each case, or case and metric, its value in every revision; None where it fails."""

    def __init__(self, folder, names, times):
        self.folder, self.results = folder, folder / "results"
        self.commits = {
            name: Commit(hashlib.sha1(name.encode()).hexdigest(), name, f"MXNet {name}", 1_700_000_000)
            for name in names
        }
        self.times = {key if isinstance(key, tuple) else (key, Metric.TIME_FORWARD): row for key, row in times.items()}
        self.clock = itertools.count(1_800_000_000, 60)

    def measure(self, environment="plain", factor=1):
        for at, commit in enumerate(self.commits.values()):
            by_metric, gaps = defaultdict(dict), {}
            for (case, metric), row in self.times.items():
                by_metric[f"operators.All.{metric.asv_name}"][repr(case)] = row[at] and row[at] * factor
                if row[at] is None:
                    gaps[f"{case}|float32|cpu|{metric}"] = NoResult(Status.FAILED, "it raised")
            rows = {
                name: [list(one.values()), [list(one), ["'float32'"], ["'cpu'"]]] for name, one in by_metric.items()
            }
            file = results.result_file(self.results, MACHINE.name, commit.hash, environment)
            file.parent.mkdir(parents=True, exist_ok=True)
            about = {"commit_hash": commit.hash, "env_name": environment, "params": {"machine": MACHINE.name}}
            file.write_text(json.dumps(about | {"result_columns": ["result", "params"], "results": rows}))
            self.note(commit.name, environment, gaps=gaps)
        (self.results / "benchmarks.json").write_text(
            json.dumps({name: {"params": row[1]} for name, row in rows.items()})
        )
        return self

    def note(self, name, environment="plain", **fields):
        commit = self.commits[name].hash
        notes = note_files.Notes(commit=commit, environment=environment, written_at=next(self.clock), **fields)
        note_files.save_notes(results.result_file(self.results, MACHINE.name, commit, environment), notes)

    def judge(self, base, head, span=Span.STEP, environment="plain", only=None, instead=(), features=((), ())):
        """Verdicts that follow from the values, apart from the results given `instead`."""
        before, after = (list(self.commits).index(name) for name in (base, head))
        found = {
            key: _result(*key, row[before], row[after]) for key, row in self.times.items() if not only or key[0] in only
        }
        found |= {(one.case, one.metric): one for one in instead}
        sides = {"base": BuildInfo(base, base, None, features[0]), "head": BuildInfo(head, head, None, features[1])}
        stored = verdict_files.StoredComparison(
            base=self.commits[base].hash,
            head=self.commits[head].hash,
            environment=environment,
            span=span,
            judged_at=next(self.clock),
            comparison=comparison(*found.values(), **sides),
        )
        verdict_files.save_verdicts(self.results, stored)
        return stored

    def judge_steps(self, environment="plain"):
        for base, head in itertools.pairwise(self.commits):
            self.judge(base, head, environment=environment)
        return self

    def publish(self, accept=()):
        """Returns the site's folder, a new one each time."""
        site = self.folder / f"site{next(self.clock)}"
        site.mkdir()
        history = timeline.read(self.results, list(self.commits.values()), accept)
        history.variants = VARIANTS
        pages.write_site(site, history, "MXNet", Links("", releases=True))
        return site


def _result(case, metric, before, after):
    if before and after:
        return result(case, after / before, before, metric, elements=1 if case.endswith("/1") else 2**20)
    return gap(case, Verdict.BROKEN if before else Verdict.NEW if after else Verdict.SKIPPED)
