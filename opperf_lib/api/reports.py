"""What every function does with its report: check where it goes, save it, read it back, and gate on it."""

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from opperf_lib.api.keywords import File, Words, words
from opperf_lib.archive.track_report import TrackReport
from opperf_lib.catalog.selection import MOST_SHARDS
from opperf_lib.compare import gate
from opperf_lib.compare.comparison import Comparison, Result
from opperf_lib.errors import BadInput, CannotMeasure
from opperf_lib.records import Status
from opperf_lib.report import markdown, output
from opperf_lib.report.kinds import Report, read_report
from opperf_lib.report.progress import shown
from opperf_lib.runner.plan import Progress, ignore_progress
from opperf_lib.runner.run import RunReport
from opperf_lib.spreading import merging
from opperf_lib.sweeping.sweep import Sweep


class NothingMeasured(CannotMeasure):
    """No case gave a number. The `report` says why, case by case."""

    def __init__(self, message: str, report: Report) -> None:
        super().__init__(message)
        self.report = report


class CheckFailed(AssertionError):
    """What a command's exit code 1 means. The message is the report."""

    def __init__(self, message: str, failures: list[Result]) -> None:
        super().__init__(message)
        self.failures = failures


def load(file: File) -> Report:
    """The JSON report of any command but `list` and `coverage`."""
    return read_report(Path(file))


def merge(*files: File) -> Report:
    """Join the JSON reports of shards. One whole report, of any kind, is returned as it is."""
    if not 0 < len(files) <= MOST_SHARDS:
        raise BadInput(f"more than the limit of {MOST_SHARDS:,} reports." if files else "no report to merge.")
    reports = [(str(file), load(file)) for file in files]
    if len(reports) == 1 and not isinstance(reports[0][1], RunReport | Comparison):
        return reports[0][1]
    shards = [(name, one) for name, one in reports if isinstance(one, RunReport | Comparison)]
    if len(shards) < len(reports):
        raise BadInput("a report of `track`, `status` or `tune` is no shard. Give it alone, to change its format.")
    report = merging.merge(shards)
    finish(report, {})
    return report


def save(report: Report, file: File, *, fail_on: Words = ()) -> None:
    """The file's ending chooses the format."""
    output.check_destination(Path(file), output.formats_of(type(report)))
    output.write(report, Path(file), words(fail_on))


def check(report: Comparison | TrackReport, *, fail_on: Words = ()) -> None:
    """Raises `CheckFailed` where a command would exit 1, and `NothingMeasured` where nothing was judged."""
    gate.check_words(words(fail_on))
    comparisons = report.comparisons if isinstance(report, TrackReport) else (report,)
    failing = [one for one in comparisons if gate.failures(one, words(fail_on))]
    if failing:
        text = "\n".join(markdown.render(output.describe(one)) for one in failing)
        raise CheckFailed(text, [result for one in failing for result in gate.failures(one, words(fail_on))])
    if isinstance(report, Sweep) and report.is_cut_short and not report.shard:
        raise NothingMeasured("the time ended before the sweep's suspects were judged. Give it more.", report)
    if isinstance(report, TrackReport) and report.unjudged:
        raise NothingMeasured(report.unjudged, report)
    require_a_number(report)


@contextlib.contextmanager
def working(options: Mapping[str, Any], kind: type[Report]) -> Iterator[Progress]:
    """Refuses a bad destination before the work, so that none of it is lost to a typing mistake."""
    for file in words(options.get("output")):
        output.check_destination(Path(file), output.formats_of(kind))
    progress = options.get("progress")
    with shown() if progress is True else contextlib.nullcontext(progress or ignore_progress) as report_progress:
        yield report_progress


def finish(report: Report, options: Mapping[str, Any]) -> None:
    for file in words(options.get("output")):
        save(report, file)
    require_a_number(report)


def require_a_number(report: Report) -> None:
    if isinstance(report, Comparison) and gate.judged_nothing(report):
        raise NothingMeasured("no case ran on either build.", report)
    if isinstance(report, Sweep) and report.operators and not (report.draws or report.results or report.shard):
        raise NothingMeasured("no draw ran on both sides.", report)
    statuses = {reading.status for reading in report.results} if isinstance(report, RunReport) else set()
    if statuses == {Status.SKIPPED} and isinstance(report, RunReport) and not report.shard:
        raise NothingMeasured("every case was skipped.", report)
    if Status.FAILED in statuses and Status.OK not in statuses:
        raise NothingMeasured("every case that was tried has failed.", report)


def check_cluster(cluster: str | None, options: Mapping[str, Any]) -> None:
    if cluster and options.get("shard"):
        raise BadInput("--cluster makes its own shards, so leave --shard out.")
