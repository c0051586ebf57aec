"""Has py-spy sample the Python stacks of a running process."""

import contextlib
import linecache
import re
import signal
from collections import Counter
from collections.abc import Iterator
from pathlib import Path, PurePath

from opperf_lib.explain.tools import PY_SPY
from opperf_lib.protocol.probes import Usage

LIBRARY = "MXNet's library"

_RATE = 400
_LONGEST_SECONDS = 600  # so that it ends even if nobody is left to stop it
_THE_CALL = "profiled_call ("
_FRAME = re.compile(r"(.*) \((.*?)(?::(\d+))?\)")


@contextlib.contextmanager
def recording(pid: int, file: Path) -> Iterator[None]:
    """Waiting counts too, so that the shares are of wall time."""
    options = ["--nonblocking", "--idle", "--full-filenames", "--format", "raw", "--output", str(file)]
    with PY_SPY.started(
        ["record", f"--pid={pid}", f"--rate={_RATE}", f"--duration={_LONGEST_SECONDS}", *options]
    ) as spy:
        spy.wait_for_line()
        yield
        spy.process.send_signal(signal.SIGINT)
        spy.finish()


def read_stacks(file: Path) -> Counter[tuple[str, ...]]:
    """The samples of each stack inside a call, without opperf's own frames around it."""
    counts: Counter[tuple[str, ...]] = Counter()
    if not file.exists():
        return counts
    for line in file.read_text(errors="replace").splitlines():
        stack, _, count = line.rpartition(" ")
        _, is_inside, rest = stack.partition(_THE_CALL)
        frames = [match for frame in rest.split(";")[1:] if (match := _FRAME.fullmatch(frame))]
        if is_inside and frames:
            theirs = [frame for frame in frames[:-1] if "/opperf_lib/" not in frame[2]]
            labels = [f"{frame[1]} ({_short_path(frame[2])})" for frame in (*theirs, frames[-1])]
            counts[(*labels, LIBRARY) if _is_in_library(frames[-1]) else tuple(labels)] += int(count)
    return counts


def without_queueing(stacks: Counter[tuple[str, ...]], call_seconds: float, usage: Usage) -> Counter[tuple[str, ...]]:
    """On a busy machine, a call waits for its core mostly inside the library, where threads hand over to each other.

    So the library's samples are thinned, but never so far that Python gets more than its thread has spent.
    """
    in_library = sum(count for stack, count in stacks.items() if stack[-1] == LIBRARY)
    in_python = stacks.total() - in_library
    if not (in_python and in_library):
        return stacks
    seconds = min(call_seconds * in_python / stacks.total(), usage.in_caller + usage.asleep)
    kept = min(in_python * max(usage.undisturbed / seconds - 1, 0) / in_library, 1)
    return +Counter({stack: round(count * kept) if stack[-1] == LIBRARY else count for stack, count in stacks.items()})


def _is_in_library(frame: re.Match[str]) -> bool:
    """The scheduler decides in which of these calls Python waits for an operator, so they must count as one."""
    return "_LIB." in linecache.getline(frame[2], int(frame[3] or 0))


def _short_path(file: str) -> str:
    """The same in every build, wherever that lies."""
    _, is_mxnets, inside = file.rpartition("/mxnet/")
    return f"mxnet/{inside}" if is_mxnets else PurePath(file).name
