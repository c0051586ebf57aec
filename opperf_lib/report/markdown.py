"""Renders a document as Markdown, in which users' text stays text."""

import re

from opperf_lib.report.document import Document, Section
from opperf_lib.report.terminal import plain

COMMENT_BYTES = 60_000  # GitHub refuses a comment of more than 65,536 characters
SUMMARY_BYTES = 1_000_000  # and a job's summary of more than 1 MiB
_LONGEST_TEXT = 600
_SPECIAL = re.compile(r"[\\`*\[\]<>|~&$#!]|(?<![^\W_])_|_(?![^\W_])|^[-+=]")
_WOULD_LINK = re.compile(r"@|#(?=\d)|:(?=//)|(?<=www)\.", re.IGNORECASE)


def render(document: Document, most_bytes: int | None = None) -> str:
    """With a limit, the last sections give way to a line that counts them."""
    lead, closing = _section(document.lead, "##"), _section(document.closing, "###")
    sections = [_section(section, "###") for section in document.sections]
    if most_bytes is not None:
        closing = closing.encode()[: most_bytes // 3].decode(errors="ignore")
        room = most_bytes - len(lead.encode()) - len(closing.encode()) - 200
        for kept, section in enumerate(sections):
            room -= len(section.encode()) + 2
            if room < 0:
                sections[kept:] = [
                    f"{len(sections) - kept} more sections did not fit. The JSON and HTML reports have them all."
                ]
                break
    return "\n\n".join(filter(None, [lead, *sections, closing])) + "\n"


def escape(text: str) -> str:
    """A zero-width space also keeps a name from becoming a mention or a link."""
    short = plain(text[:_LONGEST_TEXT]).strip()
    return _SPECIAL.sub(r"\\\g<0>", _WOULD_LINK.sub("\\g<0>\u200b", short))


def _section(section: Section, heading: str) -> str:
    parts = [f"{heading} {escape(section.title)}"] if section.title else []
    parts += ["  \n".join(map(escape, section.lines))] if section.lines else []
    if table := section.table:
        rule = ["---:" if number in table.figures else "---" for number in range(len(table.columns))]
        rows = [table.columns, rule, *([escape(cell) for cell in row] for row in table.rows)]
        parts.append("\n".join(f"| {' | '.join(row)} |" for row in rows))
    if section.command:
        parts.append(
            f"```sh\n{plain(section.command)}\n```"
        )  # one line, which starts with words of ours, so it cannot end the fence
    return "\n\n".join(parts)
