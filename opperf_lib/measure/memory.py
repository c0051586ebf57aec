"""The one memory meter: the most that MXNet's allocator holds during a pass, above the inputs."""

import contextlib
import resource
from collections.abc import Callable
from pathlib import Path
from typing import Any

import mxnet as mx

from opperf_lib import host
from opperf_lib.measure import profiler


def peak_bytes(action: Callable[[], object], context: Any) -> int:
    """Read it in a process that has run nothing yet, or workspaces kept from before are missed."""
    counter = f"Memory: {context.device_type}/{context.device_id}"
    # The counter outlives a profile. One element, kept to the end, shows where it stands.
    probe = []
    level = profiler.profile(lambda: probe.append(mx.nd.zeros((1,), ctx=context)))[counter].most
    row = profiler.profile(action).get(counter)
    return max(0, round((row.most - level) * 1000)) if row else 0


def limit_to_available() -> None:
    """Let a greedy case fail by itself, before the kernel picks some process to kill."""
    _, hard = resource.getrlimit(resource.RLIMIT_DATA)
    limit = host.proc_bytes("/proc/self/status", "VmData") + host.available_memory()
    if hard == resource.RLIM_INFINITY or limit < hard:
        resource.setrlimit(resource.RLIMIT_DATA, (limit, hard))


def volunteer_for_the_oom_killer() -> None:
    with contextlib.suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
