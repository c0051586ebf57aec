"""The first screen: the headline, the models, what is broken, and the worst regressions as they stand."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from opperf_lib.archive import clearance
from opperf_lib.archive.results import Series
from opperf_lib.archive.standings import Change, Entry, Standing, State
from opperf_lib.archive.timeline import Pairing, Timeline, Track
from opperf_lib.catalog.case import operator_of
from opperf_lib.catalog.model import names_a_model
from opperf_lib.compare import findings
from opperf_lib.compare.comparison import Result
from opperf_lib.compare.verdicts import Verdict
from opperf_lib.meters.meter import Scale
from opperf_lib.records import Metric, Status
from opperf_lib.report import phrases
from opperf_lib.report.site import overview
from opperf_lib.report.site.overview import Group, Spark
from opperf_lib.wording import counted

_WORST_TIMES, _WORST_OTHERS = 4, 2
_TREND_REVISIONS = 40


@dataclass(frozen=True)
class Headline:
    """The page and the badge both show this, so they cannot disagree."""

    text: str
    tone: str


@dataclass(frozen=True)
class Worst:
    title: str
    entry: Entry
    steps: Sequence[Change]  # every confirmed change of its series, from its own on
    culprit: Change  # the largest regression among them


@dataclass(frozen=True)
class Trend:
    series: Series
    track: Track
    newest: str
    spark: Spark | None
    against: Sequence[tuple[str, Result]]  # the nearest and the oldest revision that the newest has met in pairs


@dataclass(frozen=True)
class MissingCase:
    """A case without a number in the newest revision, which no verdict blames on a revision."""

    series: Series  # the first of its metrics
    track: Track
    reason: str
    has_run: bool  # on any revision
    is_accepted: bool


def headline(timeline: Timeline, groups: Mapping[str, Sequence[Group]], failing: Sequence[MissingCase]) -> Headline:
    if not timeline.revisions:
        return Headline("nothing has been measured yet", "same")
    regressions, broken = sum(len(group.rows) for group in groups[State.OPEN]), broken_cases(timeline, failing)
    obstacle = clearance.of_newest(timeline)
    wrong = {one.series.case for one in timeline.entries if one.is_wrong and one.state is State.OPEN}
    alarms = [counted(regressions, "open regression")] if regressions else []
    alarms += [counted(broken, "broken case")] if broken else []
    alarms += [counted(len(wrong), "changed output")] if wrong else []
    if alarms or obstacle:
        text = "; ".join(filter(None, [", ".join(alarms), obstacle.brief if obstacle else None]))
        return Headline(text, "worse" if alarms or (obstacle and obstacle.is_a_fault) else "unsure")
    if clearance.is_first(timeline, len(timeline.revisions) - 1):
        return Headline("one revision so far, so nothing to compare", "unsure")
    return Headline("no open regressions", "better")


def broken_cases(timeline: Timeline, failing: Sequence[MissingCase]) -> int:
    blamed = {entry.series.case for entry in timeline.entries if overview.kind_of(entry) == "broken"}
    return len(blamed | {gap.series.case for gap in failing})


def worst(timeline: Timeline, open_groups: Sequence[Group]) -> list[Worst]:
    """For each operator or model, the open regression of which most is left. A cost of every call counts once."""
    candidates = []
    for row in (row for group in open_groups for row in group.rows):
        candidates += [one for one in row.members if one.standing not in (Standing.DOES_NOT_RUN, Standing.UNSURE)][:1]
    leads: dict[tuple[str, str], Entry] = {}
    for entry in sorted(candidates, key=lambda one: (one.now is None, overview.urgency(one))):
        leads.setdefault((findings.subject_of(entry.result), entry.series.metric.meter.family), entry)
    times = [entry for entry in leads.values() if entry.series.metric.meter.scale is Scale.RATIO]
    others = [entry for entry in leads.values() if entry.series.metric.meter.scale is not Scale.RATIO]
    return [_worst(timeline, entry) for entry in (*times[:_WORST_TIMES], *others[:_WORST_OTHERS])]


def _worst(timeline: Timeline, entry: Entry) -> Worst:
    latest = entry.check if entry.check and entry.check.result.ratio else entry
    steps = [step for step in (entry, *entry.later) if step.result.ratio]
    told = f"{findings.subject_of(entry.result)} {phrases.change(latest.result)}"
    when = "" if entry.now else f", as of {timeline.name(latest.verdicts.head)}"
    return Worst(told + when, entry, steps, max(steps, key=lambda step: step.result.ratio or 0))


def trends(timeline: Timeline) -> list[Trend]:
    """The inference time of each model, on the machine that measured it last."""
    latest: dict[tuple[str, Series], tuple[int, Track]] = {}
    for track, by_series in timeline.points.items():
        for series, points in by_series.items():
            if series.metric is Metric.TIME_FORWARD and names_a_model(series.case):
                key, here = (track.environment, series), (max(points), track)
                latest[key] = max(latest.get(key, here), here)
    order = timeline.environments
    keys = sorted(latest, key=lambda key: (order.index(key[0]), key[1]))
    return [_trend(timeline, key[1], *latest[key]) for key in keys]


def _trend(timeline: Timeline, series: Series, at: int, track: Track) -> Trend:
    value = timeline.points[track][series][at].value
    newest = "fails" if value is None else phrases.amount(value, series.metric)
    newest += "" if at == timeline.newest_built else f" in {timeline.revisions[at].name}"
    met = {
        pairing.base: pairing
        for pairing in timeline.pairings
        if pairing.base < pairing.head == at and pairing.track == track and series in pairing.series
    }
    bases = dict.fromkeys([max(met), min(met)] if met else [])
    against = [(timeline.revisions[base].name, _result(met[base], series)) for base in bases]
    window = range(max(0, len(timeline.revisions) - _TREND_REVISIONS), len(timeline.revisions))
    chart = overview.spark(timeline, track, series, window, at)
    return Trend(series, track, newest, chart, [(name, result) for name, result in against if result.ratio])


def _result(pairing: Pairing, series: Series) -> Result:
    row = pairing.series.index(series)
    ratio, low, high, *_ = pairing.figures[row].tolist()
    figures = {} if math.isnan(ratio) else {"ratio": ratio, "interval": (low, high)}
    return Result(
        operator=operator_of(series.case),
        case=series.case,
        metric=series.metric,
        verdict=pairing.verdicts[row],
        **figures,
    )


def gaps(timeline: Timeline, status: Status) -> list[MissingCase]:
    """The cases that fail, or those that are skipped whole, in the newest revision that built."""
    newest = timeline.newest_built
    blamed = {
        (entry.verdicts.environment, entry.series.case)
        for entry in timeline.entries
        if entry.is_broken and entry.state is not State.FIXED
    }
    found = []
    for track, by_series in timeline.points.items():
        numbered: dict[str, set[int]] = defaultdict(set)
        for series, points in by_series.items():
            numbered[series.case].update(at for at, point in points.items() if point.value is not None)
        for series, reason in _first_gaps(timeline, track, status):
            is_in_part = status is Status.SKIPPED and newest in numbered[series.case]
            if series.case in timeline.listed and (track.environment, series.case) not in blamed and not is_in_part:
                found.append(
                    MissingCase(series, track, reason, bool(numbered[series.case]), _is_accepted(timeline, series))
                )
    return found


def _is_accepted(timeline: Timeline, series: Series) -> bool:
    broken = Result(operator=operator_of(series.case), case=series.case, metric=series.metric, verdict=Verdict.BROKEN)
    return any(entry.covers(broken, timeline.own_labels) for entry in timeline.acceptances)


def _first_gaps(timeline: Timeline, track: Track, status: Status) -> list[tuple[Series, str]]:
    newest = timeline.newest_built
    by_key = timeline.gaps.get(track, {}).get(newest, {}) if newest is not None else {}
    by_case: dict[str, tuple[Series, str]] = {}
    for key, gap in by_key.items():
        case, dtype, device, metric = key.rsplit("|", 3)
        if gap.status is status and metric in Metric.__members__.values():
            by_case.setdefault(case, (Series(case, dtype, device, Metric(metric)), gap.reason))
    return list(by_case.values())
