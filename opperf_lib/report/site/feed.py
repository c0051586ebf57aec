"""The items of the Atom feed: what each comparison found worse, and each fix."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from opperf_lib.archive.standings import Entry, State
from opperf_lib.archive.timeline import Timeline
from opperf_lib.compare import findings
from opperf_lib.report.site import sentences
from opperf_lib.report.site.overview import Group
from opperf_lib.wording import some

_MOST_ITEMS = 50


@dataclass(frozen=True)
class Item:
    id: str
    title: str
    href: str
    updated: float
    lines: Sequence[str]


def items(timeline: Timeline, groups: Mapping[str, Sequence[Group]]) -> list[Item]:
    """The newest first."""
    by_comparison: dict[float, list[Group]] = defaultdict(list)
    for group in (*groups["broken"], *groups[State.OPEN], *groups[State.FIXED]):
        by_comparison[group.judged_at].append(group)
    by_fix: dict[float, list[Entry]] = defaultdict(list)
    for entry in timeline.entries:
        if entry.state is State.FIXED and entry.check:
            by_fix[entry.check.verdicts.judged_at].append(entry)
    found = [*map(_regressions, by_comparison.values()), *(_fixes(timeline, *pair) for pair in by_fix.items())]
    return sorted(found, key=lambda item: -item.updated)[:_MOST_ITEMS]


def _regressions(groups: Sequence[Group]) -> Item:
    first, rows = groups[0], [row for group in groups for row in group.rows]
    more = f", and {len(rows) - 1} more" if len(rows) > 1 else ""
    return Item(
        f"{first.base.hash}:{first.head.hash}:{int(first.judged_at)}",
        f"{first.head.name}: {rows[0].title}{more}",
        f"changes.html#{first.head.hash[:8]}",
        first.judged_at,
        [f"Against {first.base.name}: {first.head.subject}", *(f"{row.title} ({row.detail})." for row in rows)],
    )


def _fixes(timeline: Timeline, judged_at: float, entries: Sequence[Entry]) -> Item:
    first = entries[0]
    assert first.fixed_by
    return Item(
        f"fixed:{first.verdicts.base}:{first.fixed_by}:{int(judged_at)}",
        f"Fixed by {timeline.name(first.fixed_by)}: {some(findings.subject_of(entry.result) for entry in entries)}",
        f"changes.html#{first.verdicts.head[:8]}",
        judged_at,
        [f"{sentences.series(entry.series)}. {sentences.standing(timeline, entry)}" for entry in entries],
    )
