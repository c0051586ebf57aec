"""Measures one case into the figures of an OpPerf record."""

import re
import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import mxnet as mx
import numpy as np

from opperf_lib.catalog.case import Case
from opperf_lib.classic.options import Options
from opperf_lib.measure import inputs, memory, profiler, registry, timing
from opperf_lib.measure.gaps import gap_of
from opperf_lib.measure.workload import Pass, Workload
from opperf_lib.records import NoResult

Figures = dict[str, float]

_HOUSEKEEPING = re.compile(r"Memory:|Pool:|Delete|WaitForVar|SetValueOp|(Sync)?Copy[CG]PU|Resource|Dummy_Wait|MX[A-Z]")
_TIMES_COUNTED = 2 if mx.__version__.startswith("1.4.") else 1


def measure(name: str, case: Case, options: Options, function: Callable[..., Any] | None = None) -> Figures | NoResult:
    """`name` is the one that goes into the keys."""
    try:
        mx.random.seed(inputs.SEED)
        workload = Workload.of(case, options.conditions, function)
        with workload.mode():
            return (_native if options.profiler == "native" else _python)(name, workload, case.backward, options)
    except Exception as error:
        return gap_of(error, options.conditions)


def kernel_milliseconds(rows: Mapping[str, profiler.OperatorTime]) -> float:
    return sum(row.total for name, row in rows.items() if not _HOUSEKEEPING.match(name)) / _TIMES_COUNTED


def wall_figures(name: str, seconds: Sequence[float]) -> Figures:
    percentiles = {f"p{share}_time_{name}": float(np.percentile(seconds, share)) * 1000 for share in (50, 90, 99)}
    return {f"avg_time_{name}": statistics.fmean(seconds) * 1000, **percentiles}


def _native(name: str, workload: Workload, backward: bool, options: Options) -> Figures:
    context = registry.context_of(options.conditions.device)
    peak = memory.peak_bytes(workload.step_once if backward else workload.forward_once, context)
    figures = {
        f"max_storage_mem_alloc_{context.device_type}/{context.device_id}": peak / 1000,
        f"avg_time_forward_{name}": _kernel_time(workload.forward(), options),
    }
    return figures | ({f"avg_time_backward_{name}": _kernel_time(workload.backward(), options)} if backward else {})


def _kernel_time(step: Pass, options: Options) -> float:
    """Each call has a profile of its own, since a pass may run kernels of any name."""
    times: list[float] = []
    timing.time_calls(step, least=options.warmup)
    timing.time_calls(
        replace(step, run=lambda: times.append(kernel_milliseconds(profiler.profile(step.run)))), least=options.runs
    )
    return round(statistics.fmean(times), 4)


def _python(name: str, workload: Workload, backward: bool, options: Options) -> Figures:
    step = _with_its_forward(workload.backward()) if backward else workload.forward()
    timing.time_calls(step, least=options.warmup)
    return wall_figures(name, timing.time_calls(step, least=options.runs))


def _with_its_forward(backward: Pass) -> Pass:
    def run() -> None:
        backward.prepare()
        backward.run()

    return replace(backward, prepare=lambda: None, run=run)
