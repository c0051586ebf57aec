"""The commits of a branch of MXNet's repository, built from source."""

from functools import cached_property

from opperf_lib.builds.build import Build
from opperf_lib.builds.git import Repository
from opperf_lib.builds.histories.base import History
from opperf_lib.builds.recipe import Recipe
from opperf_lib.builds.source import check_in_place, is_compiled, source_build


class Commits(History):
    noun = "commit"
    compiles = has_real_commits = True
    tracks_every_revision = False

    @classmethod
    def of(cls, repository: Repository, recipe: Recipe) -> "Commits":
        """The history of a repository that is open already, so that a mirror is not fetched again."""
        commits = cls(str(repository.path), branch="HEAD", recipe=recipe)
        vars(commits)["repository"] = repository
        return commits

    @property
    def series_name(self) -> str:
        return f"source-{self.recipe.series_digest}"

    @cached_property
    def repository(self) -> Repository:
        return Repository.open(self.location, self.root)

    def build(self, commit: str, name: str | None = None) -> Build:
        return source_build(self.repository, commit, self.recipe, name)

    def is_at_hand(self, commit: str) -> bool:
        return is_compiled(self.repository, commit, self.recipe)

    def check_in_place(self, build: Build) -> None:
        check_in_place(build, self.recipe)

    @property
    def sources(self) -> Repository:
        return self.repository
