"""Renders a document for a terminal. Nothing in it is read as markup or as a control code."""

import rich.table
from rich.cells import cell_len
from rich.console import Console, JustifyMethod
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
        # A row too wide for the terminal runs over, since a label cut in two cannot be copied.
        least = [_least_width(section.table, number) for number in range(len(section.table.columns))]
        usual, console.width = console.width, max(console.width, indent + sum(least) + _GAP * (len(least) - 1))
        console.print(Padding.indent(_table(section.table, least, console.width - indent), indent))
        console.width = usual
    if section.command:
        console.print(Text(f"  {plain(section.command)}", style="cyan"), soft_wrap=True)


def _least_width(table: Table, number: int) -> int:
    """Labels, in the first column, and figures stay whole. Headings and other text break between words."""
    cells = [plain(row[number]) for row in table.rows]
    if number and number not in table.figures:
        cells = [word[:_LONGEST_WORD] for cell in cells for word in cell.split()]
    return max(map(cell_len, [*table.columns[number].split(), *cells]))


def _table(table: Table, least: list[int], width: int) -> rich.table.Table:
    drawn = rich.table.Table(box=None, pad_edge=False, header_style="dim")
    spare = width - sum(least) - _GAP * (len(least) - 1)
    for number, column in enumerate(table.columns):
        whole = max(cell_len(plain(row[number])) for row in (table.columns, *table.rows))
        extra = min(spare, whole - least[number])
        spare -= extra
        justify: JustifyMethod = "right" if number in table.figures else "left"
        drawn.add_column(column, justify=justify, overflow="fold", width=least[number] + extra)
    for row in table.rows:
        drawn.add_row(*(Text(plain(cell)) for cell in row))
    return drawn
