"""Decorators for a function `(op, runs, **inputs)`: they return its result and a record."""

import functools
from collections.abc import Callable
from typing import Any

from opperf_lib.classic import figures
from opperf_lib.classic.figures import Figures
from opperf_lib.measure import profiler, timing
from opperf_lib.measure.workload import Pass

Profiled = Callable[..., tuple[Any, Figures]]


def cpp_profile(func: Callable[..., Any]) -> Profiled:
    """Kernel times from MXNet's profiler, which this leaves stopped and with new settings."""

    @functools.wraps(func)
    def profiled(op: Callable[..., Any], runs: int, *args: Any, **kwargs: Any) -> tuple[Any, Figures]:
        results = []
        rows = profiler.profile(lambda: results.append(func(op, runs, *args, **kwargs)))
        record = {
            f"max_storage_mem_alloc_{name.split()[1]}": row.most
            for name, row in rows.items()
            if name.startswith("Memory:")
        }
        for direction in ("forward", "backward"):
            own = {name: row for name, row in rows.items() if ("_backward" in name) == (direction == "backward")}
            if total := figures.kernel_milliseconds(own):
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
