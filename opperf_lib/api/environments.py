"""Reads from a request where its builds come from, and what Python and packages each side gets."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from opperf_lib.api.keywords import File, flag_of, words
from opperf_lib.builds import cache, working_tree
from opperf_lib.builds.git import Repository
from opperf_lib.builds.histories import application
from opperf_lib.builds.histories.application import ApplicationCommits
from opperf_lib.builds.locate import Locator
from opperf_lib.builds.packages import pythons
from opperf_lib.builds.packages.additions import Additions
from opperf_lib.builds.packages.needs import without_secrets
from opperf_lib.builds.packages.pins import Pins
from opperf_lib.builds.recipe import Recipe
from opperf_lib.errors import BadInput
from opperf_lib.workspace import config
from opperf_lib.workspace.workspace import Workspace

_KEYWORDS = ("mxnet", "python", "with_", "base_python", "head_python", "base_with", "head_with")


def locator_for(given: Mapping[str, Any], workspace: Workspace | None) -> Locator:
    """Its Python and packages are those that both sides share."""
    usual = workspace.locator if workspace else Locator()
    mxnet = _word_from_anywhere(os.fspath(given["mxnet"])) if given.get("mxnet") else None
    if repo := given.get("repo"):
        locator = _of_repository(os.fspath(repo), mxnet, usual)
    elif mxnet and usual.revisions.is_of_mxnet:
        raise BadInput("--mxnet is the build that an application runs on, so it needs that application's --repo.")
    else:
        locator = Locator.of(replace(usual.revisions, mxnet=mxnet), usual.additions) if mxnet else usual
    if not any(given.get(keyword) for keyword in ("repo", *_KEYWORDS)):
        return locator
    # What one command adds must not steer a history's packages, nor those of another command.
    scope = cache.digest(workspace and workspace.root, locator.sources, list(as_options(given)))
    pins = Pins(cache.root() / "pins" / scope, tuple(usual.additions.pins.stored()) if workspace else ())
    return replace(locator, additions=replace(of_side(given, locator, ""), pins=pins))


def of_side(given: Mapping[str, Any], locator: Locator, prefix: str) -> Additions:
    python, packages = given.get(f"{prefix}python"), words(given.get(f"{prefix}with" if prefix else "with_"))
    word = os.fspath(python) if isinstance(python, os.PathLike) else python and str(python)
    additions = locator.additions.adding(word, packages, Path(), locator.revisions.application_folder)
    if word and additions.python:
        pythons.check(additions.python)
    return additions


def as_options(given: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for keyword in _KEYWORDS:
        value = given.get(keyword)
        for word in words(str(value) if isinstance(value, float) else value):
            yield flag_of(keyword), without_secrets(word)


def implied_by(builds: Iterable[File | None], given: Mapping[str, Any]) -> dict[str, Path]:
    """The workspace or the repository that `.` stands for, where it is set against a revision and none is given."""
    named = [os.fspath(build) for build in builds if build]
    if given.get("repo") or given.get("workspace") or not any(Path(word) == Path() for word in named):
        return {}
    top = working_tree.checkout_around(Path())
    if not top or Workspace.find() or not any(Repository(top).find(word) for word in named):
        return {}
    inside = [Workspace.load(file) for file in sorted(top.glob(f"*/{config.FILE_NAME}")) if config.is_ours(file)]
    tracking = [one for one in inside if one.revisions.has_real_commits and one.locator.repository.path == top]
    return {"workspace": tracking[0].root} if len(tracking) == 1 else {"repo": top}


def _of_repository(location: str, mxnet: str | None, usual: Locator) -> Locator:
    repository = Repository.open(location)
    if not application.is_application(repository, mxnet or usual.revisions.mxnet):
        if mxnet:
            raise BadInput(f"--mxnet is the build that an application runs on, and {location} is MXNet itself.")
        return Locator(repository, usual.recipe, additions=usual.additions)
    history = usual.revisions
    if history.application_folder != repository.path:
        history = ApplicationCommits(location, branch="HEAD", recipe=Recipe(cache_gb=usual.recipe.cache_gb))
    return Locator.of(replace(history, mxnet=mxnet or history.mxnet), usual.additions)


def _word_from_anywhere(word: str) -> str:
    """A history would count a relative path from its workspace."""
    application.check_mxnet(word)
    return str(Path(word).absolute()) if os.path.lexists(word) else word
