"""Words how far the two sides' answers agree."""

from collections.abc import Sequence

from opperf_lib.compare.comparison import Result
from opperf_lib.compare.values.agreement import Agreement
from opperf_lib.compare.verdicts import Verdict
from opperf_lib.report.document import Section, Table

_MOST_ROWS = 10


def in_words(agreement: Agreement) -> str:
    if agreement.reason:
        return f"the answers cannot be compared: {agreement.reason}"
    cosine, largest, top1 = _figures(agreement)
    words = f"cosine {cosine}, largest difference {largest}" + (f", top-1 {top1}" if agreement.rows else "")
    return f"the answers agree to {words}"


def sections(results: Sequence[Result]) -> list[Section]:
    """The cases that agree least come first."""
    found = sorted(
        ((one.case, one.agreement) for one in results if one.agreement),
        key=lambda pair: (not pair[1].falls_short, pair[1].cosine or -1),
    )
    if not found:
        return []
    rows = [(case, *_figures(agreement)) for case, agreement in found]
    lines = [f"{case}: {in_words(agreement)}." for case, agreement in found[:_MOST_ROWS] if agreement.reason]
    least, falls_short = found[0][1].least, found[0][1].falls_short
    if least is not None:
        lines.append(f"That is {'less than' if falls_short else 'at least'} the {least:g} asked for.")
    if len(rows) > _MOST_ROWS:
        lines.append(f"The lowest {_MOST_ROWS} of {len(rows)}:")
    table = Table(("case", "cosine", "largest difference", "top-1"), rows[:_MOST_ROWS], (1, 2, 3), rows[_MOST_ROWS:])
    return [Section("How far the answers agree", Verdict.WORSE if falls_short else "", lines, table)]


def _figures(agreement: Agreement) -> tuple[str, str, str]:
    if agreement.cosine is None:
        return "-", "-", "-"
    top1 = "-" if agreement.top1 is None else f"{agreement.top1:.1%} of {agreement.rows:,}"
    return f"{agreement.cosine:.6f}", f"{agreement.largest_difference:.3g}", top1
