"""What a user adds to a side: a Python, and packages."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from opperf_lib.builds import cache, environment
from opperf_lib.builds.packages import listing, pythons
from opperf_lib.builds.packages.needs import Needs, label
from opperf_lib.builds.packages.pins import Pins


@dataclass(frozen=True)
class Additions:
    python: str | None = None  # a version, or an absolute path
    needs: Needs = field(default_factory=Needs)
    lists_of_revision: tuple[str, ...] = ()  # requirements files that each commit of an application has its own of
    pins: Pins = field(default_factory=Pins, compare=False)

    def adding(
        self, python: str | None, packages: Sequence[str], root: Path, application: Path | None = None
    ) -> "Additions":
        """These take the place of earlier ones of the same name. `application` is the top of its repository."""
        listed = {word: (root / word).resolve() for word in packages if listing.is_list(word, root)}
        of_revision = {
            word: file.relative_to(application).as_posix()
            for word, file in listed.items()
            if application and file.is_relative_to(application) and not _is_in_a_workspace(file, application)
        }
        return replace(
            self,
            python=pythons.settled(python, root) if python else self.python,
            needs=self.needs.overruled_by(
                listing.read_words([one for one in packages if one not in of_revision], root)
            ),
            lists_of_revision=(*self.lists_of_revision, *of_revision.values()),
        )

    @property
    def minor(self) -> str | None:
        """The version of the Python, such as 3.12."""
        return self.python and pythons.minor_of(self.python)

    @property
    def labels(self) -> tuple[str, ...]:
        return (*([f"Python {self.python}"] if self.python else []), *map(label, self.needs.requirements))

    @property
    def series_suffix(self) -> str:
        """This is part of every series' identity: a change to it would drop users' history."""
        python = "" if self.python in (None, environment.PYTHON) else f"-py{self.python}"
        python = f"-py{cache.digest(self.python)[:6]}" if "/" in python else python
        packages = (*self.needs.identity, self.lists_of_revision)
        return python + (f"-with{cache.digest(packages)[:6]}" if any(packages) else "")


def _is_in_a_workspace(file: Path, top: Path) -> bool:
    folders = (folder for folder in file.parents if folder.is_relative_to(top) and folder != top)
    return any((folder / "asv.conf.json").exists() for folder in folders)
