"""`opperf init`: writes a new workspace."""

import contextlib
import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import canonicalize_name

from opperf_lib.builds.git import GitFailed, Repository
from opperf_lib.builds.histories import application, requirement_list, wheel_folder
from opperf_lib.builds.packages import listing, pythons
from opperf_lib.errors import BadInput, suggestion
from opperf_lib.scaffolding import generated, workflows
from opperf_lib.scaffolding.generated import GitHub
from opperf_lib.system import files
from opperf_lib.workspace import config
from opperf_lib.workspace.workspace import RELEASES_REPO

# One thread and a tuned malloc repeat best, while some slowdowns show only in whole models on every core.
_AS_USERS_RUN_IT = {"all-cores": {"threads": "all", "tune_malloc": False, "suite": "models"}}
_UPSTREAM_COMMITS = "https://github.com/apache/mxnet/commit/"


@dataclass(frozen=True)
class Prebuilt:
    """A history that needs no compile, as asv.conf.json names it."""

    repo: str
    branch: str


@dataclass(frozen=True)
class Chosen:
    """The words of --mxnet, --python and --with."""

    mxnet: str | None = None
    python: str | None = None
    packages: Sequence[str] = ()

    def as_settings(self, workspace: Path, *, is_application: bool) -> dict[str, object]:
        """They are checked here, and their paths then count from the workspace."""

        def from_workspace(word: str) -> str:
            is_a_path = Path(word).is_file() or ("/" in word and Path(word).exists())
            return path_from(workspace, Path(word)) if is_a_path else word

        settings: dict[str, object] = {}
        if self.mxnet:
            if not is_application:
                raise BadInput(
                    "--mxnet is the build that an application runs on, so it needs that application's --repo."
                )
            application.check_mxnet(self.mxnet)
            settings["mxnet"] = path_from(workspace, Path(self.mxnet)) if os.path.lexists(self.mxnet) else self.mxnet
        if self.python:
            pythons.check(python := pythons.settled(self.python, Path()))
            settings["python"] = python
        if self.packages:
            listing.read_words(self.packages, Path())
            settings["packages"] = list(map(from_workspace, self.packages))
        return settings


def init(
    folder: Path,
    repo: str | None = None,
    branch: str | None = None,
    *,
    github: bool = False,
    runner: str = workflows.DEFAULT_RUNNER,
    wheels: Path | None = None,
    flavour: str | None = None,
    requirements: Path | None = None,
    chosen: Chosen | None = None,
) -> list[Path]:
    """Returns the files written. It never replaces one. Beside wheels, `repo` only makes the links."""
    folder = folder.resolve()
    if branch and not (github or (repo and not (wheels or requirements))):
        raise BadInput("--branch needs --repo: the releases have one history, and so have wheels.")
    if repo and github:
        raise BadInput("--github tracks the repository that it is run in, so leave --repo out.")
    if requirements and (wheels or github):
        raise BadInput("--requirements is a history of its own, so leave --wheels and --github out.")
    if flavour and not wheels:
        raise BadInput("--flavour chooses among wheels, so it needs --wheels.")
    top = workflows.enclosing_repository(folder) if github else None
    repository = Repository.open(repo or str(top)) if repo or top else None
    branch = _branch(repository, branch) if repository else "main"
    prebuilt = _of_wheels(folder, wheels, flavour, may_be_empty=github) if wheels else None
    prebuilt = _of_requirements(folder, requirements) if requirements else prebuilt
    chosen = chosen or Chosen()
    is_application = bool(repository and not prebuilt and application.is_application(repository, chosen.mxnet, branch))
    of_environment = chosen.as_settings(folder, is_application=is_application)
    within = wheels and top and workflows.folder_within(wheels, top)
    on_github = GitHub(top, branch, runner, within, compiles=not is_application) if top else None
    texts = generated.texts(folder, on_github)
    content: dict[Path, str | bytes] = {folder / "benchmarks" / "__init__.py": "", **texts}
    # Last, because this file is what makes the folder a workspace.
    content[folder / config.FILE_NAME] = configuration(
        folder, repository, branch, github=github, prebuilt=prebuilt, own=of_environment, is_application=is_application
    )
    for path in [*reversed(content), *([folder / workflows.REQUIREMENTS] if top else [])]:
        if path.exists():
            raise BadInput(f"{path} exists already. Choose another folder, or refresh a workspace with --update.")
    ignore = folder / ".gitignore"
    content = {**(workflows.installation(folder) if top else {}), ignore: _ignoring(ignore, github=github), **content}
    copies = {generated.copy_of(path, folder): text for path, text in texts.items()}
    for path, text in (copies | content).items():
        files.write_whole(path, text)
    return list(content)


def configuration(
    folder: Path,
    repository: Repository | None,
    branch: str,
    *,
    github: bool = False,
    prebuilt: Prebuilt | None = None,
    own: Mapping[str, object] | None = None,
    is_application: bool = False,
) -> str:
    settings: dict[str, object] = {
        "format": config.FORMAT,
        **(own or {}),
        "suite": None if is_application else "core",
        "cases": [],
        "threads": 1,
        "threshold": "5%",
        "accept": [],
    }
    commit_url = _commit_url(repository) if repository else None
    if prebuilt:
        location, branch, commit_url = prebuilt.repo, prebuilt.branch, commit_url or _UPSTREAM_COMMITS
    elif repository:
        inside = folder.is_relative_to(repository.path)  # then a relative path holds in every clone
        location = repository.url or (os.path.relpath(repository.path, folder) if inside else str(repository.path))
        if is_application:
            location, settings["models"] = f"{application.KIND}:{location}", []
        else:
            settings["build"] = {"cmake": {}, **({"cache_gb": workflows.CACHE_GB} if github else {})}
    else:
        location = RELEASES_REPO
    if location != RELEASES_REPO and not is_application:  # an application's outputs change by design
        settings["fail_on"] = ["output"]
    if github and not is_application:
        settings["variants"] = _AS_USERS_RUN_IT
    whole = {
        "version": 1,
        "project": _name_of(repository) if repository and is_application else "MXNet",
        "repo": location,
        "branches": [branch],
        **({"show_commit_url": commit_url} if commit_url else {}),
        "plugins": [".opperf_lib.tracking.plugin"],
        "environment_type": "opperf",
        "env_dir": ".asv/env",
        "html_dir": ".asv/html",
        "results_dir": "results",
        "opperf": settings,
    }
    return json.dumps(whole, indent=2, ensure_ascii=False) + "\n"


def path_from(workspace: Path, target: Path) -> str:
    """A path within the workspace's parent is relative, so that the two can be moved or cloned together."""
    target = target.expanduser().absolute()
    target = target.resolve() if target.is_dir() else target.parent.resolve() / target.name  # a venv's Python is a link
    return os.path.relpath(target, workspace) if target.is_relative_to(workspace.parent) else str(target)


def _of_wheels(workspace: Path, folder: Path, flavour: str | None, *, may_be_empty: bool) -> Prebuilt:
    folder = folder.expanduser()
    if not folder.is_dir() and (folder.exists() or not may_be_empty):
        raise BadInput(f"{folder} is not a folder. --wheels takes the folder that holds the wheels.")
    found = wheel_folder.scan(folder)
    flavours = sorted({wheel.flavour for wheel in found.values()})
    chosen = canonicalize_name(flavour) if flavour else wheel_folder.usual_flavour(found)
    if not re.fullmatch(r"[a-z0-9][a-z0-9-]*", chosen) or (flavours and chosen not in flavours):
        advice = suggestion(chosen, flavours) or f" It has: {', '.join(flavours) or 'none'}."
        raise BadInput(f'{folder} holds no wheel of the flavour "{flavour}".{advice}')
    if not (found or may_be_empty):
        raise BadInput(f"{folder} holds no wheel of MXNet. Put at least one there first.")
    wheel_folder.warn_of_other_flavours(found, chosen)
    return Prebuilt(f"wheels:{path_from(workspace, folder)}", chosen)


def _of_requirements(workspace: Path, file: Path) -> Prebuilt:
    requirement_list.read_requirements(file.expanduser())
    return Prebuilt(f"requirements:{path_from(workspace, file)}", "main")


def _name_of(repository: Repository) -> str:
    return (repository.url or str(repository.path)).rstrip("/").rpartition("/")[2].removesuffix(".git")


def _commit_url(repository: Repository) -> str | None:
    origin = repository.url or repository.run("config", "--default", "", "remote.origin.url")
    forge = re.fullmatch(r"(?:https://(?:[^@/]*@)?|(?:ssh://)?git@)([\w.-]+)[:/](.+?)(?:\.git)?/?", origin)
    return f"https://{forge[1]}/{forge[2]}/commit/" if forge else None


def _ignoring(file: Path, *, github: bool) -> bytes:
    """On GitHub the results live on a branch of their own."""
    earlier = file.read_bytes().rstrip() + b"\n" if file.exists() else b""
    return earlier + b"/.asv/\n__pycache__/\n" + (b"/results/\n" if github else b"")


def _branch(repository: Repository, wanted: str | None) -> str:
    wanted = wanted or _default_branch(repository)
    if not wanted:
        raise BadInput(f"{repository.path} is on no branch. Name one with --branch.")
    repository.resolve(wanted)
    return wanted


def _default_branch(repository: Repository) -> str | None:
    """The remote's default branch where it is known, since a maintainer may stand on another."""
    for name in ("refs/remotes/origin/HEAD", "HEAD"):
        with contextlib.suppress(GitFailed):
            return repository.run("symbolic-ref", "--short", name).removeprefix("origin/")
    return None
