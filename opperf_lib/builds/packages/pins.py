"""The versions that packages were resolved to. They are kept, so that a new release is never blamed on a revision."""

import contextlib
import logging
from dataclasses import dataclass, field
from pathlib import Path

from packaging.specifiers import SpecifierSet

from opperf_lib import storage
from opperf_lib.builds import cache
from opperf_lib.errors import BadInput

log = logging.getLogger(__name__)

_SUFFIX = ".pins"  # not .json, which asv would read as a result
_CAPS = ("==", "===", "<", "<=", "~=")


@dataclass(frozen=True, kw_only=True)
class Resolution:
    format: int = 1
    key: str  # a digest of the needs and of the Python
    python: str
    resolved_at: float
    asked: dict[str, str] = field(default_factory=dict)  # the versions that were allowed, by name
    versions: dict[str, str] = field(default_factory=dict)  # of what the Python lacked
    commits: dict[str, str] = field(default_factory=dict)  # the address and commit of each package from a repository
    about_numpy: str | None = None  # what ruled out the usual one


@dataclass(frozen=True)
class Pins:
    folder: Path | None = None  # by default one in the cache
    elsewhere: tuple[Resolution, ...] = ()  # they count as if they were in the folder

    def stored(self) -> list[Resolution]:
        """Oldest first, so that where two machines have resolved the same needs, both go on with the earlier."""
        found = []
        for file in self._folder.glob(f"*{_SUFFIX}"):
            try:
                found.append(storage.load(file, Resolution))
            except BadInput as error:
                log.warning("%s Its packages are resolved again", error)
        return [*self.elsewhere, *sorted(found, key=lambda one: one.resolved_at)]

    def find(self, key: str) -> Resolution | None:
        return next((one for one in self.stored() if one.key == key), None)

    def keep(self, resolution: Resolution) -> None:
        """A file for each, named by its content, so that the results of several machines merge without conflict."""
        with contextlib.suppress(OSError):  # where nothing can be written, no result will need it
            storage.save(self._folder / f"{cache.digest(resolution)}{_SUFFIX}", resolution)

    def preferences(self, python: str, asked: dict[str, str]) -> dict[str, list[str]]:
        """The earlier versions of each package that still fit, the first first.

        One that was taken only for a bound which has gone since is not among them.
        """
        found: dict[str, list[str]] = {}
        for earlier in self.stored():
            for name, version in earlier.versions.items() if earlier.python == python else ():
                then, now = SpecifierSet(earlier.asked.get(name, "")), SpecifierSet(asked.get(name, ""))
                was_free = then == now or not any(bound.operator in _CAPS for bound in then)
                if was_free and now.contains(version, prereleases=True) and version not in found.get(name, ()):
                    found.setdefault(name, []).append(version)
        return found

    @property
    def _folder(self) -> Path:
        return self.folder or cache.root() / "pins"
