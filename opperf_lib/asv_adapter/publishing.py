"""Builds the whole site beside the old one, and swaps it in when it is complete."""

import copy
import ctypes
import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from asv.benchmarks import Benchmarks
from asv.commands.publish import Publish
from asv.environment import get_environments
from asv.repo import get_repo

from opperf_lib.archive import results, timeline
from opperf_lib.archive.timeline import Timeline
from opperf_lib.asv_adapter.context import Context
from opperf_lib.asv_adapter.patches import charts, running, storing  # noqa: F401 (importing applies them)
from opperf_lib.errors import BadInput
from opperf_lib.report.site import explorer, pages
from opperf_lib.report.site.links import Links

_AT_FDCWD = -100
_RENAME_EXCHANGE = 2


def publish(conf: Any, range_spec: str | None = None, on_remark: Callable[[str], None] = lambda _: None) -> Path:
    """Returns the front page. `on_remark` is told of each entry of the configuration that misses its mark."""
    workspace = Context.current.workspace
    site = Path(conf.html_dir).resolve()
    if site.exists() and any(site.iterdir()) and not {"badge.svg", "asv.js"} & {path.name for path in site.iterdir()}:
        raise BadInput(
            f"{site} holds something other than a site, and publishing would replace it. Choose another folder."
        )
    draft = site.with_name(f".{site.name}.draft")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    try:
        has_results = any(results.result_files(workspace.results_dir))
        commits = _commits_to_show(conf, range_spec) if has_results else []
        shown = set(commits)
        history = workspace.timeline(
            [commit for commit in workspace.history if commit.hash in shown] if shown else None
        )
        if has_results:
            _publish_explorer(conf, draft / explorer.FOLDER, commits, history)
        links = Links(conf.show_commit_url, releases=workspace.tracks_releases)
        status = pages.write_site(draft, history, str(conf.project), links)
        _swap(draft, site)
        for remark in status.notes:
            on_remark(remark)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return site / "index.html"


def _commits_to_show(conf: Any, range_spec: str | None) -> list[str]:
    """Results of commits that a force-push has removed stay on disk, but asv cannot place them."""
    repo = get_repo(conf)
    specs = [range_spec] if range_spec else conf.branches
    commits = [commit for spec in specs for commit in repo.get_hashes_from_range(spec)]
    if not Path(Benchmarks.get_benchmark_file_path(conf.results_dir)).exists():
        Benchmarks.discover(conf, repo, list(get_environments(conf, None)), commits[:1])
    return commits


def _publish_explorer(conf: Any, folder: Path, commits: list[str], history: Timeline) -> None:
    """asv's own pages, which also give the steps that asv detects."""
    own = copy.copy(conf)
    own.html_dir = str(folder)
    if not (
        Context.current.workspace.revisions.has_real_commits
        and conf.show_commit_url.startswith(("https://", "http://"))
    ):
        own.show_commit_url = explorer.COMMIT_URL
    command = Context.current.command
    command.published = {
        series
        for by_series in history.points.values()
        for series, points in by_series.items()
        if any(point.value is not None for point in points.values())
    }
    try:
        Publish.run(own, range_spec=commits, pull=False)
    finally:
        command.published = None
    explorer.drop_small_rises(folder, Context.current.workspace.settings.memory_floor)
    timeline.add_unconfirmed(history, folder)
    explorer.drop_unmeasured(folder)
    explorer.make_offline(folder)
    explorer.add_way_back(folder)
    explorer.defuse(folder)


def _swap(draft: Path, site: Path) -> None:
    """Swaps in one step where the file system can, so that there is a whole site at every moment."""
    exchange = getattr(ctypes.CDLL(None), "renameat2", None)
    if exchange and exchange(_AT_FDCWD, os.fsencode(draft), _AT_FDCWD, os.fsencode(site), _RENAME_EXCHANGE) == 0:
        return
    old = site.with_name(f".{site.name}.old")
    if site.exists():
        shutil.rmtree(old, ignore_errors=True)
        site.rename(old)
    draft.rename(site)
    shutil.rmtree(old, ignore_errors=True)
