"""Changes how asv's runner finds benchmarks: file by file, with none left out, and with opperf's attributes."""

import functools
import importlib
import io
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from asv_runner import discovery
from asv_runner.benchmarks._base import _get_first_attr
from asv_runner.benchmarks.track import TrackBenchmark

_get_benchmark = discovery._get_benchmark


def describe(folder: Path, module: str) -> list[dict[str, Any]]:
    """The module's benchmarks, as asv's `benchmarks.json` has them."""
    look_only_in([module])
    discovery.list_benchmarks(str(folder), text := io.StringIO())
    described: list[dict[str, Any]] = json.loads(text.getvalue())
    return described


def look_only_in(modules: Iterable[str], *, forgiving: bool = False) -> None:
    """asv would import every file, so one that fails or hangs would take all the others with it."""
    discovery.disc_modules = functools.partial(_import_each, tuple(modules), forgiving)


def _import_each(
    modules: Iterable[str], forgiving: bool, package: str, ignore_import_errors: bool = False
) -> Iterator[ModuleType]:
    for module in modules:
        try:
            yield importlib.import_module(f"{package}.{module}" if module else package)
        except Exception:
            if not (forgiving or ignore_import_errors):
                raise


def _get_with_attributes(name: str, module: ModuleType, owner: type | None, function: Any) -> Any:
    """asv hides what `skip_benchmark` marks. Listed as a skip, it shows where only one build leaves it out."""
    marks = vars(getattr(function, "__func__", function))
    is_skipped = marks.pop("skip_benchmark", False)
    try:
        benchmark = _get_benchmark(name, module, owner, function)
    finally:
        if is_skipped:
            marks["skip_benchmark"] = is_skipped
    if benchmark is None:
        return None
    if is_skipped:
        benchmark._setups, benchmark._teardowns, benchmark.setup_cache_key = [_skip], [], None
    benchmark.module = module.__name__.partition(".")[2]
    benchmark.check_outputs = _switch(benchmark, "check_outputs", default=True)
    benchmark.higher_is_better = isinstance(benchmark, TrackBenchmark) and _switch(benchmark, "higher_is_better")
    return benchmark


def _skip(*params: object) -> None:
    raise NotImplementedError("it is marked with skip_benchmark")


def _switch(benchmark: Any, name: str, default: bool = False) -> bool:
    """As for asv's own attributes, the method, its class or its module may set it."""
    value = _get_first_attr(benchmark._attr_sources, name, default)
    if value not in (True, False):
        raise TypeError(f"{name} of {benchmark.name} must be True or False, not {value!r}")
    return bool(value)


discovery._get_benchmark = _get_with_attributes
