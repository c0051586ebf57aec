"""The processes that measured code starts: how they are ended, and how much memory they hold."""

import contextlib
import ctypes
import os
import resource
import signal
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

from opperf_lib.system import host

_PR_SET_CHILD_SUBREAPER = 36
_FORKED_WITHOUT_EXEC = 0x40  # among the flags in /proc/PID/stat
_SECONDS_BETWEEN_SAMPLES = 0.001


def fork() -> int:
    """Like `os.fork`, but the child dies with this process."""
    parent = os.getpid()
    if not (child := os.fork()):
        host.die_with_parent(parent)
    return child


def go_on_under_a_keeper(driver: int) -> None:
    """Returns in a child. This process stays as its keeper, which ends as the child does and leaves nothing running.

    SIGTERM, or the driver's death, has the keeper kill the child. No handler in the child could be relied on,
    since it may crash or hang in native code.
    """
    host.die_with_parent(driver, signal.SIGTERM)
    adopt_orphans()
    if not (child := fork()):
        return
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the child gets a terminal's Ctrl-C by itself
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: os.kill(child, signal.SIGKILL))
    os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT)  # until it is reaped, no other process can have its id
    signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGTERM, signal.SIGHUP))
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    end_descendants()
    if code < 0:
        _die_of(-code)
    os._exit(code)


def _die_of(number: int) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # its dump would replace the child's
    if number != signal.SIGKILL:
        signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [number])
    signal.raise_signal(number)


def adopt_orphans() -> None:
    """A descendant whose parent ends then becomes this process's child, even from a session of its own."""
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def end_descendants() -> bool:
    """Whether there were any. After `adopt_orphans`, each generation falls to this process in turn."""
    had_any = False
    while found := children(os.getpid()):
        had_any = True
        for child in found:
            try:
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)
            except (ProcessLookupError, ChildProcessError):  # one of the measured code's threads has reaped it
                continue
            except PermissionError:  # it has become another user's, as through sudo
                return True
    return had_any


def children(parent: int) -> list[int]:
    found: list[int] = []
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        for thread in Path(f"/proc/{parent}/task").iterdir():
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                found += map(int, (thread / "children").read_bytes().split())
    return found


def descendants(parent: int) -> list[int]:
    return [one for child in children(parent) for one in (child, *descendants(child))]


def threads_of(process: int) -> list[Path]:
    """The folder in /proc of each."""
    try:
        return list(Path(f"/proc/{process}/task").iterdir())
    except OSError:  # it has ended
        return []


def threads_below(parent: int) -> list[Path]:
    return [thread for process in descendants(parent) for thread in threads_of(process)]


def bytes_with_descendants(process: int) -> int:
    return _anonymous_bytes(process) + _held_below(process)


@contextlib.contextmanager
def watching_memory() -> Iterator[Callable[[], int]]:
    """Gives a function for the most by which this process and its descendants have together outgrown their start.

    The kernel keeps no such peak, so a thread samples it. Without descendants it is 0, and `VmHWM` is exact.
    """
    own, done = os.getpid(), threading.Event()
    start = peak = bytes_with_descendants(own)

    def sample() -> None:
        nonlocal peak
        if below := _held_below(own):
            peak = max(peak, _anonymous_bytes(own) + below)

    def keep_sampling() -> None:
        while not done.wait(_SECONDS_BETWEEN_SAMPLES):
            sample()

    sampler = threading.Thread(target=keep_sampling, daemon=True)
    sampler.start()
    try:
        yield lambda: peak - start
    finally:
        done.set()
        sampler.join()
        sample()


def _held_below(parent: int) -> int:
    held = 0
    for child in children(parent):
        with contextlib.suppress(OSError, KeyError):  # it has ended
            held += _own_bytes(child, parent) + _held_below(child)
    return held


def _own_bytes(child: int, parent: int) -> int:
    """What a process holds that its parent does not. Files that are only mapped, such as code, are left out."""
    flags = int(Path(f"/proc/{child}/stat").read_bytes().rpartition(b")")[2].split()[6])
    if not flags & _FORKED_WITHOUT_EXEC:
        return _anonymous_bytes(child)
    if Path(f"/proc/{child}/statm").read_bytes() == Path(f"/proc/{parent}/statm").read_bytes():
        return 0  # `subprocess` lends its child the parent's own memory until the program starts
    return host.proc_bytes(f"/proc/{child}/smaps_rollup", "Private_Dirty")


def _anonymous_bytes(process: int) -> int:
    figures = host.proc_figures(f"/proc/{process}/status")
    return figures["RssAnon"] + figures["RssShmem"]
