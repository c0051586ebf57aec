"""What every kind of history gives: revisions in order, and a build for each."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from opperf_lib.builds.build import Build
from opperf_lib.builds.git import Repository
from opperf_lib.builds.recipe import Recipe


@dataclass(frozen=True)
class PassedOver:
    """Something that was offered as a revision, and cannot be one."""

    name: str
    reason: str
    is_newest: bool = False  # it would have come after every revision that there is


@dataclass(frozen=True)
class History(ABC):
    """Making one reads nothing, so that a workspace opens even while its revisions are out of reach."""

    location: str = ""  # the "repo" of asv.conf.json, without the name of the kind
    root: Path = Path()  # where a relative location counts from
    branch: str = "main"
    recipe: Recipe = field(default_factory=Recipe)
    results_dir: Path | None = None
    mxnet: str | None = None  # the build that an application runs on, in place of the one that it declares

    @property
    @abstractmethod
    def series_name(self) -> str:
        """This name is part of every series' identity: a change to it would drop users' history."""

    @property
    @abstractmethod
    def repository(self) -> Repository:
        """Its `branch` has a commit for each revision, which is the only form of history that asv reads."""

    @abstractmethod
    def build(self, commit: str, name: str | None = None) -> Build:
        """Raises `BuildFailed` where this revision gives no build and others still may."""

    def build_for(self, python: str | None, commit: str, name: str | None = None) -> Build:
        """A revision may have a build for each Python, of which the user has asked for one, such as 3.12."""
        return self.build(commit, name)

    def fetch_ahead(self, commits: Sequence[str]) -> None:  # noqa: B027
        """Gets builds that are quicker to get several at a time. One that fails is left for `build` to report."""

    @property
    def sources(self) -> Repository | None:
        """The user's repository, if the revisions are its commits."""
        return None

    @property
    def is_of_mxnet(self) -> bool:
        """Whether it is MXNet that changes, so that its operators are the usual cases."""
        return True

    @property
    def application_folder(self) -> Path | None:
        """A file in this folder belongs to the revisions, and each has its own version of it."""
        return None

    def path_of(self, file: Path) -> str | None:
        """The file's path in the repository, if it is one that git keeps in the `application_folder`."""
        return None

    def on(self, mxnet: Build) -> Build:
        """What to measure for a build of MXNet that is not one of the revisions."""
        return mxnet

    def check_in_place(self, build: Build) -> None:  # noqa: B027
        """Makes the checks that must wait until a revision's build lies among its packages."""

    @property
    def tracks_every_revision(self) -> bool:
        """Whether `track` takes every revision, or only those since the last one tracked."""
        return True

    @property
    def compiles(self) -> bool:
        """Whether getting a build disturbs measuring, and may push another build out of the cache."""
        return False

    @property
    def noun(self) -> str:
        """What one revision is called."""
        return "build"

    @property
    def has_real_commits(self) -> bool:
        """Whether a revision's hash means anything to users. Otherwise it is made up, and revisions go by name."""
        return False

    @property
    def is_upstream(self) -> bool:
        """Whether these are MXNet's own releases, to which none will be added."""
        return False

    @property
    def wheel_folder(self) -> Path | None:
        """Where a user's own job puts the builds, if one does."""
        return None

    @property
    def default_build(self) -> str | None:
        """What a command measures when it is given no build."""
        return self.branch

    @property
    def passed_over(self) -> Sequence[PassedOver]:
        return ()

    def find(self, word: str) -> str | None:
        """The commit of the revision that a user's word names."""
        return self.repository.find(word)

    def is_available(self, commit: str) -> bool:
        """Whether the revision can still give a build. One that is only remembered cannot."""
        return True

    def is_at_hand(self, commit: str) -> bool:
        """Whether it gives a build with no compile."""
        return self.is_available(commit)
