"""Changes how asv's own script runs inside a build."""

import contextlib
import importlib
import json
import os
from pathlib import Path
from types import SimpleNamespace

from asv_runner import server

from opperf_lib.catalog.code import OUR_MODULE
from opperf_lib.measure import heap
from opperf_lib.measure.users_code import asv_discovery
from opperf_lib.system import process_tree


def prepare(mode: str, folder: str) -> None:
    if mode in ("run", "run_server"):
        # asv would import a user's module alone, and so time it without the wait for MXNet's engine.
        with contextlib.suppress(ImportError):  # each benchmark will meet the same error, and report it
            importlib.import_module("opperf_lib.measure.benchmark")
    if mode in ("discover", "run_server"):
        # The driver lists the user's files, and each benchmark imports its own, within its own timeout.
        asv_discovery.look_only_in([OUR_MODULE] if Path(folder, f"{OUR_MODULE}.py").exists() else [])
    elif mode != "check":
        _search_what_has_loaded()
    if mode == "run_server":
        process_tree.adopt_orphans()
        server.os = SimpleNamespace(**vars(os) | {"fork": _fork_for_a_benchmark})


def _search_what_has_loaded() -> None:
    """asv searches for a benchmark whose name is not its path."""
    asv_discovery.look_only_in(json.loads(os.environ["OPPERF_BENCHMARK_MODULES"]), forgiving=True)


def _fork_for_a_benchmark() -> int:
    process_tree.end_descendants()  # what the last one left running would disturb this one
    if not (child := heap.fork()):
        _search_what_has_loaded()
    return child
