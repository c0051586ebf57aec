"""Records the events of MXNet's profiler, each with its time. `measure.profiler` reads only their sums."""

import contextlib
import json
import os
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import mxnet as mx

from opperf_lib.measure import profiler
from opperf_lib.system.variables import WITHOUT_BULKING

_BY_NODE = "OPPERF_TRACE_BY_NODE"
_HOUSEKEEPING = ("DeleteVariable", "DeleteOperator", "WaitForVar", "SetupExec")
_ATTRIBUTES = re.compile(r"\{.*")  # from 2.0 on, they follow a node's operator


@dataclass(frozen=True, order=True)
class Run:
    start: float  # on the clock of `time.time`
    end: float
    operator: str


@dataclass
class Recording:
    runs: list[Run] = field(default_factory=list)  # in order, and none inside another
    levels: dict[str, list[tuple[float, int]]] = field(default_factory=dict)  # of each allocator: when, and the bytes


def run_graphs_by_node() -> None:
    """Call it before the graph is bound."""
    os.environ.update(WITHOUT_BULKING | {_BY_NODE: "1"})


def forbids_static_shapes() -> bool:
    """Before 1.7, the nodes of a graph with static shapes leave no trace."""
    release = tuple(int(number) for number in mx.__version__.split(".")[:2])
    return _BY_NODE in os.environ and release < (1, 7)


@contextlib.contextmanager
def recording(*, memory: bool) -> Iterator[Recording]:
    """It is filled in when the block ends."""
    recorded = Recording()
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "trace.json")
        with profiler.running(file, memory=memory, graphs=True):
            yield recorded
        with contextlib.chdir(scratch):  # a CUDA build writes a second file, into the current folder
            mx.profiler.dump()
        events = json.loads(file.read_text(errors="replace"), strict=False)["traceEvents"]
    recorded.runs = _outermost(_runs(events))
    for event in sorted((one for one in events if one.get("ph") == "C"), key=lambda one: one["ts"]):
        recorded.levels.setdefault(event["name"], []).append((event["ts"] / 1e6, event["args"][event["name"]]))


def operator_in(name_of_an_event: str) -> str:
    return _ATTRIBUTES.sub("", name_of_an_event).strip("[]")


def _runs(events: list[dict[str, Any]]) -> list[Run]:
    begun: dict[tuple[object, ...], list[float]] = defaultdict(list)
    runs = []
    for event in events:
        if event.get("ph") in ("B", "E") and "operator" in event["cat"].lower() and event["name"] not in _HOUSEKEEPING:
            waiting = begun[event["pid"], event["tid"], event["name"]]
            if event["ph"] == "B":
                waiting.append(event["ts"] / 1e6)
            elif waiting:
                runs.append(Run(waiting.pop(), event["ts"] / 1e6, operator_in(event["name"])))
    return runs


def _outermost(runs: list[Run]) -> list[Run]:
    """A custom operator runs others, and the naive engine records some twice. Their time must count once."""
    kept: list[Run] = []
    for run in sorted(runs, key=lambda one: (one.start, -one.end)):
        if not (kept and run.start < kept[-1].end and run.end <= kept[-1].end):
            kept.append(run)
    return kept
