"""Reads asv's result files. Only asv writes them."""

import ast
import functools
import itertools
import json
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from opperf_lib.catalog import code
from opperf_lib.catalog.code import is_ours as is_ours
from opperf_lib.errors import BadInput
from opperf_lib.records import Conditions, Metric

_METRICS = {metric.asv_name: metric for metric in Metric}


class DamagedResult(BadInput, ValueError):
    pass


class Series(NamedTuple):
    case: str
    dtype: str
    device: str
    metric: Metric

    @property
    def key(self) -> str:
        return "|".join(self)


class Point(NamedTuple):
    value: float | None  # None where the case failed
    high: float | None  # the upper quartile of its samples


@dataclass(frozen=True)
class Measurement:
    """One result file: a commit, on a machine, in an environment."""

    path: Path
    commit: str
    machine: str
    environment: str
    measured_at: float
    points: dict[Series, Point]  # without what was skipped or never chosen
    versions: dict[str, str] = field(default_factory=dict)  # of the code that gave them, by benchmark


def result_files(results_dir: Path) -> Iterator[Path]:
    return (path for path in sorted(results_dir.glob("*/*.json")) if path.name != "machine.json")


def result_file(results_dir: Path, machine: str, commit: str, environment: str) -> Path:
    return results_dir / machine / f"{commit[:8]}-{environment}.json"


def read_measurement(path: Path) -> Measurement:
    try:
        return _measurement_in(path)
    except (ValueError, LookupError, TypeError, AttributeError, SyntaxError, RecursionError):
        raise DamagedResult(f"{path}: not a result file of asv. `opperf track` sets it aside.") from None


def _measurement_in(path: Path) -> Measurement:
    data = json.loads(path.read_bytes())  # asv writes bare NaN, which strict readers refuse
    points, versions, started = {}, {}, [0.0]
    for name, row in data["results"].items():
        columns = dict(zip(data["result_columns"], row, strict=False))
        started.append(columns.get("started_at") or 0)
        versions[name] = columns.get("version") or ""
        nothing = itertools.repeat(None)
        figures = (columns.get(column) or nothing for column in ("result", "stats_q_75"))
        for series, value, high in zip(series_of(name, columns.get("params") or []), *figures, strict=False):
            if value is None or not math.isnan(value):
                points[series] = Point(value, high)
    return Measurement(
        path, data["commit_hash"], data["params"]["machine"], data["env_name"], max(started) / 1000, points, versions
    )


def listed_series(results_dir: Path) -> set[Series]:
    """The series that the benchmark classes listed when asv last looked."""
    return {series for name, one in listed_benchmarks(results_dir).items() for series in series_of(name, one["params"])}


def listed_benchmarks(results_dir: Path) -> dict[str, dict[str, Any]]:
    path = results_dir / "benchmarks.json"
    try:
        listed = json.loads(path.read_bytes()) if path.exists() else {}
    except ValueError:
        raise DamagedResult(f"{path}: not asv's list of benchmarks. `opperf track` sets it aside.") from None
    return {name: one for name, one in listed.items() if isinstance(one, dict)}


def series_of(benchmark: str, params: list[list[str]]) -> tuple[Series, ...]:
    """A benchmark's series, in asv's order. A metric that only a later opperf knows has none."""
    if is_ours(benchmark, params):
        metric = _METRICS.get(benchmark.rpartition(".")[2])
        return _series(metric, tuple(map(tuple, params))) if metric else ()
    return tuple(series_of_users(benchmark, combination) for combination in itertools.product(*params))


def series_of_users(benchmark: str, combination: code.Combination) -> Series:
    """A user's class has no axis for a dtype or a device, so it is filed under the usual ones."""
    return Series(code.label_of(benchmark, combination), Conditions.dtype, Conditions.device, code.metric_of(benchmark))


@functools.lru_cache(maxsize=1024)
def _series(metric: Metric, params: tuple[tuple[str, ...], ...]) -> tuple[Series, ...]:
    axes = [[ast.literal_eval(text) for text in axis] for axis in params]  # asv stores each one's repr
    return tuple(Series(case, dtype, device, metric) for case, dtype, device in itertools.product(*axes))
