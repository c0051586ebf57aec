"""What Linux says of memory and cores, and how processes are pinned and kept from outliving their parent."""

import contextlib
import ctypes
import math
import mmap
import os
import re
import signal
from collections.abc import Collection
from pathlib import Path

_PR_SET_PDEATHSIG = 1
_ROOT = Path("/")
_FIGURE = re.compile(r"^(\S+):\s+(\d+) kB$", re.MULTILINE)
# In each version of cgroups: the limit, what is in use, and the part of that which the kernel would drop.
_MEMORY_FILES = (
    ("memory.max", "memory.current", "inactive_file"),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
)


class MallocInfo(ctypes.Structure):
    """What glibc's `mallinfo` returns."""

    _fields_ = (
        ("others", ctypes.c_uint * 7),
        ("in_use", ctypes.c_uint),
        ("free", ctypes.c_uint),
        ("free_at_top", ctypes.c_uint),
    )


def proc_figures(file: str | Path) -> dict[str, int]:
    """The figures, in bytes, of a file in /proc that counts in kB, such as meminfo."""
    rows = _FIGURE.findall(Path(file).read_text())
    return {key: int(kilobytes) * 1024 for key, kilobytes in rows}


def proc_bytes(file: str, key: str) -> int:
    return proc_figures(file)[key]


def data_bytes() -> int:
    """What this process has mapped for data and stacks."""
    return int(Path("/proc/self/statm").read_bytes().split()[5]) * mmap.PAGESIZE


def available_memory(root: Path = _ROOT) -> int:
    """Bytes that can be used without swapping, within what is left of every cgroup's limit."""
    room = [proc_figures(root / "proc/meminfo")["MemAvailable"]]
    for group in _cgroups("memory", root):
        for limit, used, droppable in _MEMORY_FILES:
            with contextlib.suppress(OSError, ValueError):  # the other version's files, or a limit of "max"
                left = int((group / limit).read_text()) - int((group / used).read_text())
                counts = dict(line.split() for line in (group / "memory.stat").read_text().splitlines())
                room.append(left + int(counts.get(droppable, 0)))
    return max(0, min(room))


def cpu_quota(root: Path = _ROOT) -> float:
    """How many cores' worth of time the cgroups allow. Infinite without a quota."""
    quotas = [math.inf]
    for group in _cgroups("cpu", root):
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with contextlib.suppress(OSError, ValueError):  # the other version's files, or a quota of "max"
                quota, period = (int(word) for name in names for word in (group / name).read_text().split())
                quotas += [quota / period] if quota > 0 else []
    return min(quotas)


def _cgroups(controller: str, root: Path) -> list[Path]:
    """The folders of this process's cgroup and of those above it, since any of them may set a limit."""
    listing, folders = root / "proc/self/cgroup", []
    if not listing.exists():
        return []
    for line in listing.read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            own = Path(path.lstrip("/"))
            folders += [root / "sys/fs/cgroup" / controllers / level for level in (own, *own.parents)]
    return folders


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
    if not cores:
        return
    for thread in Path("/proc/self/task").iterdir():
        with contextlib.suppress(ProcessLookupError):
            os.sched_setaffinity(int(thread.name), cores)
