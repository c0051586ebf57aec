"""What a repository needs on GitHub: the workflows, and a way for their runners to install opperf."""

import json
import os
import sys
import tempfile
from importlib import metadata
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from opperf_lib.builds import environment
from opperf_lib.builds.git import GitFailed, git
from opperf_lib.errors import BadInput
from opperf_lib.tracking import templates

DEFAULT_RUNNER = "ubuntu-latest"
NAMES = ("opperf-nightly.yml", "opperf-pull-request.yml", "opperf-comment.yml")
REQUIREMENTS = "requirements.txt"
CACHE_GB = 4  # a repository's caches on GitHub share 10 GB
_DISTRIBUTION = "mxnet-opperf"
_SHARDS = 4


def render(name: str, workspace: str, branch: str, runner: str, *, of_releases: bool = False) -> str:
    """`of_releases` gives the nightly of opperf's own repository."""
    for what, text in (("folder", workspace), ("branch", branch), ("runner label", runner)):
        if "${{" in text or not text.isprintable() or not text.strip():
            raise BadInput(f"the {what} {text!r} cannot be written into a workflow.")
    values = {"workspace": workspace, "branch": branch, "runner": runner, "of_releases": of_releases, "shards": _SHARDS}
    return templates.render(name, **values)


def enclosing_repository(folder: Path) -> Path:
    try:
        top = Path(os.fsdecode(git("rev-parse", "--show-toplevel")).rstrip("\n")).resolve()
    except GitFailed:
        raise BadInput("--github must be run inside your clone of MXNet.") from None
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
