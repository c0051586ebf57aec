"""`opperf init`: writes a new workspace, and the workflows that keep it up to date."""

import functools
import json
import os
import re
import sys
import tempfile
from importlib import metadata
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import jinja2

from opperf_lib import catalog, files
from opperf_lib.builds import environment
from opperf_lib.builds.git import GitFailed, Repository, git
from opperf_lib.errors import BadInput
from opperf_lib.records import FORMAT
from opperf_lib.tracking import config
from opperf_lib.tracking.workspace import RELEASES_REPO

DEFAULT_RUNNER = "ubuntu-latest"
_DISTRIBUTION = "mxnet-opperf"
_WORKFLOWS = ("opperf-nightly.yml", "opperf-pull-request.yml", "opperf-comment.yml")
_SHARDS = 4
_PAIRS_FOR_RELEASES = 6  # releases differ a little in most cases, and settling all of those is slow
_HOSTED_CACHE_GB = 4  # a repository's caches on GitHub share 10 GB


def init(
    folder: Path,
    repo: str | None = None,
    branch: str | None = None,
    *,
    github: bool = False,
    runner: str = DEFAULT_RUNNER,
) -> list[Path]:
    """Returns the files written. It never replaces one."""
    folder = folder.resolve()
    if branch and not (repo or github):
        raise BadInput("--branch needs --repo: the releases have one history.")
    top = _enclosing_repository(folder, repo) if github else None
    repository = Repository.open(repo or str(top)) if repo or top else None
    content = {
        folder / ".gitignore": "/.asv/\n__pycache__/\n" + ("/results/\n" if github else ""),
        folder / "benchmarks" / "__init__.py": "",
        folder / "benchmarks" / "operators.py": benchmark_classes(),
    }
    branch = _branch(repository, branch) if repository else "main"
    if top:
        within = folder.relative_to(top).as_posix()
        content |= {top / ".github" / "workflows" / name: workflow(name, within, branch, runner) for name in _WORKFLOWS}
    # Last, because this file is what makes the folder a workspace.
    written = {**content, folder / config.FILE_NAME: configuration(folder, repository, branch, github=github)}
    ignore = folder / ".gitignore"
    if taken := [
        path
        for path in reversed([*written, *([folder / "requirements.txt"] if top else [])])
        if path.exists() and path != ignore
    ]:
        raise BadInput(f"{taken[0]} exists already. Choose another folder, or remove it.")
    if ignore.exists():
        written[ignore] = f"{ignore.read_text(encoding='utf-8').rstrip()}\n{content[ignore]}"
    everything: dict[Path, str | bytes] = {**(_installation(folder) if top else {}), **written}
    for path, text in everything.items():
        files.write_whole(path, text)
    return list(everything)


def benchmark_classes() -> str:
    return _templates().get_template("operators.py.jinja").render(categories=catalog.CATEGORIES)


def workflow(name: str, workspace: str, branch: str, runner: str, *, of_releases: bool = False) -> str:
    """`of_releases` gives the nightly of opperf's own repository."""
    for what, text in (("folder", workspace), ("branch", branch), ("runner label", runner)):
        if "${{" in text or not text.isprintable() or not text.strip():
            raise BadInput(f"the {what} {text!r} cannot be written into a workflow.")
    values = {"workspace": workspace, "branch": branch, "runner": runner, "of_releases": of_releases, "shards": _SHARDS}
    return _templates().get_template(f"{name}.jinja").render(values)


def configuration(folder: Path, repository: Repository | None, branch: str, *, github: bool = False) -> str:
    settings: dict[str, object] = {
        "format": FORMAT,
        "suite": "core",
        "cases": [],
        "threads": 1,
        "threshold": "5%",
        "accept": [],
    }
    location, forge = RELEASES_REPO, None
    if repository:
        inside = folder.is_relative_to(repository.path)  # then a relative path holds in every clone
        location = repository.url or (os.path.relpath(repository.path, folder) if inside else str(repository.path))
        origin = repository.url or repository.run("config", "--default", "", "remote.origin.url")
        forge = re.fullmatch(r"(?:https://(?:[^@/]*@)?|(?:ssh://)?git@)([\w.-]+)[:/](.+?)(?:\.git)?/?", origin)
        settings["build"] = {"cmake": {}, **({"cache_gb": _HOSTED_CACHE_GB} if github else {})}
    else:
        settings["track_pairs"] = _PAIRS_FOR_RELEASES
    whole = {
        "version": 1,
        "project": "MXNet",
        "repo": location,
        "branches": [branch],
        **({"show_commit_url": f"https://{forge[1]}/{forge[2]}/commit/"} if forge else {}),
        "plugins": [".opperf_lib.tracking.plugin"],
        "environment_type": "opperf",
        "env_dir": ".asv/env",
        "html_dir": ".asv/html",
        "results_dir": "results",
        "opperf": settings,
    }
    return json.dumps(whole, indent=2, ensure_ascii=False) + "\n"


def _enclosing_repository(folder: Path, repo: str | None) -> Path:
    if repo:
        raise BadInput("--github tracks the repository that it is run in, so leave --repo out.")
    try:
        top = Path(os.fsdecode(git("rev-parse", "--show-toplevel")).rstrip("\n")).resolve()
    except GitFailed:
        raise BadInput("--github must be run inside your clone of MXNet.") from None
    if folder == top or not folder.is_relative_to(top):
        raise BadInput(f"with --github, the workspace must be a subfolder of {top}, such as perf.")
    return top


def _branch(repository: Repository, wanted: str | None) -> str:
    """The remote's default branch where it is known, since a maintainer may stand on another."""
    for name in () if wanted else ("refs/remotes/origin/HEAD", "HEAD"):
        try:
            wanted = repository.run("symbolic-ref", "--short", name).removeprefix("origin/")
            break
        except GitFailed:
            continue
    if not wanted:
        raise BadInput(f"{repository.path} is on no branch. Name one with --branch.")
    repository.resolve(wanted)
    return wanted


def _installation(folder: Path) -> dict[Path, str | bytes]:
    """What a runner needs to install this very opperf: its address, or else a wheel of it."""
    distribution = metadata.distribution(_DISTRIBUTION)
    origin = json.loads(distribution.read_text("direct_url.json") or "{}")
    url, requirements = origin.get("url", ""), folder / "requirements.txt"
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


@functools.cache
def _templates() -> jinja2.Environment:
    # Other brackets, because GitHub's own expressions use Jinja's.
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        variable_start_string="[[",
        variable_end_string="]]",
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters["quoted"] = functools.partial(json.dumps, ensure_ascii=False)
    return templates
