"""What a repository needs on GitHub: the workflows, and a way for their runners to install opperf."""

import json
import os
import re
import sys
import tempfile
from importlib import metadata
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from opperf_lib.builds import environment
from opperf_lib.builds.git import GitFailed, git
from opperf_lib.errors import BadInput
from opperf_lib.scaffolding import templates

DEFAULT_RUNNER = "ubuntu-latest"
NAMES = ("opperf-nightly.yml", "opperf-pull-request.yml", "opperf-comment.yml")
OF_WHEELS = "opperf-wheels.yml"
REQUIREMENTS = "requirements.txt"
CACHE_GB = 2  # with ccache's 2 GB, two such caches fit the 10 GB that GitHub gives a repository
_DISTRIBUTION = "mxnet-opperf"
_SHARDS = 4


def render(
    name: str,
    workspace: str,
    branch: str,
    runner: str,
    *,
    of_releases: bool = False,
    wheels: str | None = None,
    compiles: bool = True,
) -> str:
    """`of_releases` gives the nightly of opperf's own repository."""
    for what, text in (("folder", workspace), ("branch", branch), ("runner label", runner), ("folder", wheels or ".")):
        if "${{" in text or not text.isprintable() or not text.strip():
            raise BadInput(f"the {what} {text!r} cannot be written into a workflow.")
    return templates.render(
        name,
        workspace=workspace,
        branch=branch,
        runner=runner,
        of_releases=of_releases,
        wheels=wheels,
        shards=_SHARDS,
        compiles=compiles and not of_releases,
    )


def folder_within(wheels: Path, top: Path) -> Path:
    folder = wheels.expanduser().resolve()
    if folder == top or not folder.is_relative_to(top):
        raise BadInput(f"on GitHub the wheels arrive in the checkout, so give a subfolder of {top}, like perf/wheels.")
    return folder


def names_opperf(requirement: str) -> bool:
    return bool(re.match(r"\s*(\./)?mxnet[-_]opperf\b", requirement, re.IGNORECASE))


def enclosing_repository(folder: Path) -> Path:
    try:
        top = Path(os.fsdecode(git("rev-parse", "--show-toplevel")).rstrip("\n")).resolve()
    except GitFailed:
        raise BadInput("--github must be run inside your clone of MXNet, or of your application.") from None
    if folder == top or not folder.is_relative_to(top):
        raise BadInput(f"with --github, the workspace must be a subfolder of {top}, such as perf.")
    return top


def installation(folder: Path) -> dict[Path, str | bytes]:
    """What a runner needs to install this very opperf: its address, or else a wheel of it."""
    distribution = metadata.distribution(_DISTRIBUTION)
    origin = json.loads(distribution.read_text("direct_url.json") or "{}")
    url, requirements = origin.get("url", ""), folder / REQUIREMENTS
    commit = origin.get("vcs_info", {}).get("commit_id")
    source = f"git+{url}@{commit}" if commit else url
    if not url.startswith("file:"):
        return {requirements: f"{_DISTRIBUTION} @ {source}\n" if url else f"{_DISTRIBUTION}=={distribution.version}\n"}
    if not Path(url2pathname(urlsplit(url).path)).exists():
        raise BadInput(f"opperf was installed from {url}, which is gone, and runners need a copy. Install it again.")
    with tempfile.TemporaryDirectory() as scratch:
        environment.pip(
            Path(sys.executable), ["wheel", "--no-deps", "--wheel-dir", scratch, source], "pack opperf for the runners"
        )
        [wheel] = Path(scratch).glob("*.whl")
        return {folder / wheel.name: wheel.read_bytes(), requirements: f"./{wheel.name}\n"}
