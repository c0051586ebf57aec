"""A report's content, worded once and then rendered for a terminal, Markdown or a page."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Table:
    columns: tuple[str, ...]
    rows: Sequence[tuple[str, ...]]
    figures: tuple[int, ...] = ()  # the columns that are aligned to the right
    rest: Sequence[tuple[str, ...]] = ()  # further rows, which only a page has room for


@dataclass(frozen=True)
class Plot:
    """Ratios against a quantity. Every place runs from 0 to 1."""

    quantity: str
    inside: Sequence[tuple[float, float]]
    outside: Sequence[tuple[float, float]]
    across: Sequence[tuple[float, str]]  # each mark of the axis, with its text
    up: Sequence[tuple[float, str]]
    level: float  # where the ratio is 1


@dataclass(frozen=True)
class Section:
    title: str = ""
    tone: str = ""  # a verdict, for colour; the title always says the same in words
    lines: Sequence[str] = ()
    table: Table | None = None
    command: str = ""
    plots: Sequence[Plot] = ()  # only a page shows them


@dataclass(frozen=True)
class Document:
    lead: Section
    sections: Sequence[Section] = ()  # the most important first, since a comment may drop the last
    closing: Section = Section()

    @property
    def all_sections(self) -> list[Section]:
        return [section for section in (self.lead, *self.sections, self.closing) if section != Section()]
