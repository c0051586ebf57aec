"""Renders a report as CSV, in which users' text stays text."""

import csv
import io
from collections.abc import Iterator, Sequence

from opperf_lib.compare.comparison import Comparison
from opperf_lib.report import of_build
from opperf_lib.report.kinds import Report
from opperf_lib.report.of_build import CaseList, CoverageReport
from opperf_lib.runner.run import RunReport

Rows = Iterator[Sequence[object]]

_NO_ENDS = (None, None)


def render(report: Report) -> str:
    match report:
        case Comparison():
            rows = _verdicts(report)
        case RunReport():
            rows = _readings(report)
        case CoverageReport():
            rows = _operators(report)
        case CaseList():
            table = of_build.case_table(report.cases)
            rows = iter([table.columns, *table.rows])
    text = io.StringIO()
    csv.writer(text).writerows(map(_defused, row) for row in rows)
    return text.getvalue()


def _verdicts(comparison: Comparison) -> Rows:
    yield "operator", "case", "metric", "verdict", "ratio", "low", "high", "base", "head", "reason", "accepted"
    for one in comparison.results:
        figures = (one.ratio, *(one.interval or _NO_ENDS), one.base, one.head)
        yield one.operator, one.case, one.metric, one.verdict, *figures, one.reason, one.accepted


def _readings(report: RunReport) -> Rows:
    yield "operator", "case", "metric", "status", "value", "low", "high", "reason", "calls"
    for one in report.results:
        figures = (one.value, *(one.spread or _NO_ENDS))
        yield one.operator, one.case, one.metric, one.status, *figures, one.reason, one.calls


def _operators(report: CoverageReport) -> Rows:
    table = of_build.uncovered_table(report)
    yield table.columns
    yield from ((name, "covered", None) for name in report.covered)
    yield from table.rows


def _defused(cell: object) -> object:
    """A leading apostrophe keeps a spreadsheet from reading text as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
