"""`opperf init`: writes a new workspace."""

import json
import os
import re
from pathlib import Path

from opperf_lib import catalog, files
from opperf_lib.builds.git import GitFailed, Repository
from opperf_lib.errors import BadInput
from opperf_lib.records import FORMAT
from opperf_lib.tracking import config, templates, workflows
from opperf_lib.tracking.workspace import RELEASES_REPO

_PAIRS_FOR_RELEASES = 6  # releases differ a little in most cases, and settling all of those is slow


def init(
    folder: Path,
    repo: str | None = None,
    branch: str | None = None,
    *,
    github: bool = False,
    runner: str = workflows.DEFAULT_RUNNER,
) -> list[Path]:
    """Returns the files written. It never replaces one."""
    folder = folder.resolve()
    if branch and not (repo or github):
        raise BadInput("--branch needs --repo: the releases have one history.")
    if repo and github:
        raise BadInput("--github tracks the repository that it is run in, so leave --repo out.")
    top = workflows.enclosing_repository(folder) if github else None
    repository = Repository.open(repo or str(top)) if repo or top else None
    branch = _branch(repository, branch) if repository else "main"
    content: dict[Path, str | bytes] = {
        folder / "benchmarks" / "__init__.py": "",
        folder / "benchmarks" / "operators.py": benchmark_classes(),
    }
    if top:
        within = folder.relative_to(top).as_posix()
        for name in workflows.NAMES:
            content[top / ".github" / "workflows" / name] = workflows.render(name, within, branch, runner)
    # Last, because this file is what makes the folder a workspace.
    content[folder / config.FILE_NAME] = configuration(folder, repository, branch, github=github)
    for path in [*reversed(content), *([folder / workflows.REQUIREMENTS] if top else [])]:
        if path.exists():
            raise BadInput(f"{path} exists already. Choose another folder, or remove it.")
    ignore = folder / ".gitignore"
    content = {**(workflows.installation(folder) if top else {}), ignore: _ignoring(ignore, github=github), **content}
    for path, text in content.items():
        files.write_whole(path, text)
    return list(content)


def benchmark_classes() -> str:
    return templates.render("operators.py", categories=catalog.CATEGORIES)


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
        settings["build"] = {"cmake": {}, **({"cache_gb": workflows.CACHE_GB} if github else {})}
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


def _ignoring(file: Path, *, github: bool) -> bytes:
    """On GitHub the results live on a branch of their own."""
    earlier = file.read_bytes().rstrip() + b"\n" if file.exists() else b""
    return earlier + b"/.asv/\n__pycache__/\n" + (b"/results/\n" if github else b"")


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
