"""How small a slowdown is found, with the threshold at half its size and the budget left to opperf."""

import os
import random
import shutil
import statistics
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from opperf_lib import catalog
from opperf_lib.builds.releases import release_build
from opperf_lib.protocol import messages
from opperf_lib.records import Conditions, Metric
from opperf_lib.runner.pool import WorkerPool
from validation.commands import call, report, workspace
from validation.stand_ins.planting import planted_copy
from validation.stand_ins.repository import MxnetShaped

_PASSES, _PLANTED, _CANDIDATES = 20, 10, 80
_LEAST_SECONDS = 100e-6
# The base runs the planter too, with this share, so that the sides differ by the planted size alone.
_NOTHING = 1e-9

Builder = Callable[[Mapping[str, float], Metric], object]  # from each operator's share to a word for the build


def in_python(scratch: Path) -> Iterator[str]:
    def build(shares: Mapping[str, float], metric: Metric) -> Path:
        folder = scratch / ("head" if max(shares.values()) > _NOTHING else "base")
        shutil.rmtree(folder, ignore_errors=True)
        kind = "slower_backward" if metric.is_backward else "slower"
        return planted_copy(folder, {operator: (kind, share) for operator, share in shares.items()})

    return _curve(scratch, build)


def in_cpp(scratch: Path) -> Iterator[str]:
    repository = MxnetShaped(scratch)
    folder = workspace(scratch / "workspace", "--repo", repository.path)
    with WorkerPool(release_build("1.9.1"), Conditions()) as pool:
        registered = pool.ask(messages.ListOperators())

    def build(shares: Mapping[str, float], metric: Metric) -> str:
        by_name = {registered[operator]: share for operator, share in shares.items()}
        commit = repository.slow_down_passes(by_name, backward=metric.is_backward)
        call("opperf", "coverage", commit, cwd=folder)  # so that compiling is not part of the time
        return commit

    return _curve(folder, build)


def _curve(folder: Path, build: Builder) -> Iterator[str]:
    """SIZES="1 5" narrows it, in percent."""
    for metric in (Metric.TIME_FORWARD, Metric.TIME_BACKWARD):
        labels = _draw_passes(folder, metric)
        options = ["--metric", metric, *(word for label in labels.values() for word in ("--op", label))]
        untouched = dict.fromkeys(labels, _NOTHING)
        base = build(untouched, metric)
        for size in map(float, os.environ.get("SIZES", "1 2 3 5 10").split()):
            planted = random.sample(list(labels), _PLANTED)
            head = build(untouched | dict.fromkeys(planted, size / 100), metric)
            start = time.monotonic()
            results = report("compare", base, head, *options, "--threshold", f"{size / 2}%", cwd=folder)["results"]
            slowed = [one for one in results if one["operator"] in planted]
            others = [one for one in results if one["operator"] not in planted]
            blamed = [(one["case"], one["ratio"]) for one in others if one["verdict"] in ("worse", "better")]
            yield (
                f"{metric}, {size:g}%: found {sum(one['verdict'] == 'worse' for one in slowed)} of {len(slowed)} "
                f"in {time.monotonic() - start:.0f} s, at a median of {statistics.median(one['ratio'] for one in slowed):.4f}; "
                f"of the rest, {sum(one['verdict'] == 'unsure' for one in others)} unsure, and blamed {blamed}"
            )


def _draw_passes(folder: Path, metric: Metric) -> dict[str, str]:
    """By operator, a case of the full suite whose pass is long enough."""
    cases = [case for case in catalog.suite_cases(catalog.Suite.FULL) if metric in case.metrics and case.elements > 1]
    plain = [case for case in cases if case.operator.isidentifier() and case.operator != "Custom"]
    one_each = {case.operator.lower(): case for case in random.sample(plain, len(plain))}
    options = [word for case in list(one_each.values())[:_CANDIDATES] for word in ("--op", case.label)]
    readings = report("run", "1.9.1", *options, "--metric", metric, "--budget", "1ms", cwd=folder)["results"]
    long_enough = [one for one in readings if (one["value"] or 0) >= _LEAST_SECONDS]
    return {one["operator"]: one["case"] for one in random.sample(long_enough, _PASSES)}
