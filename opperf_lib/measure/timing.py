"""The one timing loop, and the warm-up that comes before it."""

import gc
import resource
import statistics
import time

from opperf_lib.measure.workload import Pass

_HARMLESS_FAULTS = 8  # pages; Python's own small objects cause a few now and then
_QUIET_CALLS = 2
_SLOW_CALL = 0.005  # seconds; one quiet call this long is proof enough
_MOST_WARM_CALLS = 30
_MOST_WARM_SECONDS = 0.5


def time_calls(step: Pass, *, seconds: float = 0.0, least: int = 1) -> list[float]:
    """The time of each call, for at least `least` calls and until `seconds` have passed."""
    prepare, run, clock = step.prepare, step.run, time.perf_counter
    times: list[float] = []
    collecting = gc.isenabled()
    gc.disable()
    try:
        end = clock()
        deadline = end + seconds
        while end < deadline or len(times) < least:
            prepare()
            start = clock()
            run()
            end = clock()
            times.append(end - start)
    finally:
        if collecting:
            gc.enable()
    return times


def time_block(step: Pass, seconds: float, *, drop_first: bool) -> float:
    [first] = time_calls(step)
    return statistics.median(time_calls(step, seconds=seconds - first)) if drop_first else first


def warm_up(step: Pass) -> float:
    """Calls until the page faults stop. Returns the seconds of the last call, with its untimed step."""
    deadline = time.perf_counter() + _MOST_WARM_SECONDS
    quiet = 0
    for _ in range(_MOST_WARM_CALLS):
        before = _page_faults()
        start = time.perf_counter()
        time_calls(step)
        seconds = time.perf_counter() - start
        quiet = quiet + 1 if _page_faults() - before <= _HARMLESS_FAULTS else 0
        if quiet >= (1 if seconds > _SLOW_CALL else _QUIET_CALLS) or time.perf_counter() > deadline:
            break
    return seconds


def _page_faults() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt
