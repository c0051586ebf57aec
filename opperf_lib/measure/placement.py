"""Checks that the MXNet imported is the one asked for, and settles a process in to measure."""

import functools
import os
import zlib
from collections import deque
from pathlib import Path

import mxnet as mx

from opperf_lib.measure import memory, registry
from opperf_lib.records import Conditions
from opperf_lib.system import host

# The cores to measure on, then any idle ones that may stand in for them.
_LANES = deque([int(core) for core in lane.split()] for lane in os.environ.get("OPPERF_CORES", "").split(","))


def check_imported_build() -> None:
    """MXNet takes its library from the first of several places, so a stray one can win."""
    expected = os.environ.get("OPPERF_PACKAGE")
    if not expected:
        return
    package, imported = Path(expected).resolve(), Path(mx.__file__).resolve().parent
    if imported != package:
        raise ImportError(f"MXNet was imported from {imported}, not from {package}")
    own_library = package / "libmxnet.so"
    if own_library.exists() and registry.library_path() != own_library.resolve():
        raise ImportError(f"MXNet loaded {registry.library_path()}, not {own_library}")


def fingerprint() -> str:
    """Changes with any of the package's code, wherever the package lies."""
    package, checksum = Path(mx.__file__).parent, 0
    libraries = {path.name: path for path in (*package.rglob("*.so*"), registry.library_path())}
    for file in (*sorted(package.rglob("*.py")), *(libraries[name] for name in sorted(libraries))):
        with file.open("rb") as stream:
            while block := stream.read(2**20):
                checksum = zlib.crc32(block, checksum)
    return f"{checksum:08x}"


@functools.cache
def settle(conditions: Conditions) -> None:
    if conditions.device == "cpu":  # CUDA reserves far more address space than it uses
        memory.limit_to_available()
        memory.volunteer_for_the_oom_killer()
        host.pin(_LANES[0])


def cores() -> list[int]:
    return _LANES[0]


def change_lane() -> None:
    if len(_LANES) > 1:
        _LANES.rotate()
        host.pin(_LANES[0])
