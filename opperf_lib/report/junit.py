"""Renders results as JUnit XML, which any CI service can show. A test fails where the command's check would."""

import itertools
from collections.abc import Collection, Sequence
from xml.etree import ElementTree

from opperf_lib.archive.status_report import StatusReport
from opperf_lib.archive.track_report import TrackReport
from opperf_lib.catalog.case import operator_of
from opperf_lib.compare import gate
from opperf_lib.compare.comparison import Comparison, Result
from opperf_lib.compare.verdicts import Verdict
from opperf_lib.errors import BadInput
from opperf_lib.records import Status
from opperf_lib.report import of_agreement, phrases
from opperf_lib.report.kinds import Report
from opperf_lib.report.terminal import plain
from opperf_lib.runner.run import Reading, RunReport

_COUNTED = {"failures": "failure", "errors": "error", "skipped": "skipped"}


def render(report: Report, fail_on: Collection[str] = ()) -> str:
    root = ElementTree.Element("testsuites", name="opperf")
    match report:
        case Comparison():
            _add_comparison(root, report, fail_on)
            if gate.judged_nothing(report):
                _add_judged(root, "compare", "no case ran on either build.")
        case TrackReport():
            for comparison in report.comparisons:
                _add_comparison(root, comparison, fail_on, f"{comparison.head.name} against {comparison.base.name}")
            _add_judged(root, "track", report.unjudged, report.notes)
        case StatusReport():
            _add_problems(root, report)
            _add_judged(root, "status", report.unjudged, report.notes)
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


def _add_comparison(
    root: ElementTree.Element, comparison: Comparison, fail_on: Collection[str], revisions: str | None = None
) -> None:
    base, head = phrases.side_names(comparison)
    suite = _add(root, "testsuite", name=f"{head} against {base}")
    variant = dict(itertools.pairwise(comparison.options)).get("--variant")
    for result in comparison.results:
        test = _add_test(suite, result, comparison.dtype, comparison.device, variant, revisions)
        if gate.fails(result, fail_on):
            _add_outcome(test, "failure", _told(result), phrases.command("compare", comparison, result), result.verdict)
        elif result.verdict is Verdict.SKIPPED:
            _add_outcome(test, "skipped", result.reason or "")
        else:
            _add(test, "system-out").text = plain(_told(result))


def _add_problems(root: ElementTree.Element, report: StatusReport) -> None:
    suite = _add(root, "testsuite", name="problems")
    for one in report.problems:
        test = _add(suite, "testcase", classname=operator_of(one.case), name=f"{one.title} [{one.id}]")
        told = f"{one.summary}. {one.cause or ''} {one.remark}".strip()
        if one.state == "open":
            _add_outcome(test, "failure", told, one.command or "", one.kind)
        else:
            _add(test, "system-out").text = plain(f"{one.state}; {told}")


def _add_judged(root: ElementTree.Element, command: str, unjudged: str | None, notes: Sequence[str] = ()) -> None:
    test = _add(_add(root, "testsuite", name=command), "testcase", classname=command, name="judged")
    if unjudged:
        _add_outcome(test, "error", unjudged)
    if notes:
        _add(test, "system-out").text = "\n".join(map(plain, notes))


def _add_run(root: ElementTree.Element, report: RunReport) -> None:
    suite = _add(root, "testsuite", name=report.build.name)
    for reading in report.results:
        test = _add_test(suite, reading, report.dtype, report.device)
        if reading.status is Status.OK:
            _add(test, "system-out").text = plain(reading.amount)
        else:
            _add_outcome(test, "failure" if reading.status is Status.FAILED else "skipped", reading.reason or "")


def _add_test(suite: ElementTree.Element, one: Result | Reading, *conditions: str | None) -> ElementTree.Element:
    """GitLab keeps only the first of the tests that share a name."""
    name = f"{one.case} {one.metric} ({', '.join(filter(None, conditions))})"
    return _add(suite, "testcase", classname=one.operator, name=name)


def _add_outcome(test: ElementTree.Element, tag: str, message: str, command: str = "", kind: str = "") -> None:
    """GitLab shows the body and not the message, so the body repeats it."""
    outcome = _add(test, tag, message=message, **({"type": kind} if kind else {}))
    outcome.text = f"{plain(message)}\n{plain(command)}".strip()


def _told(result: Result) -> str:
    parts = [
        result.verdict,
        result.has_size and "{} ({})".format(*phrases.size(result)),
        result.intermittent or result.reason,
        result.output_change and f"changed output: {phrases.output_change(result)}",
        result.agreement and of_agreement.in_words(result.agreement),
        result.accepted and f"accepted: {result.accepted}",
    ]
    return "; ".join(part for part in parts if isinstance(part, str) and part)


def _add(parent: ElementTree.Element, tag: str, **attributes: str) -> ElementTree.Element:
    """XML cannot hold control characters at all, even escaped."""
    return ElementTree.SubElement(parent, tag, {name: plain(value) for name, value in attributes.items()})
