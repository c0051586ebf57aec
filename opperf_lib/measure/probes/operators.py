"""The time of each operator inside running calls, from the trace of MXNet's profiler."""

import bisect
import json
from collections.abc import Callable

from opperf_lib.measure import mxnet_trace
from opperf_lib.measure.probes.calling import Caller
from opperf_lib.measure.probes.process import watched_call
from opperf_lib.protocol.probes import Event, OperatorTrace, TracedCall

_MOST_CALLS = 200


def trace(get_ready: Callable[[], Caller], seconds: float) -> OperatorTrace:
    mxnet_trace.run_graphs_by_node()
    caller = get_ready()
    with mxnet_trace.recording(memory=False) as recorded:
        watched = [watched_call(caller) for _ in caller.turns(seconds, _MOST_CALLS)]
    starts = [run.start for run in recorded.runs]
    calls = []
    for (start, end), usage in watched:
        runs = recorded.runs[bisect.bisect_left(starts, start - 1e-6) : bisect.bisect_right(starts, end)]
        events = tuple(Event(run.operator, min(run.end, end) - run.start) for run in runs)
        calls.append(TracedCall(usage.wall, usage.undisturbed, events, usage.in_caller + usage.asleep))
    graph = caller.workload.symbol
    nodes = [] if graph is None else json.loads(graph.tojson())["nodes"]
    return OperatorTrace(tuple(calls), tuple((node["name"], node["op"]) for node in nodes if node["op"] != "null"))
