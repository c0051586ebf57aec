"""What every kind of history gives: revisions in order, and a build for each."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from opperf_lib.builds.build import Build
from opperf_lib.builds.git import Repository
from opperf_lib.builds.recipe import Recipe


@dataclass(frozen=True)
class History(ABC):
    """Making one reads nothing, so that a workspace opens even while its revisions are out of reach."""

    location: str = ""  # the "repo" of asv.conf.json, without the name of the kind
    root: Path = Path()  # where a relative location counts from
    branch: str = "main"
    recipe: Recipe = field(default_factory=Recipe)
    results_dir: Path | None = None

    @property
    @abstractmethod
    def series_name(self) -> str:
        """Part of every series' identity: a change to it would drop users' history."""

    @property
    @abstractmethod
    def repository(self) -> Repository:
        """Its `branch` has a commit for each revision, which is the only form of history that asv reads."""

    @abstractmethod
    def build(self, commit: str, name: str | None = None) -> Build:
        """Raises `BuildFailed` where this revision gives no build and others still may."""

    def fetch_ahead(self, commits: Sequence[str]) -> None:  # noqa: B027
        """For builds that are quicker to get several at a time. One that fails is left for `build` to report."""

    @property
    def sources(self) -> Repository | None:
        """MXNet's own repository, if the revisions are its commits."""
        return None

    @property
    def tracks_every_revision(self) -> bool:
        """Otherwise `track` takes only those since the last one tracked."""
        return True

    @property
    def default_build(self) -> str | None:
        """What a command measures when it is given no build."""
        return self.branch

    def find(self, word: str) -> str | None:
        """The commit of the revision that a user's word names."""
        return self.repository.find(word)

    def is_available(self, commit: str) -> bool:
        """False for a revision that is only remembered, and can give no build any more."""
        return True
