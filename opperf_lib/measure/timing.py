"""The one timing loop, and the warm-up that comes before it. A `log` is given the samples of the calls."""

import gc
import itertools
import resource
import statistics
import time

from opperf_lib.measure.workload import Pass
from opperf_lib.system import own_time
from opperf_lib.system.own_time import Sample

_HARMLESS_FAULTS = 8  # pages; Python's own small objects cause a few now and then
_QUIET_CALLS = 2
_SLOW_CALL = 0.005  # seconds; one quiet call this long is proof enough
_MOST_WARM_CALLS = 30
_MOST_WARM_SECONDS = 0.5
_FITS_A_SLICE, _MOST_TRIES = 0.002, 8  # a call so short soon runs between two interruptions


def time_calls(step: Pass, *, seconds: float = 0.0, least: int = 1, log: list[Sample] | None = None) -> list[float]:
    """The time of each call, less that of other processes, for at least `least` calls and until `seconds` are up."""
    prepare, run, timed = step.prepare, step.run, own_time.clock().time
    samples: list[Sample] = []
    collecting = gc.isenabled()
    gc.disable()
    try:
        deadline = time.perf_counter() + seconds
        while len(samples) < least or time.perf_counter() < deadline:
            prepare()
            samples.append(timed(run))
    finally:
        if collecting:
            gc.enable()
    if log is not None:
        log += samples
    return [sample.seconds for sample in samples]


def time_block(step: Pass, seconds: float, *, drop_first: bool, log: list[Sample] | None = None) -> float:
    made: list[Sample] = []
    [first] = time_calls(step, log=made)
    if drop_first:
        time_calls(step, seconds=seconds - first, log=made)
        while not _with_warm_caches(made) and made[-1].seconds < _FITS_A_SLICE and len(made) < _MOST_TRIES:
            time_calls(step, log=made)
    if log is not None:
        log += made
    return statistics.median(sample.seconds for sample in _with_warm_caches(made) or made[1:] or made)


def _with_warm_caches(made: list[Sample]) -> list[Sample]:
    """Another process leaves the caches cold, for the call that it interrupts and for the next."""
    return [sample for earlier, sample in itertools.pairwise(made) if not (earlier.taken_off or sample.taken_off)]


def warm_up(step: Pass, log: list[Sample] | None = None) -> float:
    """Calls until the page faults stop. Returns the seconds of the last call, with its untimed step."""
    deadline = time.perf_counter() + _MOST_WARM_SECONDS
    quiet = 0
    own_time.clock().forget()
    for _ in range(_MOST_WARM_CALLS):
        made: list[Sample] = []
        before = _page_faults()
        start = time.perf_counter()
        time_calls(step, log=made)
        seconds = time.perf_counter() - start - made[0].taken_off
        quiet = quiet + 1 if _page_faults() - before <= _HARMLESS_FAULTS else 0
        if quiet and log is not None:  # a call that faults is slow for a known reason, which passes
            log += made
        if quiet >= (1 if seconds > _SLOW_CALL else _QUIET_CALLS) or time.perf_counter() > deadline:
            break
    return seconds


def _page_faults() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt
