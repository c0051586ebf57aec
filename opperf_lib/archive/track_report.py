"""What one run of `track` did and found, as plain data."""

from dataclasses import dataclass

from opperf_lib.archive.status_report import ListedProblem
from opperf_lib.builds.histories.base import PassedOver
from opperf_lib.compare.comparison import Comparison
from opperf_lib.records import FORMAT, Metric


@dataclass(frozen=True, kw_only=True)
class OpenRegression:
    case: str
    metric: Metric
    since: str  # the name of the revision that brought it; for a slow drift, of the first that may have
    now: float | None  # the newest revision over `base`, or None until they have met in pairs
    interval_95: tuple[float, float] | None
    state: str  # a `changes.Standing`
    base: str  # the revision before `since`
    ratio: float | None  # when it was found
    dtype: str
    device: str
    variant: str | None


@dataclass(frozen=True, kw_only=True)
class TrackReport:
    format: int = FORMAT
    kind: str = "track"
    front_page: str  # its address
    measured: tuple[str, ...] = ()  # the names of revisions
    unbuildable: tuple[str, ...] = ()
    comparisons: tuple[Comparison, ...] = ()  # those that no finished run had reported
    filled_in: tuple[Comparison, ...] = ()  # new cases and metrics on revisions tracked before; these fail no check
    out_of_time: bool = False
    unjudged: str | None = None  # why a check can say nothing, if it cannot
    passed_over: tuple[PassedOver, ...] = ()  # files that are no revisions, and revisions that gave no build
    notes: tuple[str, ...] = ()
    problems: tuple[ListedProblem, ...] = ()  # the open ones, as `opperf status` lists them
    open: tuple[OpenRegression, ...] = ()  # in the whole history, the largest first

    @property
    def has_new_alarm(self) -> bool:
        return any(result.is_alarm for comparison in self.comparisons for result in comparison.results)
