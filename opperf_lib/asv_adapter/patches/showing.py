"""Keeps the tables of `asv run` and `asv show` to what was chosen and measured, and gives each number its unit."""

import itertools
import math
from collections.abc import Iterable
from typing import Any

from asv import runner, util
from asv.commands import compare as compare_command
from asv.commands.show import Show

from opperf_lib.archive.results import is_ours
from opperf_lib.asv_adapter.patches.wrapping import wrap

_NEED_NO_NAME = ("seconds", "bytes", "unit", None)


@wrap(runner, "format_benchmark_result")
def _show_only_measured(show: Any, stored: Any, benchmark: Any) -> Any:
    """The table of a run would have a row of n/a for every case that was not chosen."""
    measured = _only_measured(stored, benchmark)
    return show(stored, measured) if measured else ("skipped", None)


@wrap(Show, "_print_results")
def _print_only_chosen(show: Any, conf: Any, commit: str, stored: Any, benchmarks: Any, **options: Any) -> None:
    """`asv show --bench` would print every combination of a benchmark of which one matches."""
    for name, benchmark in benchmarks.items():
        if benchmark["params"]:
            every = list(itertools.product(*benchmark["params"]))
            benchmarks[name] = _narrowed(benchmark, (every[at] for at in benchmarks.benchmark_selection[name]))
    show(conf, commit, stored, benchmarks, **options)


@wrap(Show, "_print_benchmark")
def _print_only_measured(show: Any, machine: str, stored: Any, benchmark: Any, **options: Any) -> None:
    if measured := _only_measured(stored, benchmark):
        show(machine, stored, measured, **options)


def _only_measured(stored: Any, benchmark: Any) -> Any:
    """None if nothing of one of opperf's classes was. In a user's benchmark, n/a tells of a skip."""
    if not is_ours(benchmark["name"], benchmark["params"]):
        return benchmark
    values = stored.get_result_value(benchmark["name"], benchmark["params"])
    measured = [
        combination
        for combination, value in zip(itertools.product(*benchmark["params"]), values, strict=True)
        if value is None or not math.isnan(value)
    ]
    return _narrowed(benchmark, measured) if measured else None


def _narrowed(benchmark: Any, combinations: Iterable[tuple[str, ...]]) -> Any:
    return benchmark | {"params": [list(dict.fromkeys(axis)) for axis in zip(*combinations, strict=True)]}


def _with_unit(show: Any, value: Any, unit: str | None, err: float | None = None) -> str:
    """asv names only seconds and bytes. It splits a row of its table at spaces, so a unit has none."""
    has_number = isinstance(value, int | float) and not math.isnan(value)
    shown: str = show(value, unit, err=err)
    return shown + "_".join(str(unit).split()) if has_number and unit not in _NEED_NO_NAME else shown


wrap(util, "human_value")(_with_unit)
wrap(compare_command, "human_value")(_with_unit)
