"""Changes how asv's own script runs inside a build."""

import importlib
import os
from types import SimpleNamespace

from asv_runner import server

from opperf_lib.measure import heap
from opperf_lib.system import process_tree


def prepare(mode: str) -> None:
    if mode == "run":
        # asv would import a user's module alone, and so time it without the wait for MXNet's engine.
        importlib.import_module("opperf_lib.measure.benchmark")
    if mode == "run_server":
        process_tree.adopt_orphans()
        server.os = SimpleNamespace(**vars(os) | {"fork": _fork_for_a_benchmark})


def _fork_for_a_benchmark() -> int:
    process_tree.end_descendants()  # what the last one left running would disturb this one
    return heap.fork()
