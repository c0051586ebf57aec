"""The wheels of a folder that cannot be revisions, and whether one of them was meant to be the newest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.utils import parse_wheel_filename

from opperf_lib.builds.histories.base import PassedOver
from opperf_lib.builds.wheels import Wheel


def passed_over(found: Mapping[Path, Wheel], faults: Mapping[Path, str], tracked: Sequence[Wheel]) -> list[PassedOver]:
    """`found` are the folder's whole wheels of any flavour, and `tracked` the history's, oldest first."""
    flavour = tracked[-1].flavour
    folder = _Folder({path: wheel for path, wheel in found.items() if wheel.flavour == flavour}, tracked)
    named = {path: wheel for path in faults if (wheel := _as_named(path))}
    others = {path: wheel for path, wheel in (named | dict(found)).items() if wheel.flavour != flavour}
    # A flavour that has been built beside the tracked one is a stream of its own, and may be ahead of it.
    beside = {wheel.flavour for path, wheel in others.items() if not folder.is_replaced_by(path, wheel)}
    listed = []
    for path, fault in faults.items():
        if not path.name.lower().startswith(("mxnet", tracked[-1].distribution.replace("-", "_"))):
            is_newest = False
        elif path in others:
            is_newest = others[path].flavour not in beside
        else:
            is_newest = folder.would_end_with(path, named.get(path))
        listed.append(PassedOver(path.name, fault.removeprefix(f"{path}: "), is_newest))
    for path in sorted(others.keys() - faults.keys()):
        other = others[path].flavour
        listed.append(PassedOver(path.name, f"{of_another_flavour(other)}.", other not in beside))
    return sorted(listed, key=lambda one: not one.is_newest)


def of_another_flavour(flavour: str) -> str:
    return f"the flavour {flavour} needs a workspace of its own (init --flavour)"


@dataclass(frozen=True)
class _Folder:
    files: Mapping[Path, Wheel]  # of the tracked flavour
    tracked: Sequence[Wheel]

    def is_replaced_by(self, path: Path, wheel: Wheel) -> bool:
        """Whether a wheel of another flavour is the newest, and its version has none of the tracked flavour."""
        plain = _without_flavour(wheel)
        has_a_twin = any(_without_flavour(one).name == plain.name for one in self.tracked)
        return not has_a_twin and self._is_last(path, plain)

    def would_end_with(self, path: Path, wheel: Wheel | None) -> bool:
        """Whether an unusable file is the newest. One for another platform, beside a usable twin, is not."""
        if wheel is None:
            return self._came_last(path, list(self.files))
        has_a_twin = any(one.name == wheel.name and file.name != path.name for file, one in self.files.items())
        return not has_a_twin and self._is_last(path, _without_flavour(wheel))

    def _is_last(self, path: Path, plain: Wheel) -> bool:
        place, last = _place(plain), _place(self.tracked[-1])
        if place != last:
            return place > last
        return self._came_last(path, [file for file, one in self.files.items() if _place(one) == last])

    @staticmethod
    def _came_last(path: Path, files: Sequence[Path]) -> bool:
        return all(file.lstat().st_mtime <= path.lstat().st_mtime for file in files)


def _as_named(path: Path) -> Wheel | None:
    """What a file's name alone says."""
    try:
        distribution, version, build_tag, _ = parse_wheel_filename(path.name)
    except ValueError:
        return None
    return Wheel(distribution, str(version), "".join(map(str, build_tag)), content="", built=0, commit=None)


def _without_flavour(wheel: Wheel) -> Wheel:
    public, _, local = wheel.version.partition("+")
    rest = ".".join(part for part in local.split(".") if part not in wheel.flavour.split("-"))
    return replace(wheel, version=f"{public}+{rest}" if rest else public)


def _place(wheel: Wheel) -> tuple[object, ...]:
    """A wheel's place among the others, as far as its name gives one."""
    return replace(_without_flavour(wheel), built=0).order
