"""A wheel file as a build, and what it says of itself."""

import calendar
import functools
import hashlib
import re
import shutil
import zipfile
import zlib
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from packaging import tags
from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import InvalidVersion, Version

from opperf_lib.builds import cache, environment, library, wheel_order
from opperf_lib.builds.build import Build
from opperf_lib.builds.packages import declared, pythons
from opperf_lib.builds.packages.needs import FLAVOUR_PART
from opperf_lib.builds.wheel_limits import COMMIT_FILE, open_wheel, read_record
from opperf_lib.errors import BadInput

_SCHEME = re.compile(r"^[^/]+\.data/(purelib|platlib|data)/")  # such files are installed beside the rest
_AS_DATA = re.compile(r"[^/]+\.data/data/(mxnet/.*[^/])")
_METADATA = re.compile(r"[^/]+\.dist-info/METADATA")


@dataclass(frozen=True)
class Wheel:
    distribution: str
    version: str
    build_tag: str
    content: str  # a digest, which a copy shares and a rebuild does not
    built: int  # seconds since 1970
    commit: str | None
    pythons: str = ""  # those that pip would install it on, such as >=3.12

    @property
    def name(self) -> str:
        return f"{self.version}-{self.build_tag}" if self.build_tag else self.version

    @property
    def flavour(self) -> str:
        return "-".join([self.distribution, *filter(FLAVOUR_PART.fullmatch, wheel_order.local_parts(self.version))])

    @property
    def usable_pythons(self) -> tuple[str, ...]:
        return pythons.usable_in(self.pythons)

    @property
    def order(self) -> tuple[Version, int, str, int]:
        return self.order_among(())

    def order_among(self, places_of_hashes: Collection[wheel_order.Place]) -> tuple[Version, int, str, int]:
        """Wheels sort as pip sorts them, except that a commit's hash says nothing of which came first."""
        suffix = self.build_tag.lstrip("0123456789")
        number = int(self.build_tag.removesuffix(suffix) or -1)
        return wheel_order.without_hashes(self.version, places_of_hashes), number, suffix, self.built


def read_wheel(path: Path) -> Wheel:
    """Reads only the table of contents, so a folder of hundreds takes moments."""
    try:
        with open_wheel(path) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
            names = {_SCHEME.sub("", member.filename): member.filename for member in members}
            recorded = read_record(archive, names[COMMIT_FILE]) if COMMIT_FILE in names else ""
            about = next((read_record(archive, name) for name in names if _METADATA.fullmatch(name)), "")
    except (zipfile.BadZipFile, zlib.error, EOFError):
        raise BadInput(f"{path}: not a whole wheel. Download or build it again.") from None
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}.") from None
    if "mxnet/__init__.py" not in names:
        raise BadInput(f"{path}: this wheel does not hold the mxnet package.")
    try:
        distribution, version, build_tag, fits = parse_wheel_filename(path.name)
    except (InvalidWheelFilename, InvalidVersion):
        raise BadInput(f"{path}: not named as a wheel is. Give it back the name that it was built with.") from None
    if (tagged := _pythons_for(fits)) is None:
        raise BadInput(f"{path}: not made for this platform.")
    supported = ",".join(filter(None, [tagged, declared.in_metadata_text(about).python]))
    if not pythons.usable_in(supported):
        raise BadInput(f"{path}: made for Python {supported}, and {pythons.TOO_OLD}.")
    listing = "\n".join(sorted(f"{member.filename} {member.file_size} {member.CRC}" for member in members))
    return Wheel(
        distribution=distribution,
        version=str(version),
        build_tag="".join(map(str, build_tag)),
        content=hashlib.sha256(listing.encode()).hexdigest()[:20],
        built=max(map(_written_at, members)),
        commit=_commit_in(recorded, str(version)),
        pythons=supported,
    )


def is_installed(wheel: Wheel) -> bool:
    folder = cache.root() / "wheels" / wheel.content
    return cache.is_whole(folder) and not _has_lost_its_library(folder)


def installed_build(wheel: Wheel, path: Path, name: str) -> Build:
    """`path` is needed only if the wheel is not in the cache."""
    python = environment.measuring_python()

    def install(folder: Path) -> None:
        _check_whole(path, wheel)
        as_for_its_python = environment.as_for(wheel.usable_pythons[0])
        environment.install_alone(python, path.absolute(), folder, f"install {path}", *as_for_its_python)
        _extract_data(path, folder)

    if _has_lost_its_library(folder := cache.root() / "wheels" / wheel.content):
        (folder / cache.MANIFEST).unlink(missing_ok=True)
    package = cache.entry("wheels", wheel.content, install) / "mxnet"
    needs = replace(declared.beside(package), python=wheel.pythons, python_is_binding=True)
    return Build(name, python, package, wheel.commit, needs=needs)


def wheel_build(wheel: Path) -> Build:
    return installed_build(read_wheel(wheel), wheel, str(wheel))


def _extract_data(path: Path, folder: Path) -> None:
    """MXNet's own setup.py lists its library as data, which `pip --target` drops."""
    with open_wheel(path) as archive:
        for found in filter(None, map(_AS_DATA.fullmatch, archive.namelist())):
            if ".." not in (target := folder / found[1]).relative_to(folder).parts:
                target.parent.mkdir(parents=True, exist_ok=True)
                with archive.open(found[0]) as member, target.open("wb") as file:
                    shutil.copyfileobj(member, file)


def _has_lost_its_library(folder: Path) -> bool:
    """Earlier versions left such entries in the cache."""
    if (folder / "mxnet" / library.NAME).exists():
        return False
    return any(f"../mxnet/{library.NAME},".encode() in file.read_bytes() for file in folder.glob("*.dist-info/RECORD"))


def _check_whole(path: Path, wheel: Wheel) -> None:
    """A copy that fills the file out of order has a table of contents before it has the rest."""
    if read_wheel(path).content != wheel.content:
        raise BadInput(f"{path}: it was replaced during this run.")
    try:
        with zipfile.ZipFile(path) as archive:
            damaged = archive.testzip() is not None
    except (zlib.error, EOFError):
        damaged = True
    if damaged:
        raise BadInput(f"{path}: not a whole wheel. Download or build it again.")


@functools.cache
def _pythons_for(fits: frozenset[tags.Tag]) -> str | None:
    """The Pythons that take a wheel with these tags on this platform, as a specifier. None if there is none."""
    platforms = {tag.platform for tag in fits} & {"any", *tags.platform_tags()}

    def takes_it(version: str) -> bool:
        numbers, interpreter = tuple(map(int, version.split("."))), f"cp{version.replace('.', '')}"
        own = tags.cpython_tags(numbers, [interpreter, f"{interpreter}m"], platforms)
        return not fits.isdisjoint([*own, *tags.compatible_tags(numbers, interpreter, platforms)])

    if not (found := list(filter(takes_it, pythons.KNOWN)) if platforms else []):
        return None
    least = [] if found[0] == pythons.KNOWN[0] else [f">={found[0]}"]
    beyond = pythons.KNOWN[pythons.KNOWN.index(found[-1]) + 1 :]
    return ",".join([*least, *(f"<{version}" for version in beyond[:1])])


def _written_at(member: zipfile.ZipInfo) -> int:
    year, month, day, *time = member.date_time
    return calendar.timegm((year, min(max(month, 1), 12), day, *time))  # some tools leave the date blank


def _commit_in(recorded: str, version: str) -> str | None:
    """MXNet's packaging adds a line to its record at each build, so the last one counts."""
    if hashes := re.findall(r"^[0-9a-f]{7,64}\b", recorded, re.MULTILINE):
        return str(hashes[-1])
    return wheel_order.commit_in(version)
