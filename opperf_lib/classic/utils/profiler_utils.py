"""Decorators for a function `(op, runs, **inputs)`: they return its result and a record."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

from opperf_lib.classic import figures
from opperf_lib.classic.figures import Figures
from opperf_lib.measure import profiler, registry, timing
from opperf_lib.measure.workload import Pass

Profiled = Callable[..., tuple[Any, Figures]]


def parse_profiler_dump(operator_name: str, profiler_dump: str) -> Figures:
    """The peak memory, and the operator's average times, in the table that `mx.profiler.dumps()` returns."""
    if not profiler_dump:
        raise AssertionError("the profiler's table is empty: set aggregate_stats=True before profiling")
    rows = profiler.read_table(profiler_dump)
    kernels = {name: row for name, row in rows.items() if figures.kernel_milliseconds({name: row})}
    if operator := registry.operator_behind(operator_name):  # else it is Python's, and may run a kernel of any name
        kernels = {name: row for name, row in kernels.items() if operator.name.strip("_") in name}
    record = _peaks(rows)
    for direction in ("forward", "backward"):
        if own := _of_direction(kernels, direction):
            dearest = max(own.values(), key=lambda row: row.total)
            record[f"avg_time_{direction}_{operator_name}"] = round(dearest.total / dearest.count, 4)
    return record


def _peaks(rows: Mapping[str, profiler.OperatorTime]) -> Figures:
    memory = {name: row for name, row in rows.items() if name.startswith("Memory:")}
    return {f"max_storage_mem_alloc_{name.split()[1]}": row.most for name, row in memory.items()}


def _of_direction(rows: Mapping[str, profiler.OperatorTime], direction: str) -> dict[str, profiler.OperatorTime]:
    return {name: row for name, row in rows.items() if ("_backward" in name) == (direction == "backward")}


def cpp_profile(func: Callable[..., Any]) -> Profiled:
    """Kernel times from MXNet's profiler, which this leaves stopped and with new settings."""

    @functools.wraps(func)
    def profiled(op: Callable[..., Any], runs: int, *args: Any, **kwargs: Any) -> tuple[Any, Figures]:
        results = []
        rows = profiler.profile(lambda: results.append(func(op, runs, *args, **kwargs)))
        record = _peaks(rows)
        for direction in ("forward", "backward"):
            if total := figures.kernel_milliseconds(_of_direction(rows, direction)):
                record[f"avg_time_{direction}_{op.__name__}"] = round(total / runs, 4)
        return results[0], record

    return profiled


def python_profile(func: Callable[..., Any]) -> Profiled:
    """Wall times, with `func` called once for each run."""

    @functools.wraps(func)
    def profiled(op: Callable[..., Any], runs: int, *args: Any, **kwargs: Any) -> tuple[Any, Figures]:
        last: list[Any] = []
        step = Pass(prepare=last.clear, run=lambda: last.append(func(op, 1, *args, **kwargs)), results=list)
        seconds = timing.time_calls(step, least=runs)
        return last[0], figures.wall_figures(op.__name__, seconds)

    return profiled
