"""A wheel file as a build, and what it says of itself."""

import calendar
import functools
import hashlib
import re
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

from packaging import tags
from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import InvalidVersion, Version

from opperf_lib.builds import cache, environment
from opperf_lib.builds.build import Build
from opperf_lib.builds.wheel_limits import COMMIT_FILE, open_wheel, read_record
from opperf_lib.errors import BadInput

# Parts of a local version, such as 1.9.1+cu112.g1a2b3c4, that say what a wheel is and not when it came.
_FLAVOUR_PART = re.compile(r"cpu|gpu|(cu|cuda|rocm)\d*(mkl)?|(no)?(mkl|mkldnn|dnnl|onednn)|openblas|native|debug")
_COMMIT_PART = re.compile(r"g([0-9a-f]{7,40})|(?!\d+$)([0-9a-f]{7,40})")


@dataclass(frozen=True)
class Wheel:
    distribution: str
    version: str
    build_tag: str
    content: str  # a digest, which a copy shares and a rebuild does not
    built: int  # seconds since 1970
    commit: str | None

    @property
    def name(self) -> str:
        return f"{self.version}-{self.build_tag}" if self.build_tag else self.version

    @property
    def flavour(self) -> str:
        return "-".join([self.distribution, *filter(_FLAVOUR_PART.fullmatch, _local_parts(self.version))])

    @property
    def order(self) -> tuple[Version, int, str, int]:
        """Wheels sort as pip sorts them, except that a commit's hash says nothing of which came first."""
        local = ".".join(part for part in _local_parts(self.version) if not _COMMIT_PART.fullmatch(part))
        public = Version(self.version).public
        suffix = self.build_tag.lstrip("0123456789")
        number = int(self.build_tag.removesuffix(suffix) or -1)
        return Version(f"{public}+{local}" if local else public), number, suffix, self.built


def read_wheel(path: Path) -> Wheel:
    """Reads only the table of contents, so a folder of hundreds takes moments."""
    try:
        with open_wheel(path) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
            names = {member.filename for member in members}
            recorded = read_record(archive, COMMIT_FILE) if COMMIT_FILE in names else ""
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
    if fits.isdisjoint(_supported_tags()):
        raise BadInput(f"{path}: not made for this platform and Python {environment.PYTHON}.")
    listing = "\n".join(sorted(f"{member.filename} {member.file_size} {member.CRC}" for member in members))
    return Wheel(
        distribution=distribution,
        version=str(version),
        build_tag="".join(map(str, build_tag)),
        content=hashlib.sha256(listing.encode()).hexdigest()[:20],
        built=max(map(_written_at, members)),
        commit=_commit_in(recorded, str(version)),
    )


def is_installed(wheel: Wheel) -> bool:
    return cache.is_whole(cache.root() / "wheels" / wheel.content)


def installed_build(wheel: Wheel, path: Path, name: str) -> Build:
    """`path` is needed only if the wheel is not in the cache."""
    python = environment.measuring_python()

    def install(folder: Path) -> None:
        _check_whole(path, wheel)
        environment.install_alone(python, path.absolute(), folder, f"install {path}")

    return Build(name, python, cache.entry("wheels", wheel.content, install) / "mxnet", wheel.commit)


def wheel_build(wheel: Path) -> Build:
    return installed_build(read_wheel(wheel), wheel, str(wheel))


def _check_whole(path: Path, wheel: Wheel) -> None:
    """A copy that fills the file out of order has a table of contents before it has the rest."""
    if read_wheel(path) != wheel:
        raise BadInput(f"{path}: it was replaced during this run.")
    try:
        with zipfile.ZipFile(path) as archive:
            damaged = archive.testzip() is not None
    except (zlib.error, EOFError):
        damaged = True
    if damaged:
        raise BadInput(f"{path}: not a whole wheel. Download or build it again.")


@functools.cache
def _supported_tags() -> frozenset[tags.Tag]:
    major, minor = map(int, environment.PYTHON.split("."))
    interpreter = f"cp{major}{minor}"
    return frozenset(
        [*tags.cpython_tags((major, minor), [interpreter]), *tags.compatible_tags((major, minor), interpreter)]
    )


def _written_at(member: zipfile.ZipInfo) -> int:
    year, month, day, *time = member.date_time
    return calendar.timegm((year, min(max(month, 1), 12), day, *time))  # some tools leave the date blank


def _local_parts(version: str) -> list[str]:
    local = Version(version).local
    return local.split(".") if local else []


def _commit_in(recorded: str, version: str) -> str | None:
    """MXNet's packaging adds a line to its record at each build, so the last one counts."""
    if hashes := re.findall(r"^[0-9a-f]{7,64}\b", recorded, re.MULTILINE):
        return str(hashes[-1])
    matches = filter(None, map(_COMMIT_PART.fullmatch, _local_parts(version)))
    return next((match[1] or match[2] for match in matches), None)
