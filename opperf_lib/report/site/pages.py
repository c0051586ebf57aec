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

from opperf_lib.archive.explanations import StoredExplanation
from opperf_lib.archive.pairings import Track
from opperf_lib.archive.status_report import StatusReport
from opperf_lib.archive.timeline import Timeline
from opperf_lib.records import BuildInfo, Status
from opperf_lib.report import explanation_page, listing, of_coverage, of_status, phrases, sentences
from opperf_lib.report.document import Document
from opperf_lib.report.site import data, explorer, feed, links, overview, trends
from opperf_lib.report.site.links import Links
from opperf_lib.status import chaining, missing
from opperf_lib.wording import counted, some

_HERE = Path(__file__).parent
_PAGES = (
    "index.html",
    "problems.html",
    "changes.html",
    "explorer.html",
    "operator.html",
    "revisions.html",
    "unsure.html",
    "health.html",
    "feed.xml",
    "badge.svg",
)
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_INDENT = re.compile(r"\n\s+<")


def write_site(folder: Path, timeline: Timeline, project: str, addresses: Links) -> StatusReport:
    """Returns the list of problems that it shows."""
    shared: dict[str, Any] = {
        "project": project,
        "operators": data.operators(timeline),
        "environments": timeline.environments,
        "has_explorer": (folder / explorer.FOLDER).exists(),
        "nightly": not addresses.releases,
        "published": time.time(),
    }
    status = listing.status(timeline)
    whole = shared | _front(timeline, status, addresses)
    whole["feed"], whole["items"] = feed.publish(timeline, status.problems)
    whole |= {"skipped": missing.in_newest(timeline, Status.SKIPPED), "coverage": _coverage(timeline)}
    for name in _PAGES:
        _write(folder / name, name, whole)
    for environment in timeline.environments if len(timeline.environments) > 1 else ():
        own = timeline.only(environment)
        context = shared | _front(own, listing.status(own), addresses, environment)
        _write(folder / links.front_page(environment), "index.html", context)
    for explained in timeline.explanations.values():
        _write_explanation(folder, explained, status)
    shutil.copytree(_HERE / "static", folder / "static", copy_function=shutil.copyfile)
    (folder / "static").chmod(0o755)  # an installed package may be read-only
    shutil.copyfile(
        str(metadata.distribution("plotly").locate_file("plotly/package_data/plotly.min.js")),
        folder / "static" / "plotly.min.js",
    )
    data.write(folder / "data", timeline)
    return status


def _front(
    timeline: Timeline, status: StatusReport, addresses: Links, environment: str | None = None
) -> dict[str, Any]:
    """What a front page shows, of one variant or of all."""
    categories, columns = overview.history_map(timeline)
    return {
        "timeline": timeline,
        "environment": environment,
        "status": status,
        "groups": overview.groups(timeline, addresses),
        "models": trends.of_models(timeline),
        "doubts": overview.doubts(timeline),
        "unconfirmed": overview.unconfirmed(timeline),
        "categories": categories,
        "columns": columns,
    }


def _write_explanation(folder: Path, explained: StoredExplanation, status: StatusReport) -> None:
    address, series = links.explanation_page(explained.name), explained.key[-1]
    track = Track(explained.comparison.machine.name, explained.environment)
    problem = next(
        (one for one in status.problems if overview.series_of(one) == series and one.environment == track.environment),
        None,
    )
    ways_out = {
        "Status": "index.html",
        **({"Its problem": f"problems.html#{problem.id}"} if problem else {}),
        "Its chart": links.series_page(series, track),
        "Side by side": links.side_by_side(explained.base[:8], explained.head[:8], track),
    }
    page = explanation_page.render(
        explained.comparison, [explained.explanation], ways_out={text: f"../{href}" for text, href in ways_out.items()}
    )
    (folder / address).parent.mkdir(exist_ok=True)
    (folder / address).write_text(page, encoding="utf-8")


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
        "listing": listing,
        "tally": of_status.tally,
        "overview": overview,
        "track_of": overview.track_of,
        "statistics": statistics,
        "counted": counted,
        "some": some,
    }
    templates.tests["explained"] = lambda change, timeline: timeline.explanation(change) is not None
    templates.tests["chained"] = lambda result: isinstance(result, chaining.Chained)
    templates.filters["when"] = lambda seconds, form="%Y-%m-%d %H:%M UTC": datetime.fromtimestamp(
        seconds, UTC
    ).strftime(form)
    return templates
