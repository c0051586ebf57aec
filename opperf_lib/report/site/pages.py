"""Writes the site's pages, and a single report in the same style."""

import functools
import re
import shutil
import statistics
import time
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path

import jinja2

from opperf_lib.history.timeline import Timeline
from opperf_lib.report import phrases
from opperf_lib.report.document import Document
from opperf_lib.report.site import data, explorer, links, overview
from opperf_lib.report.site.links import Links
from opperf_lib.wording import counted

_HERE = Path(__file__).parent
_PAGES = ("index.html", "changes.html", "operator.html", "revisions.html", "health.html", "feed.xml", "badge.svg")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def write_site(folder: Path, timeline: Timeline, project: str, addresses: Links) -> None:
    groups = overview.groups(timeline, addresses)
    categories, columns = overview.history_map(timeline)
    context = {
        "project": project,
        "timeline": timeline,
        "groups": groups,
        "counts": {kind: sum(len(group.rows) for group in found) for kind, found in groups.items()},
        "unconfirmed": overview.unconfirmed(timeline),
        "categories": categories,
        "columns": columns,
        "operators": data.operators(timeline),
        "has_explorer": (folder / explorer.FOLDER).exists(),
        "nightly": not addresses.releases,
        "published": time.time(),
    }
    for name in _PAGES:
        (folder / name).write_text(
            _NOT_IN_XML.sub(" ", _templates().get_template(name).render(context)), encoding="utf-8"
        )
    shutil.copytree(_HERE / "static", folder / "static", copy_function=shutil.copyfile)
    (folder / "static").chmod(0o755)  # an installed package may be read-only
    shutil.copyfile(
        str(metadata.distribution("plotly").locate_file("plotly/package_data/plotly.min.js")),
        folder / "static" / "plotly.min.js",
    )
    data.write(folder / "data", timeline)


def render_document(document: Document) -> str:
    style = (_HERE / "static" / "style.css").read_text(encoding="utf-8")
    return _templates().get_template("report.html").render(document=document, style=style)


@functools.cache
def _templates() -> jinja2.Environment:
    loader = jinja2.FileSystemLoader(_HERE / "templates")
    templates = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    templates.globals |= {"phrases": phrases, "links": links, "statistics": statistics, "counted": counted}
    templates.filters["when"] = lambda seconds, form="%Y-%m-%d %H:%M UTC": datetime.fromtimestamp(
        seconds, UTC
    ).strftime(form)
    return templates
