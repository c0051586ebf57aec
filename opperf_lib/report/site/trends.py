"""The models on the front page: the time, memory and first call of each, against earlier revisions."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from opperf_lib.archive.pairings import Pairing, Track
from opperf_lib.archive.results import Series
from opperf_lib.archive.timeline import Timeline
from opperf_lib.catalog.case import operator_of
from opperf_lib.catalog.model import names_a_model
from opperf_lib.compare.comparison import Result
from opperf_lib.records import Metric
from opperf_lib.report import phrases
from opperf_lib.report.site import overview
from opperf_lib.report.site.overview import Spark
from opperf_lib.status import chaining

METRICS = {Metric.TIME_FORWARD: "", Metric.PEAKMEM_TOTAL_FORWARD: "memory", Metric.FIRST_CALL: "first call"}

_REVISIONS = 40


@dataclass(frozen=True)
class Trend:
    series: Series
    track: Track
    name: str
    newest: str
    spark: Spark | None
    against: Sequence[tuple[str, Result]]  # the nearest and the oldest revision that it can be set against


def of_models(timeline: Timeline) -> list[list[Trend]]:
    """Each model's trends, from the machine that measured it last."""
    latest: dict[tuple[str, Series], tuple[int, Track]] = {}
    for track, by_series in timeline.points.items():
        for series, points in by_series.items():
            if series.metric in METRICS and names_a_model(series.case):
                key, here = (track.environment, series), (max(points), track)
                latest[key] = max(latest.get(key, here), here)
    order, rules = timeline.environments, chaining.rules(timeline) if latest else {}
    by_model: dict[tuple[object, ...], list[Trend]] = defaultdict(list)
    for environment, series in sorted(
        latest, key=lambda key: (order.index(key[0]), key[1][:3], list(METRICS).index(key[1].metric))
    ):
        at, track = latest[environment, series]
        by_model[environment, *series[:3]].append(_trend(timeline, series, at, track, rules.get((track, series))))
    return list(by_model.values())


def _trend(timeline: Timeline, series: Series, at: int, track: Track, rule: chaining.Rule | None) -> Trend:
    levels, point = timeline.levels.get((track, series), {}), timeline.points[track][series][at]
    newest = "fails" if point.value is None else phrases.amount(point.value, series.metric)
    newest += "" if at == timeline.newest_built else f" in {timeline.revisions[at].name}"
    known: dict[int, Result] = {}
    if rule and (level := levels.get(at)):
        joined = [base for base in levels if base < at and levels[base].chain == level.chain]
        known = {base: chaining.judge(series, levels[base], level, rule) for base in sorted(joined)[:1]}
    for pairing in timeline.pairings:
        if pairing.base < pairing.head == at and pairing.track == track and (result := _result(pairing, series)):
            known[pairing.base] = result
    bases = dict.fromkeys([max(known), min(known)] if known else [])
    window = range(max(0, len(timeline.revisions) - _REVISIONS), len(timeline.revisions))
    against = [(timeline.revisions[base].name, known[base]) for base in bases]
    return Trend(
        series, track, METRICS[series.metric], newest, overview.spark(timeline, track, series, window, at), against
    )


def _result(pairing: Pairing, series: Series) -> Result | None:
    if series not in pairing.series:
        return None
    row = pairing.series.index(series)
    ratio, low, high, base, head = pairing.figures[row].tolist()
    if math.isnan(ratio):
        return None
    return Result(
        operator=operator_of(series.case),
        case=series.case,
        metric=series.metric,
        verdict=pairing.verdicts[row],
        ratio=ratio,
        interval=(low, high),
        base=base,
        head=head,
    )
