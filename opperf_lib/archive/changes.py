"""One series' paired result between two commits, and such a result with how it stands."""

from dataclasses import dataclass, replace
from enum import StrEnum

from opperf_lib import catalog
from opperf_lib.archive.pairings import Track
from opperf_lib.archive.results import Series
from opperf_lib.archive.verdict_files import StoredComparison
from opperf_lib.compare.comparison import Result
from opperf_lib.compare.verdicts import Verdict, ruled_out_by_same, threshold_for


class State(StrEnum):
    OPEN = "open"
    ACCEPTED = "accepted"
    FIXED = "fixed"
    IMPROVED = "improved"


class Standing(StrEnum):
    """What the newest revision shows of a regression that is not fixed."""

    STANDS = "open"
    GROWN = "grown"
    PARTLY_RECOVERED = "partly recovered"
    UNSURE = "unsure"
    DOES_NOT_RUN = "does not run"
    NOT_MEASURED = "not measured"
    WRONG = "wrong result"
    UNDER_THE_FLOOR = "under the floor"


@dataclass(frozen=True)
class Change:
    """One series' paired result between two commits."""

    series: Series
    result: Result
    verdicts: StoredComparison  # where it comes from

    @property
    def origin(self) -> tuple[str, Series, str]:
        """Results of one origin measure the same thing against the same base."""
        return self.verdicts.environment, self.series, self.verdicts.base

    @property
    def subject(self) -> tuple[str, str, str, str]:
        """The case and its conditions, whatever the metric."""
        return self.verdicts.environment, self.series.case, self.series.dtype, self.series.device

    @property
    def of_its_case(self) -> list[Result]:
        """A changed output is noted on only one result of each pass."""
        return [result for result in self.verdicts.comparison.results if result.case == self.series.case]

    @property
    def machine(self) -> str:
        return self.verdicts.comparison.machine.name

    @property
    def track(self) -> Track:
        return Track(self.machine, self.verdicts.environment)

    @property
    def threshold(self) -> float:
        return threshold_for(
            self.verdicts.comparison.threshold, catalog.CASES.get(self.result.case), self.result.metric
        )

    @property
    def is_slight(self) -> bool:
        """Whether `same` could be as true of it as `worse`."""
        result, ends = self.result, self.result.worsening_interval
        is_slower = result.verdict is Verdict.WORSE and not result.is_exact
        return is_slower and ends is not None and ends[0] < ruled_out_by_same(self.threshold)


@dataclass(frozen=True)
class Entry(Change):
    state: State
    fixed_by: str | None = None  # the first commit that was seen to be rid of it
    now: float | None = None  # the newest revision over this change's base, if they have met in pairs
    standing: Standing | None = None
    check: Change | None = None  # the latest result against its base; for a fixed one, that which showed the fix
    later: tuple[Change, ...] = ()  # the changes of its series that came after it
    is_wrong: bool = False  # the entry is for the result's changed output, and not for its figures

    @property
    def is_broken(self) -> bool:
        return self.result.verdict is Verdict.BROKEN and not self.is_wrong

    @property
    def is_regression(self) -> bool:
        return self.result.verdict is Verdict.WORSE and not self.is_wrong

    @property
    def latest(self) -> Change:
        """The newest result against its base that has figures."""
        return self.check if self.is_regression and self.check and self.check.result.has_size else self

    @property
    def as_shown(self) -> Result:
        """What an accept entry is held against: the entry's own verdict, at its latest size."""
        return replace(self.latest.result, verdict=self.result.verdict)

    @property
    def relapse(self) -> Change | None:
        """The next regression of its series, if an improvement came in between."""
        improved = False
        for change in self.later:
            if change.result.verdict is Verdict.WORSE and improved:
                return change
            improved = improved or change.result.verdict is Verdict.BETTER
        return None
