"""Tells how each confirmed change stands now, from paired verdicts against the revision before it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from opperf_lib import catalog
from opperf_lib.archive.results import Series
from opperf_lib.archive.verdict_files import Span, StoredComparison
from opperf_lib.compare.accept import Acceptance, with_acceptance
from opperf_lib.compare.comparison import Result
from opperf_lib.compare.findings import CHANGES
from opperf_lib.compare.verdicts import Verdict, ruled_out_by_same, threshold_for

_LEAST_MOVE = 1.05  # between two intervals, before a regression counts as grown or shrunk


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
    def machine(self) -> str:
        return self.verdicts.comparison.machine.name

    @property
    def threshold(self) -> float:
        return threshold_for(
            self.verdicts.comparison.threshold, catalog.CASES.get(self.result.case), self.result.metric
        )

    @property
    def is_slight(self) -> bool:
        """Whether `same` could be as true of it as `worse`."""
        result, ends = self.result, self.result.worsening_interval
        is_slower = result.verdict is Verdict.WORSE and not result.metric.meter.repeats_exactly
        return is_slower and ends is not None and ends[0] < ruled_out_by_same(self.threshold)


@dataclass(frozen=True)
class Entry(Change):
    state: State
    fixed_by: str | None = None  # the first commit that was seen to be rid of it
    now: float | None = None  # the newest revision over this change's base, if they have met in pairs
    standing: Standing | None = None
    check: Change | None = None  # the latest result against its base; for a fixed one, that which showed the fix
    later: tuple[Change, ...] = ()  # the changes of its series that came after it

    @property
    def is_broken(self) -> bool:
        return self.result.verdict is Verdict.BROKEN

    @property
    def relapse(self) -> Change | None:
        """The next regression of its series, if an improvement came in between."""
        improved = False
        for change in self.later:
            if change.result.verdict is Verdict.WORSE and improved:
                return change
            improved = improved or change.result.verdict is Verdict.BETTER
        return None


def results_in(verdicts: StoredComparison, only: Collection[Verdict] = tuple(Verdict)) -> list[Change]:
    comparison = verdicts.comparison
    return [
        Change(Series(result.case, comparison.dtype, comparison.device, result.metric), result, verdicts)
        for result in comparison.results
        if result.verdict in only
    ]


def changes_in(verdicts: StoredComparison) -> list[Change]:
    return results_in(verdicts, CHANGES)


def entries(
    changes: Iterable[Change],
    position: Mapping[str, int],
    acceptances: Sequence[Acceptance],
    checks: Iterable[Change] = (),
    newest: str | None = None,
    labels: Collection[str] = (),
) -> list[Entry]:
    """`checks` are any paired results; those against the base of a regression tell how it stands.

    `newest` is the last revision that built, and `labels` are those of the workspace's own cases.
    """
    by_series: dict[tuple[str, Series], list[Change]] = defaultdict(list)
    for change in _placed(changes, position):
        by_series[change.verdicts.environment, change.series].append(change)
    by_origin: dict[tuple[str, Series, str], list[Change]] = defaultdict(list)
    for check in sorted(
        _placed(checks, position), key=lambda one: (position[one.verdicts.head], one.verdicts.judged_at)
    ):
        by_origin[check.origin].append(check)
    newest = newest or max(position, key=position.__getitem__, default=None)
    found = []
    for all_changes in by_series.values():
        story = _without_repeats(all_changes, position)
        for at, change in enumerate(story):
            entry = Entry(change.series, change.result, change.verdicts, State.IMPROVED, later=tuple(story[at + 1 :]))
            if entry.is_broken:
                found.append(_with_acceptance(_follow_break(entry), acceptances, labels))
            elif change.result.verdict is Verdict.WORSE:
                followed = _follow_regression(entry, by_origin[change.origin], position, newest)
                found.append(_with_acceptance(followed, acceptances, labels))
            elif change.result.verdict is Verdict.BETTER:
                found.append(entry)
    return found


def _placed(changes: Iterable[Change], position: Mapping[str, int]) -> Iterable[Change]:
    return (one for one in changes if one.verdicts.base in position and one.verdicts.head in position)


def _without_repeats(changes: list[Change], position: Mapping[str, int]) -> list[Change]:
    """Where spans overlap and agree, the narrowest says best where to look, and stands for all."""

    def span(change: Change) -> range:
        return range(position[change.verdicts.base], position[change.verdicts.head])

    def overlap(one: Change, other: Change) -> bool:
        return max(span(one).start, span(other).start) < min(span(one).stop, span(other).stop)

    kept: list[Change] = []
    for change in sorted(
        changes, key=lambda one: (one.verdicts.span is Span.DRIFT, len(span(one)), one.verdicts.judged_at)
    ):
        if not any(other.result.verdict is change.result.verdict and overlap(change, other) for other in kept):
            kept.append(change)
    return sorted(kept, key=lambda change: span(change).stop)


def _follow_break(entry: Entry) -> Entry:
    mend = next((change for change in entry.later if change.result.verdict is Verdict.NEW), None)
    if mend:
        return replace(entry, state=State.FIXED, fixed_by=mend.verdicts.head, check=mend)
    return replace(entry, state=State.OPEN, standing=Standing.DOES_NOT_RUN)


def _follow_regression(
    entry: Entry, checks: Sequence[Change], position: Mapping[str, int], newest: str | None
) -> Entry:
    """`checks` share its base, and come oldest first."""
    witnesses = {entry.machine} | {one.machine for one in checks if one.result.verdict is Verdict.WORSE}
    witnesses |= {one.machine for one in entry.later if one.result.verdict is Verdict.BETTER}
    checks = [one for one in checks if position[one.verdicts.head] > position[entry.verdicts.head]]
    fix = None
    for check in checks:
        # A machine that never showed the regression, nor its mending, may simply not have it.
        if _is_undone(check) and check.machine in witnesses:
            fix = fix or check
        elif fix and check.result.verdict is Verdict.WORSE and not _has_relapsed(entry, fix, check, position):
            fix = None
    if fix:
        return replace(entry, state=State.FIXED, fixed_by=fix.verdicts.head, check=fix)
    latest = checks[-1] if checks else Change(entry.series, entry.result, entry.verdicts)
    if latest.verdicts.head != newest:
        return replace(entry, state=State.OPEN, standing=Standing.NOT_MEASURED, check=latest)
    standing = _standing(entry.result, latest.result)
    return replace(entry, state=State.OPEN, now=latest.result.ratio, standing=standing, check=latest)


def _is_undone(check: Change) -> bool:
    """Whether the case is shown to be back where it started. Noise widens an interval, so it cannot show that."""
    result, ends = check.result, check.result.worsening_interval
    if result.ratio is None or ends is None or result.verdict is Verdict.WORSE:
        return False
    if result.verdict is Verdict.BETTER or (result.verdict is Verdict.SAME and result.metric.meter.repeats_exactly):
        return True
    return ends[1] <= 1 + check.threshold


def _has_relapsed(entry: Entry, fix: Change, check: Change, position: Mapping[str, int]) -> bool:
    """Whether a regression with an entry of its own came after the fix, and accounts for what the check shows."""
    return any(
        position[fix.verdicts.head] < position[change.verdicts.head] <= position[check.verdicts.head]
        for change in entry.later
        if change.result.verdict is Verdict.WORSE
    )


def _standing(regression: Result, now: Result) -> Standing:
    if now.verdict in (Verdict.BROKEN, Verdict.SKIPPED):
        return Standing.DOES_NOT_RUN
    before, after = regression.worsening_interval, now.worsening_interval
    if now.verdict is not Verdict.WORSE or before is None or after is None:
        return Standing.UNSURE
    if after[1] * _LEAST_MOVE < before[0]:
        return Standing.PARTLY_RECOVERED
    return Standing.GROWN if after[0] > before[1] * _LEAST_MOVE else Standing.STANDS


def _with_acceptance(entry: Entry, acceptances: Sequence[Acceptance], labels: Collection[str]) -> Entry:
    """An entry's limit holds for what is left of a regression, so one that has outgrown it is open again."""
    reason = with_acceptance(entry.result, acceptances, labels).accepted
    if entry.check and _standing(entry.result, entry.check.result) in (Standing.GROWN, Standing.PARTLY_RECOVERED):
        reason = with_acceptance(entry.check.result, acceptances, labels).accepted
    state = State.ACCEPTED if reason and entry.state is State.OPEN else entry.state
    return replace(entry, result=replace(entry.result, accepted=reason), state=state)
