"""Runs a script in a new interpreter, a few milliseconds at a time, and keeps its clock.

Between its turns the script's processes are stopped, so two sides can share the same moments of a core. A stop
does not hold a timer back, so a script that is asleep is never stopped, and its sleep counts in full.
"""

import contextlib
import math
import os
import re
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from pathlib import Path

from opperf_lib.measure.gaps import KnownGap
from opperf_lib.measure.scripts import entry
from opperf_lib.measure.scripts.mirror import Mirror
from opperf_lib.protocol.whole_runs import RunSoFar
from opperf_lib.records import NoResult, Reason, Status
from opperf_lib.system import host, own_time, process_tree, supervision

_BETWEEN_LOOKS = 0.002  # seconds
_WAIT_FOR_A_SLEEPER = 0.25  # seconds; after that the other side has its turn meanwhile
_WAIT_FOR_THE_CLOCK = 5.0  # seconds; an import should not compete with the other side's turn
_LONGEST_UNCOUNTED = 120.0  # seconds of MXNet's import, or of Python's own end
_PLACE = re.compile(r'^  File "(.*)", line (\d+)', re.MULTILINE)


class ScriptRun:
    def __init__(self, file: Path, arguments: Sequence[str], folder: Path, *, has_one_core: bool) -> None:
        self._mirror, self._has_one_core = Mirror([folder, file.parent]), has_one_core
        self._wall = self._asleep = self._cpu = 0.0
        self._cpu_at_start: float | None = None  # while the clock is on
        self._peak = 0
        self._so_far = RunSoFar(0, 0, 0, has_ended=False)
        self._turn_ends, self._is_waiting = 0.0, False
        self._error: BaseException | None = None
        self._change = threading.Condition()
        self._threads = _ThreadStates()
        self._printed = [tempfile.TemporaryFile() for _ in range(2)]  # noqa: SIM115
        self._marks, theirs = socket.socketpair()
        process_tree.adopt_orphans()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", entry.__file__, str(theirs.fileno()), self._mirror.place_of(file), *arguments],
                cwd=self._mirror.place_of(folder),
                env=os.environ | {"TMPDIR": str(self._mirror.temporary), "PWD": str(self._mirror.place_of(folder))},
                stdin=subprocess.DEVNULL,
                stdout=self._printed[0],
                stderr=self._printed[1],
                pass_fds=[theirs.fileno()],
                process_group=0,
            )
        threading.Thread(target=self._supervise, daemon=True).start()

    def advance(self, seconds: float, *, to_the_end: bool) -> RunSoFar:
        """Raises `KnownGap` if the script has. With `to_the_end` it runs on after this returns."""
        with self._change:
            self._turn_ends, self._is_waiting = math.inf if to_the_end else time.perf_counter() + seconds, False
            self._change.notify_all()
            if not self._change.wait_for(self._is_still, seconds + _WAIT_FOR_A_SLEEPER):
                self._change.wait_for(lambda: self._is_still() or self._cpu_at_start is not None, _WAIT_FOR_THE_CLOCK)
        if self._error:
            raise self._error
        return self._so_far

    def _is_still(self) -> bool:
        return self._is_waiting or self._so_far.has_ended or self._error is not None

    def _supervise(self) -> None:
        try:
            self._watch()
            self._switch_clock(on=False)
            process_tree.end_descendants()
            self._check_ending()
            so_far = self._reckoned(has_ended=True)
        except Exception as error:
            self._error, so_far = error, self._so_far
        self._mirror.remove()
        with self._change:
            self._so_far = so_far
            self._change.notify_all()

    def _watch(self) -> None:
        last = told = marked = time.perf_counter()
        sources = [self._marks]
        while self._process.poll() is None:
            has_mark, _, _ = select.select(sources, [], [], _BETWEEN_LOOKS)
            now, is_counted = time.perf_counter(), self._cpu_at_start is not None
            is_busy = bool(has_mark) or not is_counted or self._threads.is_any_runnable()
            self._wall += (now - last) * is_counted
            self._asleep += (now - last) * (not is_busy)
            last = now
            if has_mark:
                sources = sources if self._take_mark() else []
                last = marked = time.perf_counter()
            elif not is_counted and now > marked + _LONGEST_UNCOUNTED:
                raise KnownGap(NoResult(Status.FAILED, "it hung in MXNet's import, or on its way out", Reason.HUNG))
            elif is_counted and is_busy and now > self._turn_ends:
                self._wait_for_next_turn()
                last = told = time.perf_counter()
            elif now > told + _WAIT_FOR_A_SLEEPER / 2:
                self._so_far, told = self._reckoned(), now

    def _take_mark(self) -> bool:
        """Whether more can come."""
        with contextlib.suppress(ConnectionError):
            if mark := self._marks.recv(1):
                self._look_at_memory()
                self._switch_clock(on=mark == entry.CLOCK_ON)
                self._marks.send(mark)
                return True
        return False

    def _wait_for_next_turn(self) -> None:
        self._signal(signal.SIGSTOP)
        so_far = self._reckoned()
        with self._change:
            self._so_far, self._is_waiting = so_far, True
            self._change.notify_all()
            self._change.wait_for(lambda: not self._is_waiting)
        self._signal(signal.SIGCONT)

    def _signal(self, number: signal.Signals) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._process.pid, number)

    def _switch_clock(self, *, on: bool) -> None:
        now = own_time.cpu_of_descendants()
        if self._cpu_at_start is not None:
            self._cpu += now - self._cpu_at_start
        self._cpu_at_start = now if on else None

    def _reckoned(self, *, has_ended: bool = False) -> RunSoFar:
        """On one core a run takes its CPU time and its sleep. The rest of its turns went to other processes."""
        self._switch_clock(on=self._cpu_at_start is not None)
        self._look_at_memory()
        seconds = self._wall
        if self._has_one_core:
            seconds = self._cpu + min(self._asleep, max(self._wall - self._cpu, 0))
        return RunSoFar(seconds, self._cpu, self._peak, has_ended)

    def _look_at_memory(self) -> None:
        """The kernel knows the peak of one process. That of several is the most that was seen."""
        if self._process.returncode is None:
            with contextlib.suppress(OSError, KeyError):  # it has just ended
                figures = host.proc_figures(f"/proc/{self._process.pid}/status")
                together = process_tree.bytes_with_descendants(self._process.pid)
                self._peak = max(self._peak, figures["VmHWM"] - figures["RssFile"], together)

    def _check_ending(self) -> None:
        if code := self._process.returncode:
            output, errors = map(supervision.tail, self._printed)
            words = _last_words(errors or output, self._mirror.root)
            ending = f"it {host.ending(code)}".replace("it killed", "it was killed")
            raise KnownGap(
                NoResult(
                    Status.FAILED,
                    f"{ending}: {words}" if words else ending,
                    Reason.RAISED if code > 0 else Reason.CRASHED,
                )
            )
        if file := self._mirror.overwritten():
            raise KnownGap(
                NoResult(
                    Status.FAILED,
                    f"it wrote to {file}, which is too large to copy for each run. Move that away",
                    Reason.RAISED,
                )
            )


class _ThreadStates:
    """The thread that ran last is asked first, since a look should cost the script's core little."""

    def __init__(self) -> None:
        self._files: list[int] = []

    def is_any_runnable(self) -> bool:
        if self._find_runnable():
            return True
        while self._files:
            os.close(self._files.pop())
        for thread in process_tree.threads_below(os.getpid()):
            with contextlib.suppress(OSError):
                self._files.append(os.open(thread / "stat", os.O_RDONLY))
        return self._find_runnable()

    def _find_runnable(self) -> bool:
        for position, file in enumerate(self._files):
            with contextlib.suppress(OSError):  # the thread has ended
                if os.pread(file, 80, 0).rpartition(b") ")[2].startswith(b"R"):
                    self._files.insert(0, self._files.pop(position))
                    return True
        return False


def _last_words(printed: str, root: Path) -> str:
    """The last line before any stack trace of MXNet's, and where the user's own code stood."""
    said = [line.strip() for line in printed.split("Stack trace")[0].splitlines() if line.strip()]
    places = [(Path(file), line) for file, line in _PLACE.findall(printed) if file.startswith(str(root))]
    where = f" ({places[-1][0].name}, line {places[-1][1]})" if places else ""
    return said[-1].replace(str(root), "")[:300] + where if said else ""
