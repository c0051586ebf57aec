"""Fits asv's own pages into the site: offline, with only what was measured, and with a way back."""

import itertools
import json
import logging
import re
import shutil
import tarfile
from collections.abc import Container, Iterable, Iterator
from pathlib import Path
from typing import Any

from opperf_lib.archive.results import Series, series_of
from opperf_lib.builds import cache, tools
from opperf_lib.errors import CannotMeasure
from opperf_lib.meters.meter import Scale

log = logging.getLogger(__name__)

FOLDER = "asv"
COMMIT_URL = "../changes.html#"  # for commits that no forge knows

# By npm package: the name that asv asks its CDN for, and where the package keeps that file.
_PACKAGES = {
    "jquery@3.3.1": {"jquery-3.3.1.min.js": "dist/jquery.min.js"},
    "flot@0.8.3": {
        f"jquery.flot{part}.min.js": f"jquery.flot{part}.js" for part in ("", ".time", ".selection", ".categories")
    },
    "flot-orderbars@1.0.0": {"jquery.flot.orderBars.js": "js/jquery.flot.orderBars.js"},
    "stupid-table-plugin@1.1.3": {"stupidtable.min.js": "stupidtable.min.js"},
    "blueimp-md5@2.19.0": {"md5.min.js": "js/md5.min.js"},
    "bootstrap@3.1.1": {
        "bootstrap.min.js": "dist/js/bootstrap.min.js",
        "bootstrap.min.css": "dist/css/bootstrap.min.css",
        "../fonts/glyphicons-halflings-regular.woff": "dist/fonts/glyphicons-halflings-regular.woff",
    },
}
_REMOTE = re.compile(r'(?P<key>src|href)="https://[^"]*/(?P<name>[^"/]+)" integrity="[^"]*" crossorigin="anonymous"')


def make_offline(folder: Path) -> None:
    try:
        scripts = cache.entry("scripts", cache.digest(_PACKAGES), _fetch)
    except CannotMeasure as error:
        log.info("asv's explorer will load its scripts from the network, since %s", error)
        return
    shutil.copytree(scripts, folder / "vendor", dirs_exist_ok=True, ignore=shutil.ignore_patterns(cache.MANIFEST))
    page = folder / "index.html"
    page.write_text(_REMOTE.sub(r'\g<key>="vendor/lib/\g<name>"', page.read_text(encoding="utf-8")), encoding="utf-8")


def add_way_back(folder: Path) -> None:
    """Opened from a file, asv's pages would say that their server is down, so they go to one that says why."""
    page, first_tab = folder / "index.html", '<li id="nav-li-"'
    back = '<li><a href="../index.html">&larr; Status</a></li>'
    from_a_file = '<script>if (location.protocol === "file:") location.replace("../explorer.html")</script>'
    text = page.read_text(encoding="utf-8").replace(first_tab, back + first_tab)
    page.write_text(text.replace("<head>", f"<head>{from_a_file}", 1), encoding="utf-8")


def only_measured(benchmarks: Iterable[dict[str, Any]], measured: Container[Series]) -> Iterator[dict[str, Any]]:
    """The classes list every case that there is. This keeps the parameters that have a number somewhere."""
    for benchmark in benchmarks:
        listed = series_of(benchmark["name"], benchmark["params"])
        combinations = zip(listed, itertools.product(*benchmark["params"]), strict=False)
        kept = [combination for series, combination in combinations if series in measured]
        if kept:
            yield benchmark | {"params": [list(dict.fromkeys(axis)) for axis in zip(*kept, strict=True)]}


def drop_unmeasured(folder: Path) -> None:
    """asv's grid would ask for charts that do not exist, and its list would have rows without a value."""
    index = json.loads((folder / "index.json").read_bytes())
    charted = {path.stem for path in folder.glob("graphs/summary/*.json")}
    index["benchmarks"] = {name: one for name, one in index["benchmarks"].items() if name in charted}
    (folder / "index.json").write_text(json.dumps(index))
    for listing in folder.glob("graphs/**/summary.json"):
        listing.write_text(json.dumps([row for row in json.loads(listing.read_bytes()) if row["last_rev"] is not None]))


def drop_small_rises(folder: Path, memory_floor: int) -> None:
    """asv knows no floor, so a leak that goes from 0 to 2 bytes a call would lead its regressions.

    Nor does it know that a rise may be welcome.
    """
    benchmarks = json.loads((folder / "index.json").read_bytes())["benchmarks"]
    found, kept = json.loads((folder / "regressions.json").read_bytes()), []
    for regression in found["regressions"]:
        name, _, _, combination, last, best, _ = regression
        benchmark = name.partition("(")[0]
        meter = series_of(benchmark, benchmarks[benchmark]["params"])[combination or 0].metric.meter
        if benchmarks[benchmark].get("higher_is_better"):
            continue
        if meter.scale is Scale.RATIO or last - best > meter.floor(memory_floor):
            kept.append(regression)
    (folder / "regressions.json").write_text(json.dumps(found | {"regressions": kept}))


def defuse(folder: Path) -> None:
    """asv's scripts paste labels and tags into HTML, so their angle brackets become look-alikes."""
    for file in (*folder.glob("*.json"), *folder.glob("graphs/**/summary.json")):
        file.write_bytes(file.read_bytes().replace(b"<", rb"\u2039").replace(b">", rb"\u203a"))


def _fetch(target: Path) -> None:
    if not shutil.which("npm"):
        raise CannotMeasure("npm is not on PATH.")
    downloads = target / "downloads"
    options = ["--ignore-scripts", "--fetch-retries=0", "--fetch-timeout=20000", f"--pack-destination={downloads}"]
    if not tools.run_logged(["npm", "pack", *options, *_PACKAGES], downloads / "log"):
        raise CannotMeasure("npm could not fetch them.")
    for package, names in _PACKAGES.items():
        with tarfile.open(downloads / f"{package.replace('@', '-')}.tgz") as archive:
            for name, member in names.items():
                file, content = (target / "lib" / name).resolve(), archive.extractfile(f"package/{member}")
                file.parent.mkdir(exist_ok=True)
                file.write_bytes(content.read() if content else b"")
    shutil.rmtree(downloads)
