"""Renders a report as CSV, in which users' text stays text."""

import csv
import io
from collections.abc import Iterator, Sequence

from opperf_lib.archive.status_report import StatusReport
from opperf_lib.archive.track_report import TrackReport
from opperf_lib.compare.comparison import Comparison, Result
from opperf_lib.compare.values.agreement import Agreement
from opperf_lib.report import of_build, of_coverage, of_sweep, phrases
from opperf_lib.report.kinds import Report
from opperf_lib.report.of_build import CaseList, CoverageReport
from opperf_lib.runner.run import RunReport
from opperf_lib.sweeping.sweep import Sweep
from opperf_lib.tuning.tuned import Tuned

Rows = Iterator[Sequence[object]]

_NO_ENDS = (None, None)
_VERDICT_COLUMNS = (
    "operator", "case", "metric", "verdict", "ratio", "low", "high", "base", "head", "reason", "accepted",
    "output_change", "intermittent", "low_95", "high_95", "unit", "cosine", "largest_difference", "top1",
)  # fmt: skip
_PROBLEM_COLUMNS = (
    "id", "entry", "case", "metric", "dtype", "device", "variant", "kind", "state", "standing", "cause", "fixed_in",
    "accepted", "base", "as_of", "before", "after", "now",
)  # fmt: skip


def render(report: Report) -> str:
    match report:
        case Sweep():
            rows = _swept(report)
        case Comparison():
            rows = _verdicts(report)
        case TrackReport():
            rows = _tracked(report)
        case StatusReport():
            rows = _problems(report)
        case RunReport():
            rows = _readings(report)
        case Tuned():
            rows = _ways(report)
        case CoverageReport():
            rows = _operators(report)
        case CaseList():
            table = of_build.case_table(report.cases)
            rows = iter([table.columns, *table.rows])
    text = io.StringIO()
    csv.writer(text).writerows(map(_defused, row) for row in rows)
    return text.getvalue()


def _verdicts(comparison: Comparison) -> Rows:
    yield _VERDICT_COLUMNS
    yield from map(_verdict, comparison.results)


def _verdict(one: Result) -> tuple[object, ...]:
    figures = (one.ratio, *(one.interval or _NO_ENDS), one.base, one.head)
    agreement = one.agreement or Agreement()
    remarks = (one.reason, one.accepted, one.output_change, one.intermittent)
    return (
        one.operator,
        one.case,
        one.metric,
        one.verdict,
        *figures,
        *remarks,
        *(one.interval_95 or _NO_ENDS),
        one.meter.unit,
        agreement.cosine,
        agreement.largest_difference,
        agreement.top1,
    )


def _swept(sweep: Sweep) -> Rows:
    """The points of a grid follow the results, with the screen's figures and no verdict."""
    yield *_VERDICT_COLUMNS, "call", "where"
    rules = {(label, one.metric): one.where for one in sweep.regions for label in one.labels}
    for result in sweep.results:
        drawn = sweep.drawn(result.case)
        yield *_verdict(result), drawn and of_sweep.call(drawn), rules.get((result.case, result.metric))
    for point in sweep.grid:
        cells = vars(point) | {"call": point.point, "head": point.ratio and point.base * point.ratio}
        yield [cells.get(column) for column in (*_VERDICT_COLUMNS, "call", "where")]


def _tracked(report: TrackReport) -> Rows:
    yield "base_revision", "head_revision", "conditions", *_VERDICT_COLUMNS
    for comparison in (*report.comparisons, *report.filled_in):
        sides = comparison.base.name, comparison.head.name, phrases.conditions(comparison.sides[0])
        yield from ((*sides, *_verdict(result)) for result in comparison.results)


def _problems(report: StatusReport) -> Rows:
    yield *_PROBLEM_COLUMNS, "low_95", "high_95", "steps", "owner", "link", "text"
    for one in report.problems:
        steps = "; ".join(f"{step.size} in {step.since}" for step in one.steps)
        triage = (one.triage.owner, one.triage.link, one.triage.text) if one.triage else (None,) * 3
        yield *(getattr(one, name) for name in _PROBLEM_COLUMNS), *(one.interval_95 or _NO_ENDS), steps, *triage


def _readings(report: RunReport) -> Rows:
    yield "operator", "case", "metric", "status", "value", "low", "high", "reason", "calls", "unit"
    for one in report.results:
        figures = (one.value, *(one.spread or _NO_ENDS))
        yield (
            one.operator,
            one.case,
            one.metric,
            one.status,
            *figures,
            one.reason,
            one.calls,
            one.unit or one.metric.meter.unit,
        )


def _ways(report: Tuned) -> Rows:
    """The winner comes first, with the figures of its pairs. Those of the rest are a screen's."""
    best = report.best
    yield "build", "settings", "ratio", "low_95", "high_95", "remark"
    yield best.build, ", ".join(best.settings), best.ratio, *best.interval_95, " ".join(["The best.", *best.costs])
    yield from ((one.build, ", ".join(one.settings), one.ratio, *_NO_ENDS, one.remark) for one in report.tried)


def _operators(report: CoverageReport) -> Rows:
    table = of_coverage.uncovered_table(report)
    yield table.columns
    yield from ((name, "covered", None) for one in report.by_namespace.values() for name in one.covered)
    yield from table.rows


def _defused(cell: object) -> object:
    """A leading apostrophe keeps a spreadsheet from reading text as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
