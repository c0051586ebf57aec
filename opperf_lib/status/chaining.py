"""Judges two revisions that have never met in pairs, by the steps between them. Such a verdict raises no alarm."""

import math
import statistics
from collections import Counter
from dataclasses import dataclass

from opperf_lib import catalog
from opperf_lib.archive.pairings import Level, Track
from opperf_lib.archive.results import Series
from opperf_lib.archive.timeline import Timeline
from opperf_lib.archive.verdict_files import Span
from opperf_lib.catalog.case import operator_of
from opperf_lib.compare.comparison import Result
from opperf_lib.compare.intervals import FALSE_ALARM_RATE
from opperf_lib.compare.verdicts import Verdict, floor_for, ruled_out_by_same, threshold_for


@dataclass(frozen=True, kw_only=True)
class Chained(Result):
    pass


@dataclass(frozen=True)
class Rule:
    """The site's `chain.js` judges by these too, since a long history has too many pairs of revisions to store."""

    threshold: float
    floor: float | None  # None for what is judged by its ratio
    strictness: float  # by how much a 95% interval is widened, so that all the rows together err once in twenty
    higher_is_worse: bool


def rules(timeline: Timeline) -> dict[tuple[Track, Series], Rule]:
    # A direct comparison or a sweep may have asked a looser question than the history does.
    by_strictness = sorted(timeline.pairings, key=lambda one: (one.span is not Span.DIRECT, -one.threshold))
    strictest = {pairing.track: pairing for pairing in by_strictness}
    timings = Counter(track for track, series in timeline.levels if not series.metric.meter.repeats_exactly)
    quantile = statistics.NormalDist().inv_cdf
    found = {}
    for track, series in timeline.levels:
        meter, case = timeline.meter(series), catalog.CASES.get(series.case)
        found[track, series] = Rule(
            threshold_for(strictest[track].threshold, case, series.metric),
            floor_for(strictest[track].memory_floor, case, series.metric) if meter.repeats_exactly else None,
            quantile(1 - FALSE_ALARM_RATE / 2 / max(timings[track], 1)) / quantile(0.975),
            meter.higher_is_worse,
        )
    return found


def between(timeline: Timeline, base: int, head: int) -> dict[tuple[Track, Series], Chained]:
    """The verdict of each series whose steps join these two positions, in either order."""
    found = {}
    for key, rule in rules(timeline).items():
        before, after = (timeline.levels[key].get(at) for at in (base, head))
        if before and after and before.chain == after.chain:
            found[key] = judge(key[1], before, after, rule)
    return found


def judge(series: Series, before: Level, after: Level, rule: Rule) -> Chained:
    if rule.floor is None:
        ratio, reach = math.exp(after.height - before.height), math.sqrt(abs(after.variance - before.variance))
        size, head = abs(math.log(ratio)), before.value * ratio
        has_changed = size > max(math.log1p(rule.threshold), reach * rule.strictness)
        is_same = size + reach < math.log(ruled_out_by_same(rule.threshold))
    else:
        ratio, reach, head = max(after.value, 1) / max(before.value, 1), 0, after.value
        size, doubt = abs(head - before.value), before.reach + after.reach
        least = max(rule.floor, min(head, before.value) * rule.threshold)
        has_changed, is_same = size - doubt > least, size <= least
    verdict = Verdict.SAME if is_same else Verdict.UNSURE
    if has_changed and (ratio > 1) == rule.higher_is_worse:
        verdict = Verdict.WORSE
    elif has_changed:  # a case that computes something else is not better for being quick about it
        verdict = Verdict.BETTER if before.outputs == after.outputs else Verdict.UNSURE
    return Chained(
        operator=operator_of(series.case),
        case=series.case,
        metric=series.metric,
        verdict=verdict,
        ratio=ratio,
        interval=(ratio / math.exp(reach), ratio * math.exp(reach)),
        base=before.value,
        head=head,
        higher_is_better=not rule.higher_is_worse,
    )
