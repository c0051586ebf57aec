"""Turns any report into the format that a file's ending asks for."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path

from opperf_lib import storage
from opperf_lib.archive.status_report import StatusReport
from opperf_lib.archive.track_report import TrackReport
from opperf_lib.compare import findings
from opperf_lib.compare.comparison import Comparison, Explained
from opperf_lib.errors import BadInput
from opperf_lib.explain.one_build import Profiled
from opperf_lib.report import (
    casetext,
    junit,
    markdown,
    of_build,
    of_comparison,
    of_explanation,
    of_profile,
    of_status,
    of_sweep,
    of_throughput,
    of_tracking,
    of_tuning,
    phrases,
    spreadsheet,
)
from opperf_lib.report.document import Document
from opperf_lib.report.kinds import Report
from opperf_lib.report.of_build import CaseList, CoverageReport
from opperf_lib.runner.run import RunReport
from opperf_lib.sweeping.sweep import Sweep
from opperf_lib.system import files
from opperf_lib.tuning.tuned import Tuned

FORMATS = ("json", "md", "csv", "html")
JUNIT = "junit"  # for reports of results alone; its files end in .xml


def check_destination(path: Path, formats: Sequence[str]) -> None:
    """This runs before the work, so that an hour of measuring is not lost to a typing mistake."""
    if path.suffix.lower() not in endings(formats):
        raise BadInput(f"{path}: the ending chooses the format. Use one of {', '.join(endings(formats))}.")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if path.is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK):
        raise BadInput(f"{path}: cannot write a file there.")


def formats_of(kind: type[Report]) -> tuple[str, ...]:
    if issubclass(kind, CaseList):
        return (*FORMATS, "toml")
    if issubclass(kind, Sweep):
        return (*FORMATS, JUNIT, "toml")
    return FORMATS if issubclass(kind, CoverageReport | Tuned) else (*FORMATS, JUNIT)


def endings(formats: Sequence[str]) -> list[str]:
    return [".xml" if name == JUNIT else f".{name}" for name in formats]


def write(report: Report, path: Path, fail_on: Collection[str] = ()) -> None:
    ending = path.suffix.lower().removeprefix(".")
    files.write_whole(path, render(report, JUNIT if ending == "xml" else ending, fail_on))


def describe(report: Report) -> Document:
    match report:
        case Explained() if report.explanations:
            return of_explanation.describe(report, report.explanations)
        case Comparison():
            return of_explanation.added_to(_findings(report), report)
        case Profiled() if report.explanations:
            return of_profile.describe(report)
        case RunReport():
            return of_build.describe_run(report)
        case CoverageReport():
            return of_build.describe_coverage(report)
        case CaseList():
            return of_build.describe_cases(report)
        case Tuned():
            return of_tuning.describe(report)
        case TrackReport():
            return of_tracking.describe(report)
        case StatusReport():
            return of_status.describe(report)


def render(report: Report, format_name: str, fail_on: Collection[str] = ()) -> str:
    """`fail_on` decides which tests of JUnit XML fail."""
    match format_name, report:
        case "junit", _:
            return junit.render(report, fail_on)
        case "toml", CaseList():
            return casetext.render(report.cases, report.notes)
        case "toml", Sweep():
            return casetext.render(report.confirmed) or "# The sweep confirmed no change.\n"
        case "json", Comparison():
            return storage.to_json(vars(report) | _derived(report))
        case "json", _:
            return storage.to_json(report)
        case "md", StatusReport():
            return markdown.render(describe(report), markdown.SUMMARY_BYTES)
        case "md", _:
            return markdown.render(describe(report), markdown.COMMENT_BYTES if isinstance(report, Comparison) else None)
        case "csv", _:
            return spreadsheet.render(report)
    return _page(report)


def _page(report: Report) -> str:
    """Its modules are imported here, since every command would otherwise wait for them."""
    from opperf_lib.report import explanation_page
    from opperf_lib.report.site import pages

    match report:
        case Comparison() if report.explanations:
            findings_first = None if isinstance(report, Explained) else _findings(report)
            return explanation_page.render(report, report.explanations, findings_first)
        case Profiled() if report.explanations:
            return explanation_page.render_profile(report)
    return pages.render_document(describe(report))


def _findings(report: Comparison) -> Document:
    return of_sweep.describe(report) if isinstance(report, Sweep) else of_comparison.describe(report)


def _derived(comparison: Comparison) -> dict[str, object]:
    """What the other formats say in words."""
    return {
        "findings": [
            {
                "verdict": one.verdict,
                "operator": one.operator,
                "cost": one.cost,
                "summary": phrases.title(one),
                "cases": list(dict.fromkeys(result.case for result in one.results)),
                "accepted": one.accepted,
                "command": phrases.command("compare", comparison, one.results[0]),
            }
            for one in findings.find(comparison.results, comparison.threshold)
        ],
        "remedies": [
            {"case": explanation.case, "metric": explanation.metric, **vars(remedy)}
            for explanation in comparison.explanations
            for remedy in explanation.remedies
        ],
        "calls_per_second": of_throughput.throughputs(comparison),
        "model": [
            {
                "case": one.graph and one.graph.case,
                "verdict": one.graph and one.graph.verdict,
                "metric": one.metric,
                "base": one.base,
                "head": one.head,
                "ratio": one.head / one.base,
                "interval": one.interval,
            }
            for one in findings.model_changes(comparison.results)
        ],
    }
