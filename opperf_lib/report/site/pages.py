"""Writes the site's pages, and a single report in the same style."""

import functools
import re
import shutil
import statistics
import time
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

import jinja2

from opperf_lib.archive import clearance, remarks
from opperf_lib.archive.timeline import Timeline
from opperf_lib.records import BuildInfo, Status
from opperf_lib.report import explanation_page, of_coverage, phrases
from opperf_lib.report.document import Document
from opperf_lib.report.site import data, explorer, feed, links, overview, sentences, summary
from opperf_lib.report.site.links import Links
from opperf_lib.wording import counted, some

_HERE = Path(__file__).parent
_PAGES = (
    "index.html",
    "changes.html",
    "operator.html",
    "revisions.html",
    "unsure.html",
    "health.html",
    "feed.xml",
    "badge.svg",
)
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_INDENT = re.compile(r"\n\s+<")


def write_site(folder: Path, timeline: Timeline, project: str, addresses: Links) -> None:
    shared: dict[str, Any] = {
        "project": project,
        "operators": data.operators(timeline),
        "environments": timeline.environments,
        "has_explorer": (folder / explorer.FOLDER).exists(),
        "nightly": not addresses.releases,
        "published": time.time(),
    }
    whole = shared | _status(timeline, addresses)
    whole |= {
        "gaps": {status: summary.gaps(timeline, status) for status in (Status.FAILED, Status.SKIPPED)},
        "feed": feed.items(timeline, whole["groups"]),
        "coverage": _coverage(timeline),
    }
    for name in _PAGES:
        _write(folder / name, name, whole)
    if len(timeline.environments) > 1:
        for environment in timeline.environments:
            own = shared | _status(timeline.only(environment), addresses, environment)
            _write(folder / links.front_page(environment), "index.html", own)
    for explained in timeline.explanations.values():
        page = folder / links.explanation_page(explained.name)
        page.parent.mkdir(exist_ok=True)
        page.write_text(explanation_page.render(explained.comparison, [explained.explanation]), encoding="utf-8")
    shutil.copytree(_HERE / "static", folder / "static", copy_function=shutil.copyfile)
    (folder / "static").chmod(0o755)  # an installed package may be read-only
    shutil.copyfile(
        str(metadata.distribution("plotly").locate_file("plotly/package_data/plotly.min.js")),
        folder / "static" / "plotly.min.js",
    )
    data.write(folder / "data", timeline)


def _status(timeline: Timeline, addresses: Links, environment: str | None = None) -> dict[str, Any]:
    """What a front page shows, of one variant or of all."""
    groups = overview.groups(timeline, addresses)
    failing = [gap for gap in summary.gaps(timeline, Status.FAILED) if not gap.is_accepted]
    categories, columns = overview.history_map(timeline)
    rows = {kind: sum(len(group.rows) for group in found) for kind, found in groups.items()}
    return {
        "timeline": timeline,
        "environment": environment,
        "groups": groups,
        "counts": rows | {"broken": summary.broken_cases(timeline, failing)},
        "headline": summary.headline(timeline, groups, failing),
        "obstacle": clearance.of_newest(timeline),
        "remarks": remarks.on_acceptances(timeline),
        "failing": failing,
        "worst": summary.worst(timeline, groups["open"]),
        "trends": summary.trends(timeline),
        "doubts": overview.doubts(timeline),
        "unconfirmed": overview.unconfirmed(timeline),
        "categories": categories,
        "columns": columns,
    }


def _coverage(timeline: Timeline) -> Document | None:
    if timeline.coverage is None:
        return None
    at, coverage = timeline.coverage
    return of_coverage.describe(coverage, BuildInfo(timeline.revisions[at].name, "", None, None))


def _write(file: Path, template: str, context: dict[str, Any]) -> None:
    text = _templates().get_template(template).render(context)
    file.write_text(_INDENT.sub("\n<", _NOT_IN_XML.sub(" ", text)), encoding="utf-8")


def render_document(document: Document) -> str:
    style = (_HERE / "static" / "style.css").read_text(encoding="utf-8")
    return _templates().get_template("report.html").render(document=document, style=style)


@functools.cache
def _templates() -> jinja2.Environment:
    loader = jinja2.FileSystemLoader(_HERE / "templates")
    templates = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    templates.globals |= {
        "phrases": phrases,
        "links": links,
        "sentences": sentences,
        "track_of": overview.track_of,
        "statistics": statistics,
        "counted": counted,
        "some": some,
    }
    templates.tests["explained"] = lambda change, timeline: timeline.explanation(change) is not None
    templates.filters["when"] = lambda seconds, form="%Y-%m-%d %H:%M UTC": datetime.fromtimestamp(
        seconds, UTC
    ).strftime(form)
    return templates
