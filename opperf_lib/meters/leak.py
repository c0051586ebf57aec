"""The bytes that stay allocated after each warmed-up call, native or Python."""

import ctypes
import gc
import itertools
import math
import os
import re
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Sequence

from opperf_lib import wording
from opperf_lib.meters.meter import Action, Clue, Level, LongRun, Meter, Sampling, Scale, Subject, Unreadable
from opperf_lib.system import host

_FLOOR = 200  # bytes a call
_NEGLIGIBLE = _FLOOR / 4
_FEW_OBJECTS = 0.5  # a call
_WINDOWS = 4
_READINGS = 32  # in a window
_LEAST_CALLS, _MOST_CALLS, _CALLS_FOR_POOLS = 4, 500, 32  # in a window
_MOST_BYTES_OF_A_WINDOW = 50_000_000
# What grows is followed for this long, or this many calls, in case it is a cache that levels off.
_PATIENT_SECONDS, _PATIENT_CALLS, _LEAST_FOLLOWED, _PATIENT_BYTES = 1.5, 3000, 100, 400_000_000
_STDERR = 2
_PROBE_BYTES = 50_000


class Leak(Meter):
    family = "leak"
    sampling = Sampling.LONG
    scale = Scale.GAIN
    is_usual, is_tracked = False, True
    explained_by = (Clue.LEFTOVERS, Clue.PRIMITIVES, Clue.FUNCTIONS_THAT_TOUCH_MEMORY)
    where_it_arises = "In the forward pass, or in a whole step."

    def read(self, subject: Subject, call: Action) -> float:
        heap = Heap()
        return round(max(_lasting_growth(run, heap) for run in subject.long_runs()))

    def floor(self, memory_floor: int) -> float:
        return _FLOOR

    def fault(self, value: float) -> str | None:
        return self.change(0, value) if value > _FLOOR else None

    def change(self, before: float, after: float) -> str:
        if after <= _FLOOR:
            return f"no longer leaks {self.amount(before)} a call"
        earlier = f" (it was {self.amount(before)} a call)" if before > _FLOOR else ""
        return f"leaks {self.amount(after)} a call, {wording.amount(after * 1e6, 'bytes')} in a million calls{earlier}"


def _lasting_growth(run: LongRun, heap: "Heap") -> float:
    """Whatever grew in the long run is followed further, for as long as there is growth and patience."""
    growth, objects = rise_in(run.levels())
    made, start = len(run.seconds), time.perf_counter()
    # A window as long as the run holds any chunk that it has met.
    calls = made if growth > _NEGLIGIBLE else max(min(made // 4, _CALLS_FOR_POOLS), _LEAST_CALLS)
    if growth <= _NEGLIGIBLE and (objects < _FEW_OBJECTS or not _may_keep_objects(run.call_again, calls)):
        return growth
    while True:
        calls = max(min(calls, _MOST_CALLS, int(_MOST_BYTES_OF_A_WINDOW / max(growth, 1))), _LEAST_CALLS)
        objects = _live_objects()
        growth = _growth(run.call_again, calls, heap.live_bytes)
        made += calls * _WINDOWS
        if _live_objects() - objects >= calls * 1.5:  # an object a call, over at least two windows
            # Python's pools grow a megabyte at a time, so what is free in them must be left out.
            few = min(calls, _CALLS_FOR_POOLS)
            growth = _growth(run.call_again, few, lambda: heap.live_bytes() - _free_in_pools())
        is_late = made >= _LEAST_FOLLOWED and time.perf_counter() - start > _PATIENT_SECONDS
        if growth <= _NEGLIGIBLE or is_late or made >= _PATIENT_CALLS or growth * made > _PATIENT_BYTES:
            return growth
        calls *= 2


def _may_keep_objects(call: Action, calls: int) -> bool:
    """More objects alone are mostly garbage that waits. A fall could hide a leak, so only a level count clears it."""
    call()  # the last result is held, so both counts include one
    before = _live_objects()
    for _ in range(calls):
        call()
    return abs(_live_objects() - before) >= calls * _FEW_OBJECTS


def _live_objects() -> int:
    gc.collect()  # garbage that merely waits would pass for a leak of objects, whose short windows miss a chunk
    sys._clear_type_cache()  # so would the names that ctypes makes in each call, of which this keeps thousands
    return sys.getallocatedblocks()


def rise_in(levels: Sequence[Level]) -> tuple[float, float]:
    """Bytes and objects a call, from the lowest level of a run's first quarter to the lowest of its last."""
    quarter = max(len(levels) // 4, 1)
    first, last = levels[:quarter], levels[-quarter:]
    calls = max(last[0].calls - first[0].calls, 1)
    grown = min(one.live_bytes for one in last) - min(one.live_bytes for one in first)
    return max(grown, 0) / calls, (min(one.objects for one in last) - min(one.objects for one in first)) / calls


def _growth(call: Action, calls: int, live_bytes: Callable[[], int]) -> float:
    """Bytes a call. A late free only raises a level, so each window counts by its lowest.

    A single jump, up or down, shows between only two of the windows, so the median rise counts.
    Where the first two are level, as nearly all are, the rest are spared.
    """
    lowest: list[float] = []
    for _ in range(_WINDOWS):
        gc.collect()
        level = math.inf
        for number in range(calls):
            call()
            if number % max(calls // _READINGS, 1) == 0:
                level = min(level, live_bytes())
        lowest.append(level)
        if len(lowest) == 2 and abs(level - lowest[0]) <= calls * _NEGLIGIBLE:
            break
    return max(0, statistics.median(later - earlier for earlier, later in itertools.pairwise(lowest))) / calls


def _free_in_pools() -> int:
    """Python keeps small objects in pools of its own, and only prints how full they are.

    tracemalloc would tell it too, but aborts where an operator calls Python from one of MXNet's threads.
    """
    stderr = os.dup(_STDERR)
    with tempfile.TemporaryFile() as printed:
        os.dup2(printed.fileno(), _STDERR)
        try:
            sys._debugmallocstats()
        finally:
            os.dup2(stderr, _STDERR)
            os.close(stderr)
        printed.seek(0)
        figures = re.findall(rb"(?:bytes/arena|bytes in allocated blocks) += +([\d,]+)", printed.read())
    if not figures:  # with PYTHONMALLOC=malloc there are no pools
        return 0
    total, used = (int(figure.replace(b",", b"")) for figure in figures)
    return total - used


class Heap:
    def __init__(self) -> None:
        self._libc = libc = ctypes.CDLL(None)
        if not hasattr(libc, "mallinfo"):
            raise Unreadable("leaks are read through glibc's malloc, and this system has another")
        libc.mallinfo.restype, libc.malloc.restype = host.MallocInfo, ctypes.c_void_p
        if not host.data_bytes():  # as under gVisor
            raise Unreadable("this kernel does not tell how much data a process has mapped")
        before = libc.mallinfo().in_use
        probe = ctypes.c_void_p(libc.malloc(_PROBE_BYTES))
        is_glibcs = libc.mallinfo().in_use != before
        libc.free(probe)
        if not is_glibcs:
            raise Unreadable("leaks are read through glibc's malloc, and another has been loaded in its place")

    def live_bytes(self) -> int:
        """All that is mapped for data, less what malloc holds free, so that a leak past malloc counts too."""
        return host.data_bytes() - int(self._libc.mallinfo().free)
