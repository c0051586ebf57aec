"""Reads the counter of MXNet's allocator, and bounds what a measuring process may take."""

import contextlib
import re
import resource
from collections.abc import Callable
from pathlib import Path
from typing import Any

import mxnet as mx

from opperf_lib.measure import profiler
from opperf_lib.system import host

_PROBE_BYTES = 4
_GENERATED = re.compile(r"^\S+ rwxp \S+ \S+ 0 +\n(?:.*\n)*?Rss: +(\d+) kB", re.MULTILINE)


def peak_bytes(action: Callable[[], object], context: Any) -> int:
    """Read it in a process that holds nothing from earlier calls, or the workspaces that they left are missed."""
    if context.device_type == "gpu" and hasattr(context, "empty_cache"):
        mx.nd.waitall()
        context.empty_cache()  # what the pool kept of the inputs' copies could crowd a large case out
    probe: list[Any] = []
    level = _level(context, probe)
    row = profiler.profile(action).get(_counter(context))
    return max(0, round(row.most * 1000 - level)) if row else 0


def generated_code() -> int:
    """Such code lies in memory that belongs to no file, and may be both written and run."""
    return sum(map(int, _GENERATED.findall(Path("/proc/self/smaps").read_text(errors="replace")))) * 1024


def holds_nothing(context: Any) -> bool:
    """Whether all that was allocated during profiles has been freed, which a kept workspace has not."""
    return round(_level(context, [])) <= _PROBE_BYTES


def _level(context: Any, probe: list[Any]) -> float:
    """The counter outlives a profile. One element, which stays in `probe`, shows where it stands."""
    return profiler.profile(lambda: probe.append(mx.nd.zeros((1,), ctx=context)))[_counter(context)].most * 1000


def _counter(context: Any) -> str:
    return f"Memory: {context.device_type}/{context.device_id}"


def limit_to_available() -> None:
    """Let a greedy case fail by itself, before the kernel picks some process to kill."""
    limit_growth(host.available_memory())


def limit_growth(most_bytes: int) -> None:
    _, hard = resource.getrlimit(resource.RLIMIT_DATA)
    limit = host.proc_bytes("/proc/self/status", "VmData") + most_bytes
    if hard == resource.RLIM_INFINITY or limit < hard:
        resource.setrlimit(resource.RLIMIT_DATA, (limit, hard))


def volunteer_for_the_oom_killer() -> None:
    with contextlib.suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
