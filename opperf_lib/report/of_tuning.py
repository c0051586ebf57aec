"""Words what `tune` found: the answer, what was tried, and then what to paste."""

from collections.abc import Iterator
from dataclasses import replace

from opperf_lib import wording
from opperf_lib.compare.advice import Way
from opperf_lib.compare.verdicts import Verdict
from opperf_lib.report import of_throughput, phrases
from opperf_lib.report.document import Document, Section, Table
from opperf_lib.tuning.tuned import Goal, Tuned

_MOST_ROWS = 14


def named(way: Way) -> str:
    return f"{way.build} with {', '.join(way.settings)}" if way.settings else way.build


def describe(report: Tuned) -> Document:
    given = replace(report.conditions, env=tuple(report.first.variables.items()), processes=report.first.processes)
    setting = Section(
        lines=[*report.notes, f"As given: {phrases.build(report.first)}.", *phrases.setting(report, given)]
    )
    return Document(_answer(report), [_tried(report), setting, *_to_paste(report)])


def _answer(report: Tuned) -> Section:
    best, confirmation = report.best, report.confirmation
    doubt = [] if report.is_complete else ["Not everything was tried or settled, so a longer --max-time may find more."]
    if not confirmation:
        title = "the defaults are as good as any" if report.is_complete else "no faster way was confirmed"
        lines = [f"Nothing that was tried beats {best.build} as given, with the same answer.", *doubt]
        return Section(f"{report.case}: {title}", Verdict.SAME if report.is_complete else Verdict.UNSURE, lines)
    timed = confirmation.results[0]
    gain = wording.ratio(1 / best.ratio) + (" faster" if report.goal is Goal.LATENCY else " the calls a second")
    verb = "is" if report.goal is Goal.LATENCY else "makes"
    figures = f"{wording.ratio(best.ratio)} the time ({phrases.interval(best.interval_95)})"
    lines = [
        "Against {} as given, in {}: a call goes from {} to {}.".format(
            report.first.name, wording.counted(timed.pairs, "fresh pair"), *phrases.values(timed)
        ),
        *(
            f"Calls a second go from {of_throughput.rate(one.base)} to {of_throughput.rate(one.head)}, in all."
            for one in of_throughput.throughputs(confirmation)[:1]
        ),
        f"The same work takes {figures}.",
        *best.costs,
        *doubt,
    ]
    command = phrases.command("compare", confirmation, timed)
    return Section(f"{report.case}: {named(best)} {verb} {gain}", Verdict.BETTER, lines, command=command)


def _tried(report: Tuned) -> Section:
    """A page has room for all. Elsewhere, those that may not be used come before the merely slow."""
    rows = [
        (one.build, ", ".join(one.settings) or "-", phrases.ratio(one.ratio), one.remark or "") for one in report.tried
    ]
    shown = sorted(rows, key=lambda row: not row[-1])[:_MOST_ROWS]
    kept, rest = [row for row in rows if row in shown], [row for row in rows if row not in shown]
    lines = ["These times are a quick screen's, over the first build as given. They only nominate."]
    title = f"Tried: {len(rows)}" + (f", of which the slowest {len(rest)} are left out" if rest else "")
    return Section(title, lines=lines, table=Table(("build", "settings", "time", "remark"), kept, (2,), rest))


def _to_paste(report: Tuned) -> Iterator[Section]:
    paste, side = report.paste, report.confirmation.head if report.confirmation else report.first
    start = f", and start {side.processes} processes" if side.processes > 1 else ""
    yield Section(f"Run on {report.best.build} with these variables{start}", command=paste.shell)
    if paste.gluon:
        lines = ["x is an input of the shape that you serve."] if "(x," in paste.gluon else []
        yield Section("In Gluon", lines=lines, command=paste.gluon)
    lines = [f"A variant cannot set {what}." for what in paste.not_in_variant]
    yield Section('To track it, add to "variants" in asv.conf.json', lines=lines, command=paste.variant)
