"""Words an explanation: the cause first, then each kind of evidence."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from opperf_lib import wording
from opperf_lib.compare.comparison import Comparison, Result
from opperf_lib.compare.explanation import Breakdown, Explanation, Figures, Part
from opperf_lib.compare.findings import size_of_change
from opperf_lib.compare.verdicts import Verdict
from opperf_lib.explain.parts import OUTSIDE_ONEDNN
from opperf_lib.report import phrases
from opperf_lib.report.document import Document, Section, Table

FUNCTIONS, PYTHON_FUNCTIONS = "Which functions", "Which Python functions"

_MOST_ROWS, _MOST_NOTES = 6, 5
_LEAST_SHOWN = 0.01  # of the larger side's total


def describe(comparison: Comparison, explanations: Sequence[Explanation]) -> Document:
    sections = [
        one
        for explanation in explanations
        for one in (lead(comparison, explanation), *evidence(comparison, explanation))
    ]
    return Document(sections[0], sections[1:], closing(comparison, explanations))


def added_to(document: Document, comparison: Comparison) -> Document:
    """The causes come before the findings. Their evidence comes last, where a long comment is cut."""
    worst_first = sorted(comparison.explanations, key=lambda one: -size_of_change(result_of(comparison, one)))
    causes, details = [], []
    for explanation in worst_first:
        subject = f"{explanation.case}, {explanation.metric.words}"
        causes.append(Section(f"Why: {subject}", lines=_sentences(explanation.summary)))
        details += [replace(one, title=f"{one.title}: {subject}") for one in evidence(comparison, explanation)]
    ending = replace(document.closing, lines=[*_missing(worst_first), *document.closing.lines])
    return Document(document.lead, [*causes, *document.sections, *details], ending)


def result_of(comparison: Comparison, explanation: Explanation) -> Result:
    return next(one for one in comparison.results if (one.case, one.metric) == (explanation.case, explanation.metric))


def lead(comparison: Comparison, explanation: Explanation) -> Section:
    result, (base, head) = result_of(comparison, explanation), phrases.side_names(comparison)
    outcomes = {Verdict.SAME: "no change", Verdict.UNSURE: "unsure", Verdict.SKIPPED: "not measured"}
    outcome = outcomes.get(result.verdict) or phrases.change(result)
    lines = _sentences(explanation.summary)
    if total := explanation.total:
        before, after = (result.meter.amount(value) for value in (total.base, total.head))
        ratio = ", {} ({})".format(*phrases.size(result)) if total.base else ""
        lines.append(f"Measured in {wording.counted(result.pairs, 'pair')}: {before} to {after}{ratio}.")
    return Section(f"{result.case}, {result.words}, {base} to {head}: {outcome}", result.verdict, lines)


def evidence(comparison: Comparison, explanation: Explanation) -> Iterator[Section]:
    is_confirmed = result_of(comparison, explanation).verdict is not Verdict.UNSURE
    for title, column, breakdown in (
        ("Which operators", "operator", explanation.operators),
        ("Which layers", "layer", explanation.layers),
        ("Which kernels", "oneDNN primitive", explanation.kernels),
        ("Which allocations", "allocated by", explanation.allocations),
        (FUNCTIONS, "function", explanation.functions),
        (PYTHON_FUNCTIONS, "function", explanation.python_functions),
    ):
        if breakdown and (table := _table(explanation, column, breakdown, with_shares=is_confirmed)):
            yield Section(title, lines=breakdown.notes, table=table)
    if rows := list(_work(explanation)):
        yield Section("More work, or slower work", table=Table(("in one call", "base", "head"), rows, (1, 2)))
    files = [
        f"{what}: {wording.some(paths, 8)}."
        for what, paths in (
            ("Changed files that reach this case", explanation.changed_files),
            ("Changed files that every operator may use", explanation.shared_files),
        )
        if paths
    ]
    differences = [(one.what, one.base, one.head) for one in explanation.differences]
    if files or differences:
        table = Table(("what", "base", "head"), differences) if differences else None
        yield Section("What else differs", lines=files, table=table)
    if explanation.on_remedies:
        yield Section("Remedy", Verdict.BETTER if explanation.remedies else "", explanation.on_remedies)


def closing(comparison: Comparison, explanations: Sequence[Explanation]) -> Section:
    builds = f"Base: {phrases.build(comparison.base)}. Head: {phrases.build(comparison.head)}."
    setting = phrases.setting(comparison, *comparison.sides)
    return Section(lines=[*_missing(explanations), *comparison.notes[-_MOST_NOTES:], builds, *setting])


def _missing(explanations: Sequence[Explanation]) -> list[str]:
    return list(dict.fromkeys(line for explanation in explanations for line in explanation.missing))


def _sentences(summary: str) -> list[str]:
    return re.split(r"(?<=\.) ", summary)


def _table(explanation: Explanation, column: str, breakdown: Breakdown, *, with_shares: bool) -> Table | None:
    total = explanation.total or Figures(0, 0)
    least = _LEAST_SHOWN * max(total.base, total.head)
    large = [part for part in breakdown.parts if max(part.base, part.head) >= least]
    shown = sorted(large, key=lambda part: -abs(part.gain))[:_MOST_ROWS]
    if all(part.name == OUTSIDE_ONEDNN for part in shown):
        return None
    rows = [
        (column, "base", "head", "of the change", "detail"),
        *(_row(explanation, one) for one in large if one in shown),
    ]
    wanted = (True, True, True, with_shares, any(part.detail for part in shown))
    heading, *rows = (tuple(itertools.compress(row, wanted)) for row in rows)
    return Table(heading, rows, (1, 2, 3) if with_shares else (1, 2))


def _row(explanation: Explanation, part: Part) -> tuple[str, ...]:
    before, after = (phrases.amount(value or None, explanation.metric) for value in (part.base, part.head))
    share = f"{explanation.share(part):z.0%}" if abs(part.gain) >= part.margin else "within noise"
    return part.name, before, after, share, part.detail


def _work(explanation: Explanation) -> Iterator[tuple[str, str, str]]:
    if counts := explanation.instructions:
        after = f"{counts.head:,.0f} ({wording.ratio(counts.head / counts.base)})"
        yield f"instructions, by {explanation.counted_by}", f"{counts.base:,.0f}", after
    if work := explanation.work:
        for name, sides, form in (
            ("page faults", work.page_faults, ",.0f"),
            ("context switches", work.context_switches, ",.1f"),
            ("CPU time over wall time", work.cpu_over_wall, ".2f"),
            ("share spent in the Linux kernel", work.in_system, ".0%"),
        ):
            yield name, format(sides.base, form), format(sides.head, form)
