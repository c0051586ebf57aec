"""Follows each changed output until it is put right. While it lasts, its case fixes nothing by being quick."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from opperf_lib.archive.changes import Change, Entry, Standing, State
from opperf_lib.archive.results import Series
from opperf_lib.compare.accept import Acceptance, with_acceptance
from opperf_lib.compare.verdicts import Verdict


def restoration(change: Change, entries: Iterable[Entry], position: Mapping[str, int]) -> Entry | None:
    """The wrong result that the change's base had, if that has since been put right. Such a base proves nothing."""
    for entry in entries:
        is_restored = entry.is_wrong and entry.subject == change.subject
        if is_restored and entry.fixed_by:
            was_wrong = range(position[entry.verdicts.head], position[entry.fixed_by])
            if position[change.verdicts.base] in was_wrong and position[change.verdicts.head] <= was_wrong.stop:
                return entry
    return None


def follow(
    changes: Iterable[Change], checks: Mapping[tuple[str, Series, str], Sequence[Change]], position: Mapping[str, int]
) -> Iterator[Entry]:
    """An output is wrong from its first change until a comparison with the revision before that finds it the same."""
    by_pass: dict[tuple[object, ...], list[Change]] = defaultdict(list)
    for change in sorted(changes, key=lambda one: (position[one.verdicts.head], -position[one.verdicts.base])):
        if change.result.output_change:
            by_pass[change.subject, change.series.metric.is_backward].append(change)
    for story in by_pass.values():
        while story:
            first, *story = story
            since = position[first.verdicts.head]
            later_checks = (one for one in checks[first.origin] if position[one.verdicts.head] > since)
            fix = next(filter(_has_the_same_output, later_checks), None)
            end = position[fix.verdicts.head] if fix else len(position)
            later = tuple(one for one in story if since < position[one.verdicts.head] <= end)
            story = [one for one in story if position[one.verdicts.head] > end]
            entry = Entry(first.series, first.result, first.verdicts, State.OPEN, later=later, is_wrong=True)
            if fix:
                yield replace(entry, state=State.FIXED, fixed_by=(later or [fix])[-1].verdicts.head, check=fix)
            else:
                yield replace(entry, standing=Standing.WRONG)


def _has_the_same_output(check: Change) -> bool:
    of_its_pass = [one for one in check.of_its_case if one.metric.is_backward == check.series.metric.is_backward]
    has_numbers = check.result.base is not None and check.result.head is not None
    return (
        has_numbers and check.result.verdict is not Verdict.BROKEN and not any(one.output_change for one in of_its_pass)
    )


def is_sound(
    check: Change,
    wrong: Iterable[Entry],
    position: Mapping[str, int],
    acceptances: Sequence[Acceptance],
    labels: Collection[str],
) -> bool:
    """Whether its head computes what its base does, or what a maintainer has accepted in place of that."""
    base, head = position[check.verdicts.base], position[check.verdicts.head]
    for entry in wrong:
        came_between = entry.subject == check.subject and base < position[entry.verdicts.head] <= head
        if came_between and entry.result.is_wrong and not (entry.fixed_by and position[entry.fixed_by] <= head):
            return False
    return not any(with_acceptance(one, acceptances, labels).is_wrong for one in check.of_its_case if one.output_change)
