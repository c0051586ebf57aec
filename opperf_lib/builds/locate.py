"""Finds the build that a user's word stands for."""

import functools
import importlib.util
import logging
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from opperf_lib.builds import cache, library, prebuilt, releases, working_tree
from opperf_lib.builds.build import Build
from opperf_lib.builds.git import Repository
from opperf_lib.builds.histories.base import History
from opperf_lib.builds.histories.commits import Commits
from opperf_lib.builds.histories.published import Releases
from opperf_lib.builds.packages import equipping
from opperf_lib.builds.packages.additions import Additions
from opperf_lib.builds.recipe import Recipe
from opperf_lib.errors import BadInput, suggestion

log = logging.getLogger(__name__)

INSTALLED = prebuilt.INSTALLED
_USUAL_RELEASE = "1.9.1"


@dataclass(frozen=True)
class Locator:
    """Revisions are those of `history`, or else of `sources`, or else the releases."""

    sources: Repository | None = None
    recipe: Recipe = field(default_factory=Recipe)
    history: History | None = None
    additions: Additions = field(default_factory=Additions)  # for every build that is not given its own
    # Builds that another host has sent, by their word and the Python that was asked for.
    at_hand: Mapping[tuple[str, str | None], Build] = field(default_factory=dict)

    @classmethod
    def of(cls, history: History, additions: Additions | None = None) -> "Locator":
        return cls(history.sources, history.recipe, history, additions or Additions())

    @functools.cached_property
    def revisions(self) -> History:
        if self.history:
            return self.history
        return Commits.of(self.sources, self.recipe) if self.sources else Releases()

    @property
    def repository(self) -> Repository:
        return self.sources or self.revisions.repository

    def build_commit(self, commit: str, name: str | None = None) -> Build:
        build = self._equipped(self.revisions.build_for(self.additions.minor, commit, name), self.additions)
        self.revisions.check_in_place(build)
        return build

    def check(self, word: str) -> None:
        """Refuses a word that names no build, before an hour goes into building another."""
        if self.is_working_tree(word):
            return
        commit = self._commit(word)
        if self.sources and commit and commit == self._commit("HEAD"):
            _warn_once_of_uncommitted_changes(self.sources)
        if commit or prebuilt.names_one(word):
            return
        if word.endswith(".whl") or Path(word).exists() or word.startswith(("/", "./", "../")):
            problem = "holds no mxnet package" if Path(word).exists() else "does not exist"
            raise BadInput(f"{word} {problem}. Give a wheel, a folder with mxnet/ in it, or a Python.")
        own = self.repository.names() if self.sources or self.revisions.default_build else ()
        known = [INSTALLED, *releases.RELEASES, *own]
        kinds = f" Give a release ({', '.join(releases.RELEASES)}), a wheel, a folder, a Python, `installed`, "
        kinds += "a requirement such as mxnet-mkl==1.6.0, or a revision "
        kinds += f"of {self.sources.path}." if self.sources else "together with its repository, as in `--repo .`."
        raise BadInput(f'no build "{word}".{suggestion(word, known) or kinds}')

    def build(self, word: str, additions: Additions | None = None) -> Build:
        """The build in its environment, ready to measure."""
        build = self._equipped(self.bare(word, additions), additions or self.additions)
        if self._commit_to_build(word):
            self.revisions.check_in_place(build)
        return build

    def bare(self, word: str, additions: Additions | None = None) -> Build:
        """The build before its needs are met. A revision of the sources wins over a release or a folder of its name."""
        python = (additions or self.additions).minor
        if sent := self.at_hand.get((word, python)):
            return sent
        self.check(word)
        if commit := self._commit_to_build(word):
            return self.revisions.build_for(python, commit, self.name(word))
        if self.sources and self.is_working_tree(word):
            log.warning("%s holds a built library, so it is measured as it is, with no compile", self.sources.path)
            return replace(prebuilt.build(str(self.sources.path)), name=word)
        build = self.revisions.on(prebuilt.build(word, python=python))
        if word not in releases.RELEASES:
            cache.trim_builds(self.recipe.cache_gb)
        return build

    def commit_of(self, word: str) -> str | None:
        """For the working tree, this is a commit of its files as they first were seen."""
        return self._working_commit if self.is_working_tree(word) else self._commit(word)

    def is_working_tree(self, word: str) -> bool:
        return bool(self.sources and working_tree.is_named_by(word, self.sources) and not self._commit(word))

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

    def _equipped(self, bare: Build, additions: Additions) -> Build:
        build = equipping.equip(bare, additions)
        if build is not bare:
            cache.trim_builds(self.recipe.cache_gb)
        return build

    def _commit_to_build(self, word: str) -> str | None:
        package = prebuilt.package_in(self.repository.path) if self.is_working_tree(word) else None
        is_built = package and ((package / library.NAME).exists() or library.built_outside(package))
        return None if is_built and self.revisions.is_of_mxnet else self.commit_of(word)

    @functools.cached_property
    def _working_commit(self) -> str:
        return working_tree.snapshot(self.repository)

    def _commit(self, word: str) -> str | None:
        return self.sources.find(word) if self.sources else self.revisions.find(word)


@functools.cache
def _warn_once_of_uncommitted_changes(sources: Repository) -> None:
    if sources.has_uncommitted_changes():
        log.warning(
            "%s has uncommitted changes, which are not measured as part of a revision, only of the side `.`",
            sources.path,
        )
