"""The cases that only a build can find: a model's layers, and a workspace's own asv benchmarks."""

from pathlib import Path

from opperf_lib.builds.build import Build
from opperf_lib.catalog.case import Case
from opperf_lib.catalog.code import CodeCase
from opperf_lib.catalog.model import ModelCase
from opperf_lib.errors import BadInput
from opperf_lib.protocol import messages
from opperf_lib.records import Conditions
from opperf_lib.runner.pool import WorkerPool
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


def benchmarks_in(folder: Path, build: Build) -> tuple[CodeCase, ...]:
    with WorkerPool(build, Conditions()) as pool:
        try:
            return pool.ask(messages.ListBenchmarks(folder))
        except NoAnswer as error:
            raise BadInput(f"{folder}: its benchmarks cannot be loaded with {build.name}: {error}") from None
