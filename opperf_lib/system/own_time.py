"""Tells a process's own time from the time in which other processes had its core.

CPU time alone would miss a sleep or a lock. So what is taken off a call's wall time is only the
time for which Linux says that a thread was ready to run, and none of the process's own was running.
"""

import contextlib
import functools
import os
import resource
import time
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from opperf_lib.system import process_tree

_NOTICEABLE = 0.00015  # seconds; a busy neighbour keeps a core for longer, and waking a thread takes less
_STALE = 0.001  # seconds; reading the counters before every short call would slow it down
_MOMENT = 1e-5  # seconds
_REMEMBERED_CALLS = 8
_CPU_CLOCK = 2  # the low bits of the number of a process's clock, as `clock_getcpuclockid` makes it


class Sample(NamedTuple):
    seconds: float
    cpu: float  # of this process's threads
    taken_off: float = 0.0  # the time of other processes, which `seconds` leaves out
    left_in: float = 0.0  # on several cores it cannot be told how far that time delayed the call


class ThreadTime(NamedTuple):
    ran: float
    queued: float


class Placed(NamedTuple):
    """Where threads have cores of their own, the caller's affinity no longer tells how many the process has."""

    cores: int
    together: frozenset[str]  # the threads that share one, and so queue behind each other


class OwnClock:
    """Where the system keeps no count of queueing, a sample is its wall time."""

    def __init__(self) -> None:
        self.placed: Placed | None = None
        self._files: dict[str, int] = {}
        self._sleeps: deque[float] = deque(maxlen=_REMEMBERED_CALLS)
        self._watch_threads()
        self._mark()

    def time(self, call: Callable[[], object]) -> Sample:
        if time.perf_counter() - self._marked_at > _STALE:
            self._mark()
        cpu, start = time.process_time(), time.perf_counter()
        call()
        wall, cpu = time.perf_counter() - start, time.process_time() - cpu
        if wall < _NOTICEABLE or (cores := self._cores()) * wall - cpu < _NOTICEABLE:
            return Sample(wall, cpu)
        before, in_children = self._threads, self._in_children
        self._mark()
        spent = self._spent_since(before)
        own = cpu + max(self._in_children - in_children, 0)
        if not (lost := time_lost(wall, own, spent, cores)):
            return Sample(wall, cpu)
        known = self._descendants
        self._watch_threads()
        if set(self._descendants) - set(known):  # the stranger may have been one of those
            self._mark()
            return Sample(wall, cpu)
        if cores > 1:
            return Sample(wall, cpu, left_in=lost)
        time.sleep(_MOMENT)  # a wait counts when it ends, so a sibling that is still queued must run now
        self._mark()
        seconds = min(own + self._asleep(wall - own - lost, own), wall)
        return Sample(seconds, cpu, taken_off=wall - seconds)

    def forget(self) -> None:
        """The calls that follow are of another kind."""
        self._sleeps.clear()

    def _cores(self) -> int:
        return self.placed.cores if self.placed else len(os.sched_getaffinity(0))

    def _spent_since(self, before: Mapping[str, ThreadTime]) -> list[ThreadTime]:
        spent = {
            name: ThreadTime(now.ran - before[name].ran, now.queued - before[name].queued)
            for name, now in self._threads.items()
            if name in before
        }
        together = self.placed.together & spent.keys() if self.placed else set()
        on_their_core = sum(spent[name].ran for name in together)
        return [
            ThreadTime(one.ran, max(one.queued - (on_their_core - one.ran), 0)) if name in together else one
            for name, one in spent.items()
        ]

    def _asleep(self, seen: float, cpu: float) -> float:
        """Two threads that queue together count twice, and can hide a short sleep. One that recurs is put back."""
        self._sleeps.append(seen if seen < cpu else 0.0)
        return max([seen, *sorted(self._sleeps)[-2:-1]])

    def _watch_threads(self) -> None:
        self._descendants = process_tree.descendants(os.getpid())
        for process in (os.getpid(), *self._descendants):
            for thread in process_tree.threads_of(process):
                if thread.name not in self._files:
                    with contextlib.suppress(OSError):
                        self._files[thread.name] = os.open(thread / "schedstat", os.O_RDONLY)

    def _mark(self) -> None:
        self._threads = {}
        for name, file in list(self._files.items()):
            try:
                ran, queued, _ = os.pread(file, 80, 0).split()
            except OSError:  # the thread has ended
                os.close(self._files.pop(name))
            else:
                self._threads[name] = ThreadTime(int(ran) / 1e9, int(queued) / 1e9)
        self._in_children = _cpu_below(self._descendants)
        self._marked_at = time.perf_counter()


def time_lost(wall: float, cpu: float, threads: Sequence[ThreadTime], cores: int) -> float:
    """On one core a thread also queues behind its siblings, so only a wait that they cannot explain counts."""
    unexplained = max((one.queued - (max(cpu - one.ran, 0) if cores == 1 else 0) for one in threads), default=0)
    lost = min(sum(one.queued for one in threads) if cores == 1 else min(unexplained, wall), cores * wall - cpu)
    return lost if min(unexplained, lost) >= _NOTICEABLE else 0.0


def clock() -> OwnClock:
    return _clock_of(os.getpid())  # a fork has other threads


def cpu_of_descendants() -> float:
    """The CPU time so far of the processes that this one has started, ended or not."""
    return _cpu_below(process_tree.descendants(os.getpid()))


@functools.cache
def _clock_of(process: int) -> OwnClock:
    return OwnClock()


def _cpu_below(running: Iterable[int]) -> float:
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = ended.ru_utime + ended.ru_stime
    for process in running:
        with contextlib.suppress(OSError):
            seconds += time.clock_gettime(~process << 3 | _CPU_CLOCK)
            of_its_ended = Path(f"/proc/{process}/stat").read_bytes().rpartition(b")")[2].split()[13:15]
            seconds += sum(map(int, of_its_ended)) / os.sysconf("SC_CLK_TCK")
    return seconds
