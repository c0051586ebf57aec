"""The history by revision: the changes that each brought, what is unsure, and the map of it all."""

import math
import shlex
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from opperf_lib import catalog
from opperf_lib.archive.results import Series
from opperf_lib.archive.standings import Change, Entry, State
from opperf_lib.archive.status_report import ListedProblem
from opperf_lib.archive.timeline import Rise, Timeline, Track
from opperf_lib.archive.verdict_files import Span, StoredComparison
from opperf_lib.builds.git import Commit
from opperf_lib.compare import findings
from opperf_lib.compare.comparison import Result
from opperf_lib.compare.findings import Finding
from opperf_lib.compare.verdicts import Verdict
from opperf_lib.report import phrases, sentences
from opperf_lib.report.site import links
from opperf_lib.report.site.links import Links

_MOST_COLUMNS, _MOST_CELLS = 40, 800
_SPARK_REACH = 20  # revisions on each side of the change
_SPARK_WIDTH, _SPARK_HEIGHT = 120, 28


@dataclass(frozen=True)
class Spark:
    line: str  # SVG points
    mark: tuple[float, float] | None


@dataclass(frozen=True)
class Row:
    title: str
    href: str
    result: Result
    detail: str
    remark: str
    spark: Spark | None
    members: Sequence[Entry] = ()  # the one that the row's figures are of comes first


@dataclass(frozen=True)
class Group:
    """The findings of one kind that one revision brought."""

    base: Commit
    head: Commit
    gradual: bool
    commits_url: str | None
    judged_at: float
    rows: list[Row]
    variant: str = ""  # where the site has several
    features: str = ""  # the build features that changed


@dataclass(frozen=True)
class Unconfirmed:
    base: Commit
    head: Commit
    command: str
    steps: list[tuple[Rise, str]]  # each with its page


@dataclass(frozen=True)
class Column:
    first: Commit
    last: Commit
    state: str  # judged, unjudged or unbuilt
    changes: dict[str, Counter[Verdict]]  # by category


def kind_of(entry: Entry) -> str:
    if entry.state is State.OPEN and not entry.is_regression:
        return "wrong" if entry.is_wrong else "broken"
    return entry.state


def groups(timeline: Timeline, addresses: Links) -> dict[str, list[Group]]:
    """Groups the entries by `kind_of`, the newest revision first."""
    by_comparison: dict[int, list[Entry]] = defaultdict(list)
    for entry in timeline.entries:
        by_comparison[id(entry.verdicts)].append(entry)
    found: dict[str, list[Group]] = {kind: [] for kind in (*State, "broken", "wrong")}
    by_step: dict[tuple[object, ...], Group] = {}  # a sweep, or a case that fills in, compares a step again
    for entries in sorted(by_comparison.values(), key=lambda entries: -timeline.position[entries[0].verdicts.head]):
        verdicts = entries[0].verdicts
        for kind, rows in _rows_by_kind(timeline, entries).items():
            step = kind, verdicts.base, verdicts.head, verdicts.span, entries[0].track
            if step not in by_step:
                by_step[step] = _group(timeline, addresses, verdicts, [])
                found[kind].append(by_step[step])
            by_step[step].rows.extend(rows)
    return found


def _rows_by_kind(timeline: Timeline, entries: Sequence[Entry]) -> dict[str, list[Row]]:
    """Findings are formed from all that the comparison saw, so accepting or fixing a part never adds a row."""
    comparison = entries[0].verdicts.comparison
    by_series = {(entry.series.case, entry.series.metric): entry for entry in entries if not entry.is_wrong}
    rows: dict[str, list[Row]] = defaultdict(list)
    for finding in findings.find(comparison.results, comparison.threshold):
        parts: dict[str, list[Entry]] = defaultdict(list)
        for result in finding.results:
            if entry := by_series.get((result.case, result.metric)):
                parts[kind_of(entry)].append(entry)
        for kind, members in parts.items():
            rows[kind].append(_row(timeline, finding, members))
    for entry in entries:
        if entry.is_wrong:
            what = "gradient" if entry.series.metric.is_backward else "output"
            title = f"{findings.subject_of(entry.result)} gives another {what}"
            rows[kind_of(entry)].append(_row_of(timeline, title, [entry]))
    return {kind: found for kind, found in rows.items() if found}


def _group(timeline: Timeline, addresses: Links, verdicts: StoredComparison, rows: list[Row]) -> Group:
    comparison = verdicts.comparison
    base, head = (timeline.revisions[timeline.position[commit]] for commit in (verdicts.base, verdicts.head))
    url = addresses.commits(comparison.base.commit or base.name, comparison.head.commit or head.name)
    variant = sentences.variant(timeline, verdicts.environment)
    is_gradual = verdicts.span is Span.DRIFT
    return Group(base, head, is_gradual, url, verdicts.judged_at, rows, variant, sentences.features(comparison))


def _row(timeline: Timeline, finding: Finding, members: list[Entry]) -> Row:
    first = members[0].result
    same_lead = (first.case, first.metric) == (finding.results[0].case, finding.results[0].metric)
    part = replace(
        finding,
        verdict=first.verdict,
        results=tuple(entry.result for entry in members),
        total=finding.total if same_lead else None,
    )
    is_every_call = finding.operator is None
    title = phrases.title(finding if is_every_call else part)
    if is_every_call and len(members) < len(finding.results):
        title += f" ({len(members)} of its {len(finding.results)} results)"
    return _row_of(timeline, title, members)


def _row_of(timeline: Timeline, title: str, members: list[Entry]) -> Row:
    """The title, the figures and the link are all of the first member."""
    lead = members[0]
    track, at = track_of(lead), timeline.position[lead.verdicts.head]
    return Row(
        title,
        links.series_page(lead.series, track),
        lead.result,
        sentences.series(timeline, lead.series),
        sentences.standing(timeline, lead),
        spark(timeline, track, lead.series, _around(timeline, at), at),
        members,
    )


def series_of(problem: ListedProblem) -> Series:
    return Series(problem.case, problem.dtype, problem.device, problem.metric)


def page_of(problem: ListedProblem) -> str:
    return links.series_page(series_of(problem), Track(problem.machine, problem.environment))


def side_by_side(problem: ListedProblem) -> str:
    step = problem.steps[0]
    return links.side_by_side(step.base, step.since, Track(problem.machine, problem.environment))


def spark_of(timeline: Timeline, problem: ListedProblem) -> Spark | None:
    if not (problem.steps and problem.figure):
        return None
    at = next(at for at, revision in enumerate(timeline.revisions) if revision.name == problem.steps[0].since)
    return spark(timeline, Track(problem.machine, problem.environment), series_of(problem), _around(timeline, at), at)


def _around(timeline: Timeline, at: int) -> range:
    return range(max(0, at - _SPARK_REACH), min(len(timeline.revisions), at + _SPARK_REACH + 1))


def track_of(change: Change) -> Track:
    return change.track


def spark(timeline: Timeline, track: Track, series: Series, window: range, marked: int) -> Spark | None:
    """It draws the paired levels of the chain that the marked revision is in."""
    levels, is_bytes = timeline.levels.get((track, series), {}), series.metric.meter.repeats_exactly
    values = {
        place: level.value if is_bytes else math.exp(level.height)
        for place in window
        if (level := levels.get(place)) and marked in levels and level.chain == levels[marked].chain
    }
    if len(values) < 2 or min(values.values()) < 0 or not (top := max(values.values())):
        return None
    across = (_SPARK_WIDTH - 8) / (len(window) - 1)
    drawn = {
        place: (round(4 + (place - window.start) * across, 1), round(4 + (1 - value / top) * (_SPARK_HEIGHT - 8), 1))
        for place, value in values.items()
    }
    return Spark(" ".join(f"{x:g},{y:g}" for x, y in drawn.values()), drawn.get(marked))


def doubts(timeline: Timeline) -> list[list[Change]]:
    """Groups by comparison, the newest revision first. Crashes lead, then the largest ratios."""
    by_comparison: dict[int, list[Change]] = defaultdict(list)
    for doubt in sorted(
        timeline.doubts,
        key=lambda one: (not one.result.intermittent, -(one.result.ratio or 0)),
    ):
        by_comparison[id(doubt.verdicts)].append(doubt)
    return sorted(by_comparison.values(), key=lambda found: -timeline.position[found[0].verdicts.head])


def unconfirmed(timeline: Timeline) -> list[Unconfirmed]:
    by_span: dict[tuple[int, int], list[Rise]] = defaultdict(list)
    for step in timeline.unconfirmed:
        by_span[step.base, step.head].append(step)
    found = []
    for span, steps in by_span.items():
        base, head = (timeline.revisions[at] for at in span)
        command = shlex.join(["opperf", "track", f"{base.name}..{head.name}", "--steps", "2"])
        found.append(Unconfirmed(base, head, command, [(step, links.series_page(step.series, None)) for step in steps]))
    return found


def history_map(timeline: Timeline) -> tuple[list[str], list[Column]]:
    """The categories, and a column for each revision, or for each run of them in a long history."""
    cases = {series.case for by_series in timeline.points.values() for series in by_series}
    measured = {catalog.category_of(case, timeline.own_labels) for case in cases}
    most_columns = min(_MOST_COLUMNS, _MOST_CELLS // max(len(measured), 1))
    width = math.ceil(len(timeline.revisions) / most_columns) or 1
    columns = []
    for start in range(0, len(timeline.revisions), width):
        places = range(start, min(start + width, len(timeline.revisions)))
        unbuilt = all(at in timeline.build_errors for at in places)
        state = "unbuilt" if unbuilt else "unjudged" if timeline.judged.isdisjoint(places) else "judged"
        columns.append(Column(timeline.revisions[start], timeline.revisions[places[-1]], state, defaultdict(Counter)))
    for entry in timeline.entries:
        column = columns[timeline.position[entry.verdicts.head] // width]
        column.changes[catalog.category_of(entry.series.case, timeline.own_labels)][
            Verdict.BROKEN if entry.is_wrong else entry.result.verdict
        ] += 1
    names = dict.fromkeys([*(category.name for category in catalog.CATEGORIES), *sorted(measured)])
    return [name for name in names if name in measured], columns
