"""Claims the cores that a run measures on. A lane is the cores of one measurement."""

import contextlib
import logging
import math
import os
import re
import time
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from opperf_lib.builds import cache
from opperf_lib.errors import BadInput, CannotMeasure
from opperf_lib.records import Conditions, Cores
from opperf_lib.system import host, topology
from opperf_lib.wording import counted

_WATCH_SECONDS = 0.05
_IDLE_ENOUGH = 0.5
_MOST_ON_A_CORE = 4  # threads, of processes that run at once
_CACHE_OF_A_PAIR = 8 * 2**20  # the arrays of a usual large case
_MEMORY_OF_A_PAIR = 2 * 2**30
_FEW_JOBS, _MOST_JOBS = 2, 8  # any cache bears the first; more than the second would crowd the memory bus

log = logging.getLogger(__name__)


def parse_threads(given: int | str, noun: str = "threads") -> int:
    """`all` is one for each physical core that this process may use, within its CPU quota."""
    word = str(given).strip().lower()
    if word == "all":
        physical = {topology.siblings(core) for core in os.sched_getaffinity(0)}
        return max(1, int(min(len(physical), host.cpu_quota())))
    if not re.fullmatch(r"[1-9][0-9]{0,5}", word):
        raise BadInput(f'no number of {noun} "{given}": give a whole number above 0, or all.')
    return int(word)


def usual_jobs(cores: Collection[int], root: Path = Path("/")) -> int:
    """How many pairs the caches and the memory can bear at once. `choose_lanes` sees to the cores."""
    fast = set(cores) - topology.slow_cores(cores, root)
    by_caches = sum(max(one.size // _CACHE_OF_A_PAIR, 1) for one in topology.last_caches(fast, root))
    by_memory = host.available_memory(root) // _MEMORY_OF_A_PAIR
    return max(min(max(by_caches, _FEW_JOBS), by_memory, _MOST_JOBS), 1)


def claim_for_pairs(conditions: Conditions, jobs: int | None) -> contextlib.AbstractContextManager[list[Cores]]:
    """A number of `jobs` that the user has given holds on busy cores too."""
    return claim_lanes(conditions, jobs or usual_jobs(os.sched_getaffinity(0)), only_idle=jobs is None)


@contextlib.contextmanager
def claim_lanes(conditions: Conditions, most: int = 1, *, only_idle: bool = True) -> Iterator[list[Cores]]:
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
        siblings, slow = {core: topology.siblings(core) for core in allowed}, topology.slow_cores(allowed)
        lanes = choose_lanes(siblings, idle, width, int(min(most, quota / width)), slow, only_idle=only_idle)
        if len(lanes) < most and not only_idle:
            log.warning("This machine has cores for %s at a time, not %d.", counted(len(lanes), "pair"), most)
        yield lanes


def choose_lanes(
    siblings: Mapping[int, frozenset[int]],
    idle: Mapping[int, float],
    threads: int,
    most: int,
    slow: Collection[int] = (),
    *,
    only_idle: bool = True,
) -> list[Cores]:
    """The idlest physical cores first. A further lane needs whole ones, since siblings slow each other.

    `siblings` has the cores that may be used, and `idle` the share of the time for which each core was idle.
    `slow` ones only fill a lane that needs more than the rest, or a history would jump between two kinds of core.
    """
    idleness = {core: min(idle.get(one, 0) for one in group) for core, group in siblings.items()}
    ranked = sorted(siblings, key=lambda core: (core not in slow, idleness[core], idle.get(core, 0), core))[::-1]
    one_each: dict[frozenset[int], int] = {}
    for core in ranked:
        one_each.setdefault(siblings[core], core)
    apart = list(one_each.values())
    ordered = apart + [core for core in ranked if core not in apart]
    free = [core for core in apart if core not in slow and (idleness[core] >= _IDLE_ENOUGH or not only_idle)]
    count = max(1, min(most, len(free) // threads))
    return [tuple(ordered[lane * threads : (lane + 1) * threads]) for lane in range(count)]


def claim_lane_and_spare(conditions: Conditions) -> contextlib.AbstractContextManager[list[Cores]]:
    """Samples that are not paired get a spare lane. The probe for the fast state watches only one CPU thread."""
    return claim_lanes(conditions, 2 if conditions.can_fork else 1)


def _idle_ticks() -> dict[int, int]:
    rows = re.findall(r"^cpu(\d+) \d+ \d+ \d+ (\d+)", Path("/proc/stat").read_text(), re.MULTILINE)
    return {int(core): int(ticks) for core, ticks in rows}
