"""What Linux says of each core: its siblings, its kind and its last cache."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

_ROOT = Path("/")
_CORES = "sys/devices/system/cpu"
_EFFICIENCY_CORES = "sys/devices/cpu_atom/cpus"  # of Intel's hybrid processors
_SPEEDS = ("cpu_capacity", "cpufreq/cpuinfo_max_freq")
_OF_ONE_KIND = 0.85  # a processor's favoured cores are a few percent faster than the rest of their kind


@dataclass(frozen=True)
class Cache:
    size: int  # bytes
    cores: frozenset[int]


def siblings(core: int, root: Path = _ROOT) -> frozenset[int]:
    """The logical cores that share this one's physical core, itself among them."""
    return _listed(root / _CORES / f"cpu{core}/topology/thread_siblings_list") | {core}


def slow_cores(cores: Collection[int], root: Path = _ROOT) -> frozenset[int]:
    """Those of `cores` that are of a slower kind than the fastest among them."""
    if (efficient := _listed(root / _EFFICIENCY_CORES).intersection(cores)) and len(efficient) < len(cores):
        return efficient
    for name in _SPEEDS:
        speeds = {core: _number(root / _CORES / f"cpu{core}" / name) for core in cores}
        if slow := frozenset(core for core, speed in speeds.items() if 0 < speed < _OF_ONE_KIND * max(speeds.values())):
            return slow
    return frozenset()


def last_caches(cores: Iterable[int], root: Path = _ROOT) -> set[Cache]:
    """The largest cache of each core. Some virtual machines describe none."""
    found = set()
    for core in cores:
        folders = (root / _CORES / f"cpu{core}/cache").glob("index*")
        own = [Cache(_number(one / "size") * 1024, _listed(one / "shared_cpu_list")) for one in folders]
        if own:
            found.add(max(own, key=lambda cache: cache.size))
    return found


def _text(file: Path) -> str:
    try:
        return file.read_text()
    except OSError:
        return ""


def _number(file: Path) -> int:
    return int(_text(file).strip().removesuffix("K") or 0)


def _listed(file: Path) -> frozenset[int]:
    spans = re.findall(r"(\d+)(?:-(\d+))?", _text(file))
    return frozenset(one for first, last in spans for one in range(int(first), int(last or first) + 1))
