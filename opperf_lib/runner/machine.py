"""Names the machine by its hardware, and claims the cores that a run measures on."""

import contextlib
import functools
import math
import os
import platform
import re
import shutil
import subprocess
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from opperf_lib.builds import cache
from opperf_lib.errors import BadInput, CannotMeasure
from opperf_lib.records import Conditions, Cores, Machine
from opperf_lib.system import host

_MODEL_FIELDS = ("vendor_id", "cpu family", "model", "model name", "CPU implementer", "CPU part")
_VECTOR_FLAGS = re.compile(r"avx\w*|amx\w*|fma|f16c|sve\w*|asimd\w*")
_WATCH_SECONDS = 0.1
_IDLE_ENOUGH = 0.5
_MOST_ON_A_CORE = 4  # threads, of processes that run at once


@functools.cache
def this_machine() -> Machine:
    memory = host.proc_bytes("/proc/meminfo", "MemTotal")
    return describe(Path("/proc/cpuinfo").read_text(), platform.machine(), os.cpu_count() or 1, memory, _gpus())


def describe(cpuinfo: str, arch: str, cores: int, memory: int, gpus: tuple[str, ...]) -> Machine:
    """Equal hardware gets one name, whatever its hostname, kernel or last few MB of memory."""
    fields = {key.strip(): value.strip() for key, _, value in (line.partition(":") for line in cpuinfo.splitlines())}
    cpu = fields.get("model name", arch)
    flags = sorted(filter(_VECTOR_FLAGS.fullmatch, (fields.get("flags") or fields.get("Features", "")).split()))
    memory_gb = min(
        (2**power * step for power in range(14) for step in (1, 3)), key=lambda size: abs(size - memory / 2**30)
    )
    # Clouds give one model name to several generations, so the numbers and vector units count too.
    mark = cache.digest([fields.get(name) for name in _MODEL_FIELDS], flags, arch, cores, memory_gb, gpus)
    words = re.sub(r"\((r|tm)\)|\d+-core|processor|cpu|@.*", " ", cpu.lower())
    name = "-".join([*re.findall(r"[a-z0-9]+", words)[:4], f"{cores}c", mark[:6]])
    return Machine(name, cpu, arch, cores, memory_gb, gpus)


def _gpus() -> tuple[str, ...]:
    if not shutil.which("nvidia-smi"):
        return ()
    listing = subprocess.run(
        ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"], capture_output=True, text=True, check=False
    )
    return tuple(listing.stdout.strip().splitlines()) if listing.returncode == 0 else ()


def parse_threads(given: int | str, noun: str = "threads") -> int:
    """`all` is one for each physical core that this process may use, within its CPU quota."""
    word = str(given).strip().lower()
    if word == "all":
        physical = {host.siblings(core) for core in os.sched_getaffinity(0)}
        return max(1, int(min(len(physical), host.cpu_quota())))
    if not re.fullmatch(r"[1-9][0-9]{0,5}", word):
        raise BadInput(f'no number of {noun} "{given}": give a whole number above 0, or all.')
    return int(word)


@contextlib.contextmanager
def claim_lanes(conditions: Conditions, most: int = 1) -> Iterator[list[Cores]]:
    """The cores of each measurement that may run at the same time, once no other run is measuring."""
    allowed, quota = os.sched_getaffinity(0), host.cpu_quota()
    offered = len(allowed) if quota >= len(allowed) else math.ceil(quota)
    if conditions.threads > offered:
        why = "" if offered == len(allowed) else " within its CPU quota"
        raise CannotMeasure(f"{conditions.threads} threads need as many cores, and this machine offers {offered}{why}.")
    if conditions.processes > 1 and (offered == 1 or conditions.cores > offered * _MOST_ON_A_CORE):
        limit = f"two cores, and one for every {_MOST_ON_A_CORE} of their threads"
        raise CannotMeasure(f"{conditions.processes} processes need {limit}. This machine offers {offered}.")
    width = min(conditions.cores, offered)
    with cache.hold_machine():
        before = _idle_ticks()
        time.sleep(_WATCH_SECONDS)
        ticks = _WATCH_SECONDS * os.sysconf("SC_CLK_TCK")
        idle = {core: (count - before.get(core, 0)) / ticks for core, count in _idle_ticks().items()}
        most = int(min(most, quota / width))
        yield choose_lanes({core: host.siblings(core) for core in allowed}, idle, width, most)


def choose_lanes(
    siblings: Mapping[int, frozenset[int]], idle: Mapping[int, float], threads: int, most: int
) -> list[Cores]:
    """The idlest physical cores first. A further lane needs whole idle ones, since siblings slow each other.

    `siblings` has the cores that may be used, and `idle` the share of the time for which each core was idle.
    """
    idleness = {core: min(idle.get(one, 0) for one in group) for core, group in siblings.items()}
    ranked = sorted(siblings, key=lambda core: (idleness[core], idle.get(core, 0), core), reverse=True)
    one_each: dict[frozenset[int], int] = {}
    for core in ranked:
        one_each.setdefault(siblings[core], core)
    apart = list(one_each.values())
    ordered = apart + [core for core in ranked if core not in apart]
    count = max(1, min(most, sum(idleness[core] >= _IDLE_ENOUGH for core in apart) // threads))
    return [tuple(ordered[lane * threads : (lane + 1) * threads]) for lane in range(count)]


def claim_lane_and_spare(conditions: Conditions) -> contextlib.AbstractContextManager[list[Cores]]:
    """Samples that are not paired get a spare lane. The probe for the fast state watches only one CPU thread."""
    return claim_lanes(conditions, 2 if conditions.can_fork else 1)


def _idle_ticks() -> dict[int, int]:
    rows = re.findall(r"^cpu(\d+) \d+ \d+ \d+ (\d+)", Path("/proc/stat").read_text(), re.MULTILINE)
    return {int(core): int(ticks) for core, ticks in rows}
