"""The cases that have no number in the newest revision."""

from collections import defaultdict
from dataclasses import dataclass

from opperf_lib.archive.pairings import Track
from opperf_lib.archive.results import Series
from opperf_lib.archive.timeline import Timeline
from opperf_lib.records import Metric, Status


@dataclass(frozen=True)
class MissingCase:
    series: Series  # the first of its metrics
    track: Track
    reason: str
    has_run: bool  # on any revision


def in_newest(timeline: Timeline, status: Status) -> list[MissingCase]:
    """The cases that fail, or those that are skipped whole, in the newest revision that built."""
    found = []
    for track, by_series in timeline.points.items():
        numbered: dict[str, set[int]] = defaultdict(set)
        for series, points in by_series.items():
            numbered[series.case].update(at for at, point in points.items() if point.value is not None)
        for series, reason in _first_gaps(timeline, track, status):
            is_in_part = status is Status.SKIPPED and timeline.newest_built in numbered[series.case]
            if (series.case in timeline.listed or not timeline.listed) and not is_in_part:
                found.append(MissingCase(series, track, reason, bool(numbered[series.case])))
    return found


def _first_gaps(timeline: Timeline, track: Track, status: Status) -> list[tuple[Series, str]]:
    newest = timeline.newest_built
    by_key = timeline.gaps.get(track, {}).get(newest, {}) if newest is not None else {}
    by_case: dict[str, tuple[Series, str]] = {}
    for key, gap in by_key.items():
        case, dtype, device, metric = key.rsplit("|", 3)
        if gap.status is status and metric in Metric.__members__.values():
            by_case.setdefault(case, (Series(case, dtype, device, Metric(metric)), gap.reason))
    return list(by_case.values())
