"""Keeps the threads of a timed call in the same places in every process.

Once a second thread has used OpenMP, as copying an input does, its helpers sleep between calls. Linux then
wakes each thread on a core that follows from the process's past, which can double a short call.
"""

import contextlib
import functools
import os
import re
import threading
import time
from collections.abc import Sequence
from pathlib import Path

import mxnet as mx

from opperf_lib.measure import timing
from opperf_lib.measure.workload import Pass
from opperf_lib.system import host, own_time

_THREADS = Path("/proc/self/task")
_SLEEPS = re.compile(r"^voluntary_ctxt_switches:\s+(\d+)", re.MULTILINE)
_COPIES = 16
_SECONDS_TO_SETTLE = 0.0005  # every thread runs for a moment after the process was stopped
_THREAD_CLOCK = 6  # the low bits of the number of a thread's CPU clock


def place(step: Pass, cores: Sequence[int]) -> bool:
    """The caller and the engine's worker, which take turns, get the first core, and their helpers the rest.

    Says whether it could. A call that starts threads is left free, since those would all inherit the one core.
    """
    callers = _callers()
    time.sleep(_SECONDS_TO_SETTLE)
    before = _cpu_of_threads()
    timing.time_calls(step)
    after = _cpu_of_threads()
    helpers = [thread for thread in after.keys() - callers if after[thread] != before.get(thread)]
    if before.keys() != after.keys() or len(helpers) % (len(cores) - 1):  # a team that has shrunk will grow again
        return False
    for thread in after:
        with contextlib.suppress(ProcessLookupError):
            os.sched_setaffinity(thread, cores[:1] if thread in callers else cores[1:])
    own_time.clock().placed = own_time.Placed(len(cores), frozenset(map(str, callers)))
    return True


def release(cores: Sequence[int]) -> None:
    host.pin(cores)
    own_time.clock().placed = None


@functools.cache
def _callers() -> frozenset[int]:
    """The engine's worker is the thread that wakes for each copy, which needs no helper."""
    source, target = mx.nd.empty((1,)), mx.nd.empty((1,))
    before = _sleeps_of_threads()
    for _ in range(_COPIES):
        source.copyto(target)
        time.sleep(_SECONDS_TO_SETTLE)
    mx.nd.waitall()
    woken = {thread for thread, count in _sleeps_of_threads().items() if count - before.get(thread, 0) > _COPIES / 2}
    return frozenset({threading.get_native_id(), *woken})


def _sleeps_of_threads() -> dict[int, int]:
    found = {}
    for thread in _THREADS.iterdir():
        with contextlib.suppress(OSError):  # it has ended
            found[int(thread.name)] = int(_SLEEPS.findall((thread / "status").read_text())[0])
    return found


def _cpu_of_threads() -> dict[int, int]:
    found = {}
    for thread in (int(one.name) for one in _THREADS.iterdir()):
        with contextlib.suppress(OSError):  # it has ended
            found[thread] = time.clock_gettime_ns(~thread << 3 | _THREAD_CLOCK)
    return found
