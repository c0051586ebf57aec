"""Renders a document for a terminal. Nothing in it is read as markup or as a control code."""

import rich.table
from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from opperf_lib.report.document import Document, Section, Table

_STYLES = {"worse": "red", "broken": "red", "better": "green", "new": "green", "unsure": "yellow"}
_UNWRAPPED = 10_000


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
        console.print(Padding.indent(_table(section.table), indent))
    if section.command:
        console.print(Text(f"  {plain(section.command)}", style="cyan"), soft_wrap=True)


def _table(table: Table) -> rich.table.Table:
    drawn = rich.table.Table(box=None, pad_edge=False, header_style="dim")
    for number, column in enumerate(table.columns):
        is_figure = number in table.figures
        drawn.add_column(column, justify="right" if is_figure else "left", overflow="fold", no_wrap=is_figure)
    for row in table.rows:
        drawn.add_row(*(Text(plain(cell)) for cell in row))
    return drawn
