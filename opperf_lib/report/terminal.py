"""Renders a document for a terminal. Nothing in it is read as markup or as a control code."""

import rich.table
from rich.cells import cell_len
from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from opperf_lib.report.document import Document, Section, Table

_STYLES = {"worse": "red", "broken": "red", "better": "green", "new": "green", "unsure": "yellow"}
_UNWRAPPED = 10_000
_GAP = 2
_LONGEST_WORD = 40  # beyond this, running text is cut anywhere


def plain(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def show(document: Document) -> None:
    console = Console(highlight=False)
    if not console.is_terminal:  # a pipe or a log keeps each row on one line
        console.width = _UNWRAPPED
    with console.capture() as drawn:
        for number, section in enumerate(document.all_sections):
            _draw(console, section, is_lead=number == 0)
    print("\n".join(line.rstrip() for line in drawn.get().splitlines()), flush=True)


def _draw(console: Console, section: Section, *, is_lead: bool) -> None:
    if not is_lead:
        console.print()
    if section.title:
        console.print(Text(plain(section.title), style=f"bold {_STYLES.get(section.tone, '')}"))
    indent = 2 if section.title and not is_lead else 0
    for line in section.lines:
        console.print(Padding.indent(Text(plain(line), style="" if section.title else "dim"), indent))
    if section.table:
        _draw_table(console, section.table, indent)
    if section.command:
        console.print(Text(f"  {plain(section.command)}", style="cyan"), soft_wrap=True)


def _draw_table(console: Console, table: Table, indent: int) -> None:
    """A label that does not fit gets a line of its own, since one cut in two cannot be copied."""
    widths = _widths(table, console.width - indent)

    def start(*, heading: bool) -> rich.table.Table:
        part = rich.table.Table(box=None, pad_edge=False, header_style="dim", show_header=heading)
        for number, (column, width) in enumerate(zip(table.columns, widths, strict=True)):
            part.add_column(
                column, justify="right" if number in table.figures else "left", overflow="fold", width=width
            )
        return part

    part = start(heading=True)
    for label, *cells in (map(Text, map(plain, row)) for row in table.rows):
        if label.cell_len > widths[0]:
            console.print(Padding.indent(part, indent))
            console.print(Text(" " * indent) + label, soft_wrap=True)
            part, label = start(heading=False), Text()
        part.add_row(label, *cells)
    console.print(Padding.indent(part, indent))


def _widths(table: Table, room: int) -> list[int]:
    """Figures stay whole, and other text breaks between words. What is left goes to the columns in turn."""
    columns = [list(map(plain, cells)) for cells in zip(table.columns, *table.rows, strict=True)]
    widths = []
    for number, (heading, *cells) in enumerate(columns):
        words = (word[:_LONGEST_WORD] for cell in cells for word in cell.split())
        unbroken = cells if number in table.figures else words if number else ()
        widths.append(max(map(cell_len, [*heading.split(), *unbroken])))
    for number, cells in enumerate(columns):
        spare = room - sum(widths) - _GAP * (len(widths) - 1)
        widths[number] = min(widths[number] + max(spare, 0), max(map(cell_len, cells)))
    return widths
