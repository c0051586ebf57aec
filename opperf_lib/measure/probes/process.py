"""What Linux says of this process around a call, and what tools outside it need to follow one."""

import contextlib
import ctypes
import os
import resource
import statistics
import time
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from opperf_lib.measure import registry
from opperf_lib.measure.probes.calling import Caller, profiled_call
from opperf_lib.protocol.probes import MARKER, Region, Span, Usage
from opperf_lib.system import own_time

_PR_SET_PTRACER = 0x59616D61
_MOST_CALLS = 2000


def let_driver_attach() -> None:
    """Under Yama, as on Ubuntu, only an ancestor may read a process unless that names another. py-spy is a sibling."""
    leader = os.getsid(0)  # the worker's keeper, whose parent is the driver
    driver = Path(f"/proc/{leader}/stat").read_text().rpartition(")")[2].split()[1]
    ctypes.CDLL(None).prctl(_PR_SET_PTRACER, ctypes.c_ulong(int(driver)), 0, 0, 0)


def regions() -> tuple[Region, ...]:
    """A packed library unpacks itself into anonymous memory, so MXNet's code is found by an address in it."""
    from mxnet.base import _LIB

    in_mxnet = ctypes.cast(_LIB.MXGetVersion, ctypes.c_void_p).value or 0
    found = []
    for line in Path("/proc/self/maps").read_text(errors="replace").splitlines():
        span, *fields = line.split(maxsplit=5)
        start, end = (int(address, 16) for address in span.split("-"))
        file = fields[-1] if fields[-1].startswith("/") else ""
        found.append(Region(start, end, file or (str(registry.library_path()) if start <= in_mxnet < end else "")))
    return tuple(found)


def call_marked(caller: Caller, times: int, *, only_prepare: bool) -> None:
    mark = getattr(os, MARKER)  # callgrind would miss a call through ctypes
    for _ in caller.turns(seconds=float("inf"), most=times):
        mark()
        if not only_prepare:
            caller.run()
        mark()


def usage(caller: Caller, seconds: float) -> Usage:
    calls = [watched_call(caller)[1] for _ in caller.turns(seconds, _MOST_CALLS)]
    # Linux splits CPU time between user and system at its clock's ticks, so only the mean of that is right.
    middle = statistics.fmean if caller.goes_on else statistics.median
    typical = {name: middle([getattr(call, name) for call in calls]) for name in vars(calls[0])}
    system_share = sum(call.in_system for call in calls) / max(sum(call.cpu for call in calls), 1e-9)
    # Other processes only ever take cores away, so the calls that had most of them count.
    busy_cores = sorted(call.busy_cores for call in calls)[-1 - len(calls) // 8]
    return Usage(**typical | {"in_system": min(system_share, 1) * typical["cpu"], "busy_cores": busy_cores})


def watched_call(caller: Caller) -> tuple[Span, Usage]:
    """The span is on the clock of MXNet's profiler. Children count, since a benchmark may do its work in one."""
    queued, below = _seconds_queued(), own_time.cpu_of_descendants()  # first, since reading these takes CPU time too
    of_children, own, in_caller = _totals(resource.RUSAGE_CHILDREN), _totals(resource.RUSAGE_SELF), time.thread_time()
    start, end = profiled_call(caller.run, time.time)
    in_caller = time.thread_time() - in_caller
    own = _totals(resource.RUSAGE_SELF) - own
    of_children = _totals(resource.RUSAGE_CHILDREN) - of_children
    of_children[0] = max(own_time.cpu_of_descendants() - below, 0)  # those that still run count too
    cpu, system, faults, switches = (own + of_children).tolist()
    wall, queued = max(end - start, 1e-6), _seconds_queued() - queued
    busy_cores = min(cpu / wall, len(os.sched_getaffinity(0)))  # the CPU's clock runs a little longer than the call
    return (start, end), Usage(
        wall, cpu, system, queued, faults, switches, float(of_children[0]), in_caller, busy_cores
    )


def _totals(who: int) -> NDArray[np.float64]:
    """CPU time, the system's part of it, page faults and context switches."""
    used = resource.getrusage(who)
    faults, switches = used.ru_minflt + used.ru_majflt, used.ru_nvcsw + used.ru_nivcsw
    return np.array([used.ru_utime + used.ru_stime, used.ru_stime, faults, switches])


def _seconds_queued() -> float:
    nanoseconds = 0
    for thread in Path("/proc/self/task").iterdir():
        with contextlib.suppress(OSError):  # it has ended, or the kernel keeps no such count
            nanoseconds += int((thread / "schedstat").read_text().split()[1])
    return nanoseconds / 1e9
