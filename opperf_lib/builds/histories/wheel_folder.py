"""The wheels in a folder, in the order of their versions. The branch names the flavour to track."""

import logging
import os
from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from opperf_lib.builds import wheel_order, wheels
from opperf_lib.builds.build import Build
from opperf_lib.builds.histories import strays
from opperf_lib.builds.histories.base import PassedOver
from opperf_lib.builds.histories.of_wheels import KnownWheel, WheelHistory
from opperf_lib.builds.wheels import Wheel
from opperf_lib.errors import BadInput
from opperf_lib.wording import counted, some

log = logging.getLogger(__name__)

_MOST_FILES = 20_000
_MOST_NAMED = 10


class WheelFolder(WheelHistory):
    @property
    def series_name(self) -> str:
        return f"wheels-{self.branch}"

    def is_available(self, commit: str) -> bool:
        known = self._by_commit[commit]
        return known.commit in self._files or wheels.is_installed(known.wheel)

    def build_for(self, python: str | None, commit: str, name: str | None = None) -> Build:
        own = self._by_commit[commit].wheel
        for path, twin in self._wheels.items() if python and python not in own.usable_pythons else ():
            if twin.name == own.name and python in twin.usable_pythons:
                return wheels.installed_build(twin, path, name or self._name_in_history(commit))
        return self.build(commit, name)

    def _list_wheels(self) -> list[KnownWheel]:
        remembered = {known.commit: known for known in self._remembered() if known.wheel.flavour == self.branch}
        for commit, (known, _) in self._files.items():
            if commit not in remembered:
                self._remember(remembered.setdefault(commit, known))
        measured = {file.name[:8] for file in self.results_dir.glob("*/*-*.json")} if self.results_dir else set()
        listed = [known for commit, known in remembered.items() if commit in self._files or commit[:8] in measured]
        if not listed:
            raise BadInput(
                f'{self.wheel_folder} holds no wheel of {self.branch}. Add one, or name another flavour as "branches" '
                "in asv.conf.json."
            )
        places = wheel_order.places_of_hashes(known.wheel.version for known in listed)
        return sorted(listed, key=lambda known: (known.wheel.order_among(places), known.first_seen, known.commit))

    def _file_of(self, known: KnownWheel) -> Path:
        return self._files[known.commit][1]

    @property
    def wheel_folder(self) -> Path:
        return (self.root / Path(self.location).expanduser()).resolve()

    @cached_property
    def passed_over(self) -> list[PassedOver]:
        tracked = [known.wheel for known in self._by_commit.values()]
        return strays.passed_over(*self._scanned, tracked)

    @cached_property
    def _scanned(self) -> tuple[dict[Path, Wheel], dict[Path, str]]:
        if not self.wheel_folder.is_dir():
            raise BadInput(
                f"the folder of wheels, {self.wheel_folder}, is not there. If it has moved, run "
                "`opperf init . --update --wheels FOLDER` in the workspace."
            )
        found, faults = _read_all(self.wheel_folder)
        warn_of_other_flavours(found, self.branch)
        return found, faults

    @property
    def _wheels(self) -> dict[Path, Wheel]:
        return {path: wheel for path, wheel in self._scanned[0].items() if wheel.flavour == self.branch}

    @cached_property
    def _files(self) -> dict[str, tuple[KnownWheel, Path]]:
        """Where a version has a wheel for each Python, that of the earliest stands for them all."""
        latest_first = sorted(self._wheels.values(), key=lambda wheel: wheel.usable_pythons[0], reverse=True)
        earliest = {wheel.name: wheel.usable_pythons[0] for wheel in latest_first}
        ours = {
            path: KnownWheel(wheel=wheel, origin=path.name, first_seen=path.stat().st_mtime)
            for path, wheel in self._wheels.items()
            if earliest[wheel.name] in wheel.usable_pythons
        }
        return {known.commit: (known, path) for path, known in ours.items()}


def scan(folder: Path) -> dict[Path, Wheel]:
    """Every usable wheel in the folder or below it. Any other file is named and passed over."""
    return _read_all(folder)[0]


def _read_all(folder: Path) -> tuple[dict[Path, Wheel], dict[Path, str]]:
    """The usable wheels, and what is wrong with each of the others."""
    found, strangers, faults = {}, [], {}
    for path in _visible_files(folder):
        if path.suffix != ".whl":
            strangers.append(str(path.relative_to(folder)))
            continue
        try:
            found[path] = wheels.read_wheel(path)
        except BadInput as error:
            faults[path] = str(error)
    for fault in list(faults.values())[:_MOST_NAMED]:
        log.warning("Passed over %s", fault.removesuffix("."))
    if len(faults) > _MOST_NAMED:
        log.warning("Passed over %s more", counted(len(faults) - _MOST_NAMED, "wheel"))
    if strangers:
        log.warning("Passed over what is not a wheel in %s: %s", folder, some(strangers, _MOST_NAMED))
    return found, faults


def usual_flavour(found: Mapping[Path, Wheel]) -> str:
    """Plain mxnet where there is a choice, or else the one with the most wheels."""
    counts = Counter(wheel.flavour for wheel in found.values())
    return "mxnet" if "mxnet" in counts or not counts else counts.most_common(1)[0][0]


def warn_of_other_flavours(found: Mapping[Path, Wheel], tracked: str) -> None:
    for flavour in sorted({wheel.flavour for wheel in found.values()} - {tracked}):
        names = some(path.name for path, wheel in found.items() if wheel.flavour == flavour)
        log.warning("Passed over %s: %s", names, strays.of_another_flavour(flavour))


def _visible_files(folder: Path) -> list[Path]:
    """A workspace may lie within the folder, and its files are no strangers."""
    found: list[Path] = []
    for parent, folders, names in os.walk(folder):
        if "asv.conf.json" in names:
            folders.clear()
            found += [Path(parent, name) for name in names if name.endswith(".whl")]
            continue
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += [Path(parent, name) for name in names if not name.startswith(".")]
        if len(found) > _MOST_FILES:
            raise BadInput(f"{folder} holds more than the limit of {_MOST_FILES:,} files. Give a folder of wheels.")
    return sorted(found)
