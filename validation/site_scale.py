"""What the site costs with the full suite over 1,000 simulated revisions."""

import contextlib
import io
import itertools
import json
import random
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from asv.commands.publish import Publish

from opperf_lib import catalog
from opperf_lib.archive import results, verdict_files
from opperf_lib.asv_adapter import publishing
from opperf_lib.asv_adapter.patches.wrapping import wrap
from opperf_lib.asv_adapter.session import asv_config, session
from opperf_lib.builds.git import git
from opperf_lib.compare.comparison import Comparison, Result
from opperf_lib.compare.verdicts import Verdict
from opperf_lib.records import BuildInfo, Conditions
from opperf_lib.runner.machine import this_machine
from opperf_lib.runner.plan import Plan
from opperf_lib.workspace.workspace import Workspace
from validation.commands import call, workspace

_REVISIONS = 1000
_CHANGES_PER_REVISION = 0.3


def long_history(scratch: Path) -> Iterator[str]:
    space = simulate(scratch, _REVISIONS)
    asv_seconds = []

    @wrap(Publish, "run")
    def timed(run: Any, *args: Any, **kwargs: Any) -> None:
        start = time.monotonic()
        run(*args, **kwargs)
        asv_seconds.append(time.monotonic() - start)

    conf = asv_config(space)
    with session(space, conf, measures=False), contextlib.redirect_stdout(io.StringIO()):
        start = time.monotonic()
        front = publishing.publish(conf)
        ours = time.monotonic() - start - asv_seconds[0]
    loaded = sum(
        file.stat().st_size for file in (front, front.parent / "static/style.css", front.parent / "static/site.js")
    )
    yield f"asv's publish {asv_seconds[0]:.0f} s; our pages add {ours / asv_seconds[0]:.2f} of that; the front page loads {loaded / 1e6:.2f} MB"


def simulate(
    scratch: Path, revisions: int, *, judged: bool = True, suite: catalog.Suite = catalog.Suite.FULL
) -> Workspace:
    """Noisy series with a step now and then, in asv's format."""
    stream = "".join(
        f"commit refs/heads/main\ncommitter opperf <> {1_700_000_000 + 3600 * at} +0000\ndata 11\nChange {at:04}\n"
        for at in range(revisions)
    )
    git("init", "--quiet", "--bare", "--initial-branch=main", scratch / "repository")
    git("-C", scratch / "repository", "fast-import", "--quiet", input=stream.encode())
    seed = workspace(scratch / "seed")
    call("asv", "run", "1.9.1^!", "--bench", "time_forward.'relu/1'", cwd=seed)
    template = json.loads(next(results.result_files(seed / "results")).read_text())
    benchmarks = {
        name: one
        for name, one in json.loads((seed / "results/benchmarks.json").read_text()).items()
        if name != "version"
    }
    space = Workspace.load(workspace(scratch / "workspace", "--repo", scratch / "repository") / "asv.conf.json")
    (seed / "results").rename(space.results_dir)
    next(results.result_files(space.results_dir)).unlink()

    draw, plan = random.Random(0), Plan(tuple(catalog.suite_cases(suite)))
    levels = {(case.label, metric): draw.uniform(1e-5, 1e-2) if metric.is_time else 4e6 for case, metric in plan.series}
    same = {
        key: Result(
            operator=key[0].partition("/")[0],
            case=key[0],
            metric=key[1],
            verdict=Verdict.SAME,
            ratio=1.0,
            interval=(0.95, 1.05),
            base=level,
            head=level,
            pairs=4,
            deviation=0.02,
        )
        for key, level in levels.items()
    }
    for base, head in itertools.pairwise([None, *space.history]):
        assert head
        found = dict(same)
        if draw.random() < _CHANGES_PER_REVISION:
            key, ratio = draw.choice(list(levels)), draw.choice((0.6, 1.5))
            found[key] = replace(
                same[key],
                verdict=Verdict.WORSE if ratio > 1 else Verdict.BETTER,
                ratio=ratio,
                interval=(ratio * 0.9, ratio * 1.1),
            )
            levels[key] *= ratio
        rows = {}
        for name, benchmark in benchmarks.items():
            listed = results.series_of(name, benchmark["params"])
            values = [
                float(
                    f"{levels.get((one.case, one.metric), float('nan')) * (draw.gauss(1, 0.03) if one.metric.is_time else 1):.4g}"
                )
                for one in listed
            ]
            rows[name] = [values, benchmark["params"], "1", 0, 1]
            if benchmark["type"] == "time":
                spread = [[round(value * factor, 8) for value in values] for factor in (0.9, 1.2, 1.01, 1.1)]
                rows[name] += [*spread, [1] * len(values), [8] * len(values), [[value] * 8 for value in values]]
        whole = template | {
            "commit_hash": head.hash,
            "env_name": space.environment,
            "date": head.date * 1000,
            "results": rows,
        }
        space.result_file(head.hash).write_text(json.dumps(whole))
        if base and judged:
            builds: dict[str, Any] = {
                side: BuildInfo(one.name, "1.9.1", one.hash, ()) for side, one in (("base", base), ("head", head))
            }
            comparison = Comparison(
                **plan.setting(this_machine(), Conditions()),
                **builds,
                threshold=0.05,
                memory_floor=0,
                results=tuple(found.values()),
            )
            verdicts = verdict_files.StoredComparison(
                base=base.hash,
                head=head.hash,
                environment=space.environment,
                span=verdict_files.Span.STEP,
                judged_at=head.date,
                comparison=comparison,
            )
            verdict_files.save_verdicts(space.results_dir, verdicts)
    return space
