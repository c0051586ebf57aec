"""The cases that only a build can find: a model's layers, and a workspace's own asv benchmarks."""

from pathlib import Path

from opperf_lib.builds.build import Build
from opperf_lib.catalog import benchmark_files
from opperf_lib.catalog.case import Case
from opperf_lib.catalog.code import CodeCase
from opperf_lib.catalog.model import ModelCase
from opperf_lib.errors import BadInput
from opperf_lib.protocol import messages
from opperf_lib.records import Conditions, NoResult, Status
from opperf_lib.runner.pool import DEFAULT_TIMEOUT, WorkerPool
from opperf_lib.runner.process import NoAnswer


def layers_of(model: ModelCase, build: Build) -> tuple[list[Case], list[str]]:
    """A model's distinct calls, and notes that account for every node. A mistake in its inputs raises `BadInput`."""
    with WorkerPool(build, Conditions()) as pool:
        try:
            if faults := pool.ask(messages.FindGaps((model,), pool.conditions)):
                raise BadInput(f"{model.origin}: {faults[model.label].reason}")
            shapes = {name: one.shape for name, one in model.inputs.items()}
            calls = pool.ask(messages.ReadModel(model.graph, shapes, model.imports))
        except NoAnswer as error:
            return [], [f"No layer is measured alone. {error}"]
    counted = sum(case.calls or 0 for case in calls.cases)
    summary = f"{counted} of the model's {counted + len(calls.left_out)} operator nodes are also measured alone."
    return list(calls.cases), [summary, *(f"Left out of the layers: {node}." for node in calls.left_out)]


def benchmarks_in(
    folder: Path, build: Build, conditions: Conditions | None = None, timeout: float = DEFAULT_TIMEOUT
) -> tuple[CodeCase, ...]:
    """Each file is imported in a process of its own. One that raises, crashes or hangs gives a case that says so."""
    found = list(benchmark_files.out_of_reach(folder))
    with WorkerPool(build, conditions or Conditions()) as pool:
        for module in benchmark_files.users_modules(folder):
            try:
                found += pool.ask(messages.ListBenchmarks(folder, module), timeout)
            except NoAnswer as error:
                why = f"its file cannot be loaded with {build.name}: {error}"
                found.append(benchmark_files.unloadable(folder, module, NoResult(Status.FAILED, why, error.gap.code)))
    return tuple({case.label: case for case in found}.values())
