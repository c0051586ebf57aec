"""What Linux says of memory, and how processes are pinned and kept from outliving their parent."""

import contextlib
import ctypes
import os
import signal
from collections.abc import Collection
from pathlib import Path

_PR_SET_PDEATHSIG = 1
_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def proc_bytes(file: str, key: str) -> int:
    """One figure of a file in /proc that counts in kB, such as meminfo."""
    fields = dict(line.split(":", 1) for line in Path(file).read_text().splitlines())
    return int(fields[key].split()[0]) * 1024


def available_memory() -> int:
    """Bytes that can be used without swapping, within the container's limit if there is one."""
    limits = [proc_bytes("/proc/meminfo", "MemAvailable")]
    for file in _CGROUP_LIMITS:
        with contextlib.suppress(OSError, ValueError):
            limits.append(int(Path(file).read_text()))
    return min(limits)


def die_with_parent(parent: int, how: signal.Signals = signal.SIGKILL) -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(how))
    if os.getppid() != parent:  # it died before the request took effect
        os._exit(1)


def ending(exit_code: int) -> str:
    """How a process ended that should not have."""
    if exit_code == -signal.SIGKILL:
        return "killed, most likely for want of memory"
    return f"crashed ({signal.strsignal(-exit_code)})" if exit_code < 0 else f"exited with status {exit_code}"


def pin(cores: Collection[int]) -> None:
    """Keep every thread of this process on these cores; with none given, leave it free."""
    for thread in Path("/proc/self/task").iterdir() if cores else ():
        with contextlib.suppress(ProcessLookupError):
            os.sched_setaffinity(int(thread.name), cores)
