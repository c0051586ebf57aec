"""The commits of an application: a repository that uses MXNet, and is not MXNet."""

import re
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from packaging.requirements import Requirement
from packaging.version import Version

from opperf_lib.builds import cache, environment, prebuilt, releases, relevance
from opperf_lib.builds.build import Application, Build
from opperf_lib.builds.checkout import check_out
from opperf_lib.builds.git import Repository
from opperf_lib.builds.histories.base import History
from opperf_lib.builds.packages import declared, listing, projects
from opperf_lib.builds.packages.needs import applies, is_mxnet
from opperf_lib.errors import BadInput, BuildFailed

KIND = "application"


class ApplicationCommits(History):
    noun = "commit"
    has_real_commits = True
    tracks_every_revision = is_of_mxnet = False

    @property
    def series_name(self) -> str:
        if self.mxnet is None:
            return KIND
        return f"{KIND}-{self.mxnet if re.fullmatch(r'[a-z0-9.]{1,20}', self.mxnet) else cache.digest(self.mxnet)[:6]}"

    @cached_property
    def repository(self) -> Repository:
        return Repository.open(self.location, self.root)

    @property
    def sources(self) -> Repository:
        return self.repository

    @property
    def application_folder(self) -> Path:
        return (self.root / Path(self.location).expanduser()).resolve()

    def path_of(self, file: Path) -> str | None:
        found = file.parent.resolve() / file.name
        if not found.is_relative_to(self.application_folder):
            return None
        path = found.relative_to(self.application_folder).as_posix()
        return path if path in self._kept_by_git else None

    @cached_property
    def _kept_by_git(self) -> set[str]:
        return set(self.repository.run("ls-files", "--recurse-submodules", "-z").split("\0"))

    def build(self, commit: str, name: str | None = None) -> Build:
        return self.build_for(None, commit, name)

    def build_for(self, python: str | None, commit: str, name: str | None = None) -> Build:
        name = name or commit[:8]
        application = self._application_at(commit, name)
        if self.mxnet is not None:
            check_mxnet(self.mxnet, self.root)
        mxnet = prebuilt.build(self.mxnet or _declared_mxnet(application, name), self.root, python)
        return replace(mxnet, name=name, commit=commit, application=application)

    def on(self, mxnet: Build) -> Build:
        return replace(mxnet, application=self._application_at(self.repository.resolve(self.branch), self.branch))

    def _application_at(self, commit: str, name: str) -> Application:
        """Commits that differ only in stored results share a checkout, and so a verdict."""
        objects = self.repository.objects(commit)
        key = cache.digest("tree", [(path, objects[path]) for path in relevance.application_inputs(objects)])
        # In a subfolder, or the cache's manifest.json would replace the application's.
        tree = cache.entry("checkouts", key, lambda entry: check_out(self.repository, commit, entry / key, name)) / key
        return projects.application_in(tree, name)


def is_application(repository: Repository, mxnet: str | None, revision: str = "HEAD") -> bool:
    """One that is not MXNet is taken for an application if it is given a build to run on, or holds any Python."""
    commit = repository.find(revision)
    if commit is None or repository.run("ls-tree", commit, "--", relevance.PACKAGE):
        return False
    return bool(mxnet) or any(path.endswith((".py", *declared.PROJECT_FILES)) for path in repository.objects(commit))


def check_mxnet(word: str, root: Path = Path()) -> None:
    if not prebuilt.names_one(word, root):
        raise BadInput(
            f'no build "{word}" to run the application on. Give a release ({", ".join(releases.RELEASES)}), '
            "a requirement such as mxnet-mkl==1.6.0, a wheel, a folder or a Python."
        )


def _declared_mxnet(application: Application, name: str) -> str:
    """A range gets the newest release in it, which never changes, and not whatever an index has today."""
    wanted = [one for one in application.needs.named if is_mxnet(one.name) and applies(one, environment.PYTHON)]
    if not wanted:
        raise BuildFailed(
            f"{name} does not say which MXNet it needs. Add one to its requirements.txt, or choose one with "
            '--mxnet, or as "mxnet" in asv.conf.json.'
        )
    if address := next((one.url for one in wanted if one.url), None):
        return str(listing.local_path(address) or address)
    requirement = Requirement(wanted[-1].name)
    for one in (*wanted, *map(Requirement, application.needs.constraints)):
        if one.name == requirement.name:
            requirement.specifier &= one.specifier
    fitting = [
        release
        for release in releases.RELEASES.values()
        if requirement.name.lower() == "mxnet"
        if any(requirement.specifier.contains(version, prereleases=True) for version in (release.tag, release.wheel))
    ]
    newest = max(fitting, key=lambda one: (not Version(one.tag).is_prerelease, Version(one.tag)), default=None)
    return newest.tag if newest else str(requirement)
