"""Renders explanations as one page that needs no other file and no script."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import jinja2

from opperf_lib.compare.comparison import Comparison
from opperf_lib.compare.explanation import Explanation, Stack
from opperf_lib.explain.one_build import Account, Profiled
from opperf_lib.report import of_explanation, of_profile
from opperf_lib.report.document import Document, Section
from opperf_lib.report.explanation_page import flame
from opperf_lib.report.explanation_page.flame import Flame

Block = tuple[Section, Flame | None]


def render(
    comparison: Comparison,
    explanations: Sequence[Explanation],
    before: Document | None = None,
    ways_out: Mapping[str, str] | None = None,
) -> str:
    """`before` is a report that the explanations follow. `ways_out` are addresses, by the text of their links."""
    chapters: list[list[Block]] = [[(one, None) for one in (before.lead, *before.sections)]] if before else []
    chapters += [_chapter(comparison, explanation) for explanation in explanations]
    return _page(chapters, of_explanation.closing(comparison, explanations), has_sides=True, ways_out=ways_out)


def render_profile(report: Profiled) -> str:
    chapters = [_chapter_of_one_build(report, account) for account in report.explanations]
    if readings := of_profile.all_readings(report):
        chapters.append([(section, None) for section in readings])
    return _page(chapters, of_profile.closing(report), has_sides=False)


def _page(
    chapters: Sequence[list[Block]], closing: Section, *, has_sides: bool, ways_out: Mapping[str, str] | None = None
) -> str:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template("page.html").render(
        chapters=chapters, closing=closing, has_sides=has_sides, ways_out=ways_out
    )


def _chapter(comparison: Comparison, explanation: Explanation) -> list[Block]:
    profiles = {
        of_explanation.FUNCTIONS: explanation.functions,
        of_explanation.PYTHON_FUNCTIONS: explanation.python_functions,
    }
    flames = {title: flame.lay_out(one.stacks, explanation.metric) for title, one in profiles.items() if one}
    sections = (of_explanation.lead(comparison, explanation), *of_explanation.evidence(comparison, explanation))
    return [(section, flames.get(section.title)) for section in sections]


def _chapter_of_one_build(report: Profiled, account: Account) -> list[Block]:
    profiles = {of_explanation.FUNCTIONS: account.functions, of_explanation.PYTHON_FUNCTIONS: account.python_functions}
    flames = {
        title: flame.lay_out([Stack(0, stack.amount, stack.frames) for stack in one.stacks], account.metric)
        for title, one in profiles.items()
        if one
    }
    return [(section, flames.get(section.title)) for section in of_profile.chapter(report, account)]
