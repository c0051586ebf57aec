"""Whether chained verdicts cover every pair of the tracked releases, and agree with fresh comparisons."""

import itertools
import math
import os
import random
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from opperf_lib.archive.timeline import Timeline
from opperf_lib.records import Metric
from opperf_lib.status import chaining
from opperf_lib.workspace.workspace import Workspace
from validation.commands import call, report, workspace

_PAIRS_OF_RELEASES, _CASES, _PAIRS = 3, 15, 6


def against_fresh_comparisons(scratch: Path) -> Iterator[str]:
    """Of the releases tracked in the workspace that OPPERF_TRACKED names, or else of a new one."""
    folder = Path(os.environ.get("OPPERF_TRACKED") or workspace(scratch / "releases"))
    if not (folder / "results").exists():
        call("opperf", "track", cwd=folder)
    timeline, draw = Workspace.require(folder).timeline(), random.Random(0)
    every = list(itertools.combinations(range(len(timeline.revisions)), 2))
    yield _coverage(timeline, every)
    for base, head in draw.sample([ends for ends in every if ends[1] - ends[0] > 1], _PAIRS_OF_RELEASES):
        chained = {
            series.case: result
            for (_, series), result in chaining.between(timeline, base, head).items()
            if series.metric is Metric.TIME_FORWARD
        }
        names = [timeline.revisions[at].name for at in (base, head)]
        options = [word for case in draw.sample(sorted(chained), _CASES) for word in ("--op", case)]
        fresh = report("compare", *names, *options, "--metric", "time_forward", "--pairs", _PAIRS, cwd=folder)
        agreeing = inside = 0
        for result in fresh["results"]:
            ours, (low, high) = chained[result["case"]], result["interval_95"]
            assert ours.ratio
            assert ours.interval
            gap, reach = abs(math.log(result["ratio"] / ours.ratio)), math.log(ours.interval[1] / ours.ratio)
            agreeing += gap <= math.hypot(reach, math.log(high / low) / 2)
            inside += gap <= reach
        yield (
            f"{' to '.join(names)}: {agreeing} of {len(fresh['results'])} agree within both intervals, "
            f"and {inside} fresh ratios lie inside the chained one"
        )


def _coverage(timeline: Timeline, every: list[tuple[int, int]]) -> str:
    verdicts: Counter[str] = Counter()
    for base, head in every:
        chained = chaining.between(timeline, base, head)
        for track, by_series in timeline.points.items():
            for series, points in by_series.items():
                if all(at in points and points[at].value is not None for at in (base, head)):
                    verdicts[chained[track, series].verdict if (track, series) in chained else "no verdict"] += 1
    told = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common())
    return f"{len(every)} pairs of revisions, {verdicts.total()} rows that both can run: {told}"
