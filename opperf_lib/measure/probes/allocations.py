"""Who holds memory: MXNet's operators by its allocator's trace, and lines of Python by tracemalloc."""

import gc
import tracemalloc
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from opperf_lib.measure import mxnet_trace, registry
from opperf_lib.measure.probes.calling import Caller
from opperf_lib.protocol.probes import NO_OPERATOR, Event, Leftovers

_MOST_CALLS, _SECONDS = 50, 0.5
_OWN_CODE = str(Path(__file__).parent)


def at_peak(get_ready: Callable[[], Caller]) -> tuple[Event, ...]:
    mxnet_trace.run_graphs_by_node()
    caller = get_ready()
    with mxnet_trace.recording(memory=True) as recorded:
        caller.run()
    levels = _levels(recorded, caller.device)
    peak = max(range(len(levels)), key=lambda position: levels[position][1], default=-1)
    return tuple(_held_after(levels[: peak + 1], recorded.runs))


def left_over(get_ready: Callable[[], Caller]) -> Leftovers:
    caller = get_ready()
    with mxnet_trace.recording(memory=True) as recorded:
        calls = len(caller.spans(_SECONDS, _MOST_CALLS))
        gc.collect()
    held = _held_after(_levels(recorded, caller.device), recorded.runs)
    counts = Counter(block.name for block in held)
    # What the last call alone holds, or a workspace that was made once, is no leak.
    by_operator = [Event(block.name, block.amount / calls) for block in held if counts[block.name] > calls / 2]
    return Leftovers(tuple(by_operator), _python_growth(caller))


def _levels(recorded: mxnet_trace.Recording, device: str) -> list[tuple[float, int]]:
    context = registry.context_of(device)
    return recorded.levels.get(f"Memory: {context.device_type}/{context.device_id}", [])


def _held_after(levels: list[tuple[float, int]], runs: list[mxnet_trace.Run]) -> list[Event]:
    """The trace has levels and no addresses, so a fall frees the latest block of that size."""
    held: list[Event] = []
    previous = 0
    for moment, level in levels:
        step, previous = level - previous, level
        if step > 0:
            held.append(
                Event(next((run.operator for run in runs if run.start <= moment <= run.end), NO_OPERATOR), step)
            )
        elif alike := [position for position, block in enumerate(held) if block.amount == -step]:
            del held[alike[-1]]
    return held


def _python_growth(caller: Caller) -> tuple[Event, ...]:
    def snapshot_after_calls() -> tuple[tracemalloc.Snapshot, int]:
        calls = len(caller.spans(_SECONDS, _MOST_CALLS))
        gc.collect()
        ours = [tracemalloc.Filter(False, pattern) for pattern in (tracemalloc.__file__, f"{_OWN_CODE}/*")]
        return tracemalloc.take_snapshot().filter_traces(ours), calls

    tracemalloc.start()
    try:
        (first, _), (second, calls) = snapshot_after_calls(), snapshot_after_calls()
    finally:
        tracemalloc.stop()
    return tuple(
        Event(f"{'/'.join(Path(line.filename).parts[-2:])}, line {line.lineno}", growth.size_diff / calls)
        for growth in second.compare_to(first, "lineno")
        if growth.count_diff > calls / 2
        for line in growth.traceback
    )
