"""Words a run of `track`: a line for each comparison, and where the site is."""

from collections.abc import Sequence

from opperf_lib.archive.track_report import OpenRegression, TrackReport
from opperf_lib.compare.comparison import Comparison
from opperf_lib.compare.verdicts import Verdict
from opperf_lib.meters.meter import Scale
from opperf_lib.records import Conditions
from opperf_lib.report import of_comparison, of_status, phrases
from opperf_lib.report.document import Document, Section, Table
from opperf_lib.wording import counted, some

_MOST_OPEN = 10


def describe(report: TrackReport) -> Document:
    done = [
        f"Measured {counted(len(report.measured), 'revision')}",
        f"made {counted(len(report.comparisons) + len(report.filled_in), 'comparison')}",
        *([f"could not build {some(report.unbuildable)}"] if report.unbuildable else []),
    ]
    lead = Section(
        f"{', '.join(done)}.{' Time ran out; the next run goes on from here.' if report.out_of_time else ''}",
        Verdict.WORSE if report.has_new_alarm else Verdict.UNSURE if report.unjudged else "",
        [*_headlines(report.comparisons), *([f"No verdict: {report.unjudged}"] if report.unjudged else [])],
    )
    earlier = _headlines(report.filled_in)
    sections = (
        [Section("Filled in on revisions tracked before, which fails no check", lines=earlier)] if earlier else []
    )
    sections += of_status.passed_over(report.passed_over)
    if report.problems or report.open:
        sections.append(of_status.top(report.problems) if report.problems else _still_open(report.open))
    every = (*report.comparisons, *report.filled_in)
    notes = dict.fromkeys([*(note for comparison in every for note in comparison.notes), *report.notes])
    return Document(lead, sections, Section(lines=[*notes, f"The site is at {report.front_page}"]))


def _still_open(regressions: Sequence[OpenRegression]) -> Section:
    """For a report that was stored before there was a list of problems."""
    rows = [
        (
            one.case + (f" ({one.variant})" if one.variant else ""),
            one.metric.words,
            one.since,
            phrases.ratio(one.now),
            phrases.interval(one.interval_95),
            one.state,
        )
        for one in sorted(regressions, key=lambda one: one.metric.meter.scale is not Scale.RATIO)
    ]
    table = Table(("case", "metric", "since", "now", "interval", "state"), rows[:_MOST_OPEN], (3, 4), rows[_MOST_OPEN:])
    lines = [f"The largest {_MOST_OPEN}:"] if table.rest else []
    return Section(f"{counted(len(rows), 'result')} with an open regression", lines=lines, table=table)


def _headlines(comparisons: Sequence[Comparison]) -> list[str]:
    """The comparison with an older baseline leaves out the changes that are known, and must not seem to deny them."""
    lines, first_base, seen = [], dict[str, str](), set[tuple[str, str, str]]()
    for comparison in comparisons:
        is_baseline = first_base.setdefault(comparison.head.name, comparison.base.name) != comparison.base.name
        base = comparison.sides[0]
        under = "" if base == Conditions(env=()) else f" [{phrases.conditions(base)}]"
        ends = comparison.base.name, comparison.head.name, under
        start = "Known changes aside: " if is_baseline else "In further cases: " if ends in seen else ""
        lines.append(start + of_comparison.headline(comparison) + under)
        seen.add(ends)
    return lines
