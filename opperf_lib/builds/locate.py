"""Finds the build that a user's word stands for."""

import functools
import importlib.util
import logging
import os
import sys
from dataclasses import dataclass, field
from pathlib import Path

from opperf_lib.builds import cache, environment, releases, requirements, wheels
from opperf_lib.builds.build import Build
from opperf_lib.builds.git import Repository
from opperf_lib.builds.histories.base import History
from opperf_lib.builds.histories.commits import Commits
from opperf_lib.builds.histories.published import Releases
from opperf_lib.builds.recipe import Recipe
from opperf_lib.builds.source import source_build
from opperf_lib.errors import BadInput, CannotMeasure, suggestion

log = logging.getLogger(__name__)

INSTALLED = "installed"
_USUAL_RELEASE = "1.9.1"


@dataclass(frozen=True)
class Locator:
    """Revisions are those of `history`, or else of `sources`, or else the releases."""

    sources: Repository | None = None
    recipe: Recipe = field(default_factory=Recipe)
    history: History | None = None

    @classmethod
    def of(cls, history: History) -> "Locator":
        return cls(history.sources, history.recipe, history)

    @property
    def revisions(self) -> History:
        if self.history:
            return self.history
        return Commits(str(self.sources.path), branch="HEAD", recipe=self.recipe) if self.sources else Releases()

    @property
    def repository(self) -> Repository:
        return self.sources or self.revisions.repository

    def build_commit(self, commit: str, name: str | None = None) -> Build:
        if self.sources:
            return source_build(self.sources, commit, self.recipe, name)
        return self.revisions.build(commit, name)

    def check(self, word: str) -> None:
        """Refuses a word that names no build, before an hour goes into building another."""
        commit = self._commit(word)
        if self.sources and commit and commit == self._commit("HEAD"):
            _warn_once_of_uncommitted_changes(self.sources)
        if commit or word == INSTALLED or word in releases.RELEASES or _is_on_disk(Path(word)):
            return
        if requirements.is_requirement(word) and not os.path.lexists(word):
            return
        if word.endswith(".whl") or Path(word).exists() or word.startswith(("/", "./", "../")):
            problem = "holds no mxnet package" if Path(word).exists() else "does not exist"
            raise BadInput(f"{word} {problem}. Give a wheel, or a folder with mxnet/ in it.")
        own = self.repository.names() if self.sources or self.revisions.default_build else ()
        known = [INSTALLED, *releases.RELEASES, *own]
        kinds = f" Give a release ({', '.join(releases.RELEASES)}), a wheel, a folder, `installed`, "
        kinds += "a requirement such as mxnet-mkl==1.6.0, or a revision "
        kinds += f"of {self.sources.path}." if self.sources else "together with its repository, as in `--repo .`."
        raise BadInput(f'no build "{word}".{suggestion(word, known) or kinds}')

    def build(self, word: str) -> Build:
        """A revision of the sources wins over a release or a folder of the same name."""
        self.check(word)
        if word == INSTALLED:
            return _installed()
        if commit := self._commit(word):
            return self.build_commit(commit, self.name(word))
        if word in releases.RELEASES:
            return releases.release_build(word)
        if not _is_on_disk(path := Path(word)):
            build = requirements.requirement_build(word)
        elif path.is_file():
            build = wheels.wheel_build(path)
        else:
            return Build(word, environment.measuring_python(), (_package_in(path) or path).resolve())
        cache.trim_builds(self.recipe.cache_gb)
        return build

    def name(self, word: str) -> str:
        return word[:8] if self._commit(word) == word else word

    def word_for(self, name: str, commit: str | None) -> str:
        """The word that gives a revision's build again."""
        return commit if commit and self.revisions.has_real_commits else name

    def fork_point(self, base: str, head: str) -> str:
        """Where `head` left `base`, under the name of either if it is one of them."""
        commit = self.repository.merge_base(base, head)
        return next((word for word in (base, head) if self.repository.resolve(word) == commit), commit)

    def default(self) -> str:
        return self.revisions.default_build or (INSTALLED if importlib.util.find_spec("mxnet") else _USUAL_RELEASE)

    def _commit(self, word: str) -> str | None:
        return self.sources.find(word) if self.sources else self.revisions.find(word)


@functools.cache
def _warn_once_of_uncommitted_changes(sources: Repository) -> None:
    if sources.has_uncommitted_changes():
        log.warning("%s has uncommitted changes, which are not measured as part of a revision", sources.path)


def _package_in(folder: Path) -> Path | None:
    """The folder may also be the package itself, or a checkout that has been built in place."""
    places = (folder / "mxnet", folder / "python" / "mxnet", folder)
    return next((place for place in places if (place / "libinfo.py").is_file()), None)


def _is_on_disk(path: Path) -> bool:
    try:
        return (path.suffix == ".whl" and path.is_file()) or _package_in(path) is not None
    except OSError:  # too long to be a path
        return False


def _installed() -> Build:
    if not importlib.util.find_spec("mxnet"):
        raise CannotMeasure(
            "no MXNet is installed beside opperf. Name a build, such as 1.9.1, or install opperf with its mxnet extra."
        )
    return Build(INSTALLED, Path(sys.executable), None)
