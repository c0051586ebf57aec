"""What the histories of wheels share: each wheel is remembered beside its results, since its file may go."""

import contextlib
import logging
from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from opperf_lib import storage
from opperf_lib.builds import cache, wheels
from opperf_lib.builds.build import Build
from opperf_lib.builds.git import Repository
from opperf_lib.builds.histories import generated
from opperf_lib.builds.histories.base import History
from opperf_lib.builds.wheels import Wheel
from opperf_lib.errors import BadInput, BuildFailed, BuildPostponed, CannotMeasure

log = logging.getLogger(__name__)

_SUFFIX = ".revision"  # not .json, which asv would read as a result


@dataclass(frozen=True, kw_only=True)
class KnownWheel:
    format: int = 1
    wheel: Wheel
    origin: str  # the file's name, or the requirement
    first_seen: float

    @property
    def identity(self) -> str:
        return f"{self.wheel.distribution} {self.wheel.name} {self.wheel.content}"

    @cached_property
    def commit(self) -> str:
        return generated.commit_of(self.identity)


class WheelHistory(History):
    @abstractmethod
    def _list_wheels(self) -> list[KnownWheel]:
        """The history's wheels, oldest first. There is at least one."""

    @abstractmethod
    def _file_of(self, known: KnownWheel) -> Path: ...

    def _name_of(self, wheel: Wheel) -> str:
        return wheel.name

    @property
    def repository(self) -> Repository:
        revisions = [
            generated.Revision(known.identity, self._name_of(known.wheel), known.origin, known.wheel.built)
            for known in self._by_commit.values()
        ]
        return generated.repository_of(revisions, self.branch)

    @property
    def default_build(self) -> str:
        newest = next(filter(self.is_available, reversed(self._by_commit)), None)
        return self._name_in_history(newest) if newest else self.branch

    def build(self, commit: str, name: str | None = None) -> Build:
        known, name = self._by_commit[commit], name or self._name_in_history(commit)
        if not self.is_available(commit):
            raise BuildFailed(f"{name} cannot be measured any more: its wheel {known.origin} is gone.")
        try:
            file = Path() if wheels.is_installed(known.wheel) else self._file_of(known)
            build = wheels.installed_build(known.wheel, file, name)
        except BuildFailed:
            raise
        except (BadInput, CannotMeasure) as error:  # one wheel that pip refuses must not stop the others
            raise BuildPostponed(str(error)) from None
        cache.trim_builds(self.recipe.cache_gb)
        return build

    @cached_property
    def _by_commit(self) -> dict[str, KnownWheel]:
        return {known.commit: known for known in self._list_wheels()}

    def _name_in_history(self, commit: str) -> str:
        return self.repository.run("tag", "--points-at", commit)

    def _remembered(self) -> list[KnownWheel]:
        if not self.results_dir:
            return []
        found = []
        for file in sorted(self.results_dir.glob(f"revisions/*{_SUFFIX}")):
            try:
                found.append(storage.load(file, KnownWheel))
            except BadInput as error:
                log.warning("%s Its results are shown only while its wheel is there", error)
        return sorted(found, key=lambda known: -known.first_seen)  # in a mapping, the earliest sighting then wins

    def _remember(self, known: KnownWheel) -> None:
        """Each machine sees a wheel at its own time, so the name covers the content, and results merge."""
        if self.results_dir:
            with contextlib.suppress(OSError):  # where nothing can be written, no result will need it
                name = f"{known.commit[:8]}.{cache.digest(known)[:8]}{_SUFFIX}"
                storage.save(self.results_dir / "revisions" / name, known)
