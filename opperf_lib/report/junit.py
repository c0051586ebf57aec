"""Renders results as JUnit XML, which any CI service can show. A test fails where the command's check would."""

from collections.abc import Collection
from xml.etree import ElementTree

from opperf_lib.archive.track_report import TrackReport
from opperf_lib.compare import gate
from opperf_lib.compare.comparison import Comparison, Result
from opperf_lib.compare.verdicts import Verdict
from opperf_lib.errors import BadInput
from opperf_lib.records import Status
from opperf_lib.report import phrases
from opperf_lib.report.kinds import Report
from opperf_lib.report.terminal import plain
from opperf_lib.runner.run import RunReport

_COUNTED = {"failures": "failure", "errors": "error", "skipped": "skipped"}


def render(report: Report, fail_on: Collection[str] = ()) -> str:
    root = ElementTree.Element("testsuites", name="opperf")
    match report:
        case Comparison():
            _add_comparison(root, report, fail_on)
        case TrackReport():
            for comparison in report.comparisons:
                _add_comparison(root, comparison, fail_on)
            test = _add(_add(root, "testsuite", name="track"), "testcase", classname="track", name="judged")
            if report.unjudged:
                _add(test, "error", message=report.unjudged)
        case RunReport():
            _add_run(root, report)
        case _:
            raise BadInput("JUnit XML holds results, and this command measures none.")
    for element in (root, *root):
        element.set("tests", str(len(element.findall(".//testcase"))))
        for attribute, tag in _COUNTED.items():
            element.set(attribute, str(len(element.findall(f".//{tag}"))))
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'


def _add_comparison(root: ElementTree.Element, comparison: Comparison, fail_on: Collection[str]) -> None:
    base, head = phrases.side_names(comparison)
    suite = _add(root, "testsuite", name=f"{head} against {base}")
    for result in comparison.results:
        test = _add(suite, "testcase", classname=result.operator, name=f"{result.case} {result.metric}")
        if gate.fails(result, fail_on):
            failure = _add(test, "failure", type=result.verdict, message=_told(result))
            failure.text = plain(phrases.command("compare", comparison, result))
        elif result.verdict is Verdict.SKIPPED:
            _add(test, "skipped", message=result.reason or "")
        else:
            _add(test, "system-out").text = plain(_told(result))


def _add_run(root: ElementTree.Element, report: RunReport) -> None:
    suite = _add(root, "testsuite", name=report.build.name)
    for reading in report.results:
        test = _add(suite, "testcase", classname=reading.operator, name=f"{reading.case} {reading.metric}")
        if reading.status is Status.OK:
            _add(test, "system-out").text = plain(phrases.amount(reading.value, reading.metric))
        else:
            _add(test, "failure" if reading.status is Status.FAILED else "skipped", message=reading.reason or "")


def _told(result: Result) -> str:
    parts = [
        result.verdict,
        result.ratio and f"{phrases.ratio(result.ratio)} ({phrases.interval(result.size_interval)})",
        result.intermittent or result.reason,
        result.output_change and f"changed output: {result.output_change}",
        result.accepted and f"accepted: {result.accepted}",
    ]
    return "; ".join(part for part in parts if isinstance(part, str) and part)


def _add(parent: ElementTree.Element, tag: str, **attributes: str) -> ElementTree.Element:
    """XML cannot hold control characters at all, even escaped."""
    return ElementTree.SubElement(parent, tag, {name: plain(value) for name, value in attributes.items()})
