"""Tells how each confirmed change stands now, from paired verdicts against the revision before it."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from opperf_lib.archive import wrong_results
from opperf_lib.archive.changes import Change, Entry, Standing, State
from opperf_lib.archive.pairings import Levels
from opperf_lib.archive.results import Series
from opperf_lib.archive.verdict_files import Span, StoredComparison
from opperf_lib.compare.accept import Acceptance, with_acceptance
from opperf_lib.compare.comparison import Result
from opperf_lib.compare.findings import CHANGES, gain
from opperf_lib.compare.verdicts import Verdict

__all__ = ["Change", "Entry", "Standing", "State", "changes_in", "entries", "results_in", "with_fix_dated"]

_LEAST_MOVE = 1.05  # between two intervals, before a regression counts as grown or shrunk
_MOST_LEFT = 0.5  # of the bytes that a regression added, for it to count as gone once they are under the floor


def results_in(verdicts: StoredComparison, only: Collection[Verdict] = tuple(Verdict)) -> list[Change]:
    comparison = verdicts.comparison
    return [
        Change(Series(result.case, comparison.dtype, comparison.device, result.metric), result, verdicts)
        for result in comparison.results
        if result.verdict in only
    ]


def changes_in(verdicts: StoredComparison) -> list[Change]:
    comparison = verdicts.comparison
    return [
        Change(Series(result.case, comparison.dtype, comparison.device, result.metric), result, verdicts)
        for result in comparison.results
        if (result.verdict in CHANGES and result.stands_alone) or result.output_change
    ]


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
    changes = list(_placed(changes, position))
    by_origin: dict[tuple[str, Series, str], list[Change]] = defaultdict(list)
    for check in sorted(
        _placed(checks, position), key=lambda one: (position[one.verdicts.head], one.verdicts.judged_at)
    ):
        by_origin[check.origin].append(check)
    newest = newest or max(position, key=position.__getitem__, default=None)
    wrong = [_with_acceptance(one, acceptances, labels) for one in wrong_results.follow(changes, by_origin, position)]
    by_series: dict[tuple[str, Series], list[Change]] = defaultdict(list)
    for change in changes:
        if change.result.verdict in CHANGES and not wrong_results.restoration(change, wrong, position):
            by_series[change.verdicts.environment, change.series].append(change)

    def is_sound(check: Change) -> bool:
        return wrong_results.is_sound(check, wrong, position, acceptances, labels)

    found = list(wrong)
    for all_changes in by_series.values():
        story = _without_repeats(all_changes, position)
        for at, change in enumerate(story):
            entry = Entry(change.series, change.result, change.verdicts, State.IMPROVED, later=tuple(story[at + 1 :]))
            if entry.is_broken:
                found.append(_with_acceptance(_follow_break(entry), acceptances, labels))
            elif change.result.verdict is Verdict.WORSE:
                followed = _follow_regression(entry, by_origin[change.origin], position, newest, is_sound)
                found.append(_with_acceptance(followed, acceptances, labels))
            elif change.result.verdict is Verdict.BETTER:
                found.append(entry)
    return found


def with_fix_dated(entry: Entry, levels: Levels, position: Mapping[str, int]) -> Entry:
    """A check shows only that a regression is gone by then. The chain of steps tells which improvement undid it."""
    found = levels.get((entry.track, entry.series), {})
    start = found.get(position[entry.verdicts.base])
    if not (entry.is_regression and entry.fixed_by and start):
        return entry
    back, perhaps_back = [], []
    for change in entry.later:
        level, head = found.get(position[change.verdicts.head]), change.verdicts.head
        is_in_time = position[head] <= position[entry.fixed_by]
        if change.result.verdict is not Verdict.BETTER or not (is_in_time and level and level.chain == start.chain):
            continue
        if entry.series.metric.meter.repeats_exactly:
            left, allowed = level.value - start.value, start.value * entry.threshold
            doubt = gain(entry.result) * _MOST_LEFT
        else:
            left = (level.height - start.height) * (1 if entry.result.higher_is_worse else -1)
            allowed, doubt = math.log1p(entry.threshold), math.sqrt(level.variance - start.variance)
        back += [head] if left <= allowed else []
        perhaps_back += [head] if left <= allowed + doubt else []
    return replace(entry, fixed_by=next(iter([*back, *reversed(perhaps_back)]), entry.fixed_by))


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
    entry: Entry,
    checks: Sequence[Change],
    position: Mapping[str, int],
    newest: str | None,
    is_sound: Callable[[Change], bool],
) -> Entry:
    """`checks` share its base, and come oldest first."""
    witnesses = {entry.machine} | {one.machine for one in checks if one.result.verdict is Verdict.WORSE}
    witnesses |= {one.machine for one in entry.later if one.result.verdict is Verdict.BETTER}
    checks = [one for one in checks if position[one.verdicts.head] > position[entry.verdicts.head]]
    # `asv continuous --factor` may have asked a looser question than the history does.
    checks = [one for one in checks if one.verdicts.span is not Span.DIRECT or one.threshold <= entry.threshold]
    fix = None
    for check in checks:
        # A machine that never showed the regression, nor its mending, may simply not have it.
        if _is_undone(entry.result, check) and check.machine in witnesses and is_sound(check):
            fix = fix or check
        elif fix and check.result.verdict is Verdict.WORSE and not _has_relapsed(entry, fix, check, position):
            fix = None
    if fix:
        return replace(entry, state=State.FIXED, fixed_by=fix.verdicts.head, check=fix)
    latest = checks[-1] if checks else Change(entry.series, entry.result, entry.verdicts)
    if latest.verdicts.head != newest:
        return replace(entry, state=State.OPEN, standing=Standing.NOT_MEASURED, check=latest)
    standing = _standing(entry.result, latest.result)
    if standing in (Standing.UNSURE, Standing.UNDER_THE_FLOOR) and not is_sound(latest):
        standing = Standing.WRONG
    return replace(entry, state=State.OPEN, now=latest.result.ratio, standing=standing, check=latest)


def _is_undone(regression: Result, check: Change) -> bool:
    """Whether the case is shown to be back where it started. Noise widens an interval, so it cannot show that."""
    result, ends, loss = check.result, check.result.worsening_interval, check.result.loss_interval
    if not result.has_size or result.verdict is Verdict.WORSE:
        return False
    if result.verdict is Verdict.BETTER:
        return True
    if ends is None:
        return loss is not None and loss[1] <= abs(result.base or 0) * check.threshold
    if result.verdict is Verdict.SAME and result.metric.meter.repeats_exactly:
        # An amount that has only slipped under its floor is the same by its verdict, and has not gone down.
        return gain(result) / (gain(regression) or 1) <= _MOST_LEFT or ends[1] <= 1 + check.threshold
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
    if (
        now.verdict is Verdict.SAME
        and now.metric.meter.repeats_exactly
        and gain(now) / (gain(regression) or 1) > _MOST_LEFT
    ):
        return Standing.UNDER_THE_FLOOR
    before, after = regression.worsening_interval, now.worsening_interval
    if regression.difference_95 or now.difference_95:
        before, after = regression.loss_interval, now.loss_interval
    if now.verdict is not Verdict.WORSE or before is None or after is None:
        return Standing.UNSURE
    if after[1] * _LEAST_MOVE < before[0]:
        return Standing.PARTLY_RECOVERED
    return Standing.GROWN if after[0] > before[1] * _LEAST_MOVE else Standing.STANDS


def _with_acceptance(entry: Entry, acceptances: Sequence[Acceptance], labels: Collection[str]) -> Entry:
    """An entry's limit holds for the figure that is shown, so a regression that has outgrown it is open again."""
    found = with_acceptance(entry.as_shown, acceptances, labels)
    reason = found.output_accepted if entry.is_wrong else found.accepted
    state = State.ACCEPTED if reason and entry.state is State.OPEN else entry.state
    result = replace(entry.result, output_accepted=reason) if entry.is_wrong else replace(entry.result, accepted=reason)
    return replace(entry, result=result, state=state)
