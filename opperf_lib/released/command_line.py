"""The request and the groups of options that a program may have built a command of its own from."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from opperf_lib.api import keywords
from opperf_lib.api.circumstances import Changes
from opperf_lib.api.reports import check_cluster
from opperf_lib.api.request import UserRequest
from opperf_lib.cli import options
from opperf_lib.cli.destination import Destination
from opperf_lib.records import USUAL_METRICS, Metric
from opperf_lib.report.kinds import Report
from opperf_lib.runner.plan import Plan
from opperf_lib.runner.pool import DEFAULT_TIMEOUT

_KEYWORDS = {
    "categories": "category",
    "operators": "op",
    "case_files": "cases",
    "shapes": "shape",
    "metrics": "metric",
    "also_metrics": "also_metric",
}


@dataclass(frozen=True)
class Request(UserRequest):
    repo: str | None = None
    suite: str | None = None
    categories: tuple[str, ...] = ()
    operators: tuple[str, ...] = ()
    case_files: tuple[Path, ...] = ()
    model: Path | None = None
    shapes: tuple[str, ...] = ()
    shard: str | None = None
    affected: bool = False
    metrics: tuple[str, ...] = ()
    device: str | None = None
    dtype: str | None = None
    threads: int | str | None = None
    stock_malloc: bool = False
    timeout: float = DEFAULT_TIMEOUT
    threshold: str | None = None
    pairs: int | None = None
    cluster: str | None = None
    outputs: tuple[Path, ...] = ()
    format_name: str = "table"
    _: KW_ONLY
    env: Mapping[str, str] = field(default_factory=dict)
    base: Changes = field(default_factory=Changes)
    head: Changes = field(default_factory=Changes)
    also_metrics: tuple[str, ...] = ()
    usual_metrics: tuple[Metric, ...] = USUAL_METRICS
    fuse: bool = False
    with_layers: bool = True
    bench: tuple[str, ...] = ()
    variant: str | None = None
    folder: Path | None = None

    @cached_property
    def given(self) -> Any:  # type: ignore[override]
        sides = {f"{side}_{name}": value for side in ("base", "head") for name, value in vars(vars(self)[side]).items()}
        return {_KEYWORDS.get(name, name): value for name, value in vars(self).items()} | sides

    def plan(self, build: str | None, head: str | None = None) -> Plan:
        check_cluster(self.cluster, self.given)
        return super().plan(build, head)

    def deliver(self, report: Report) -> None:
        Destination(self.outputs, self.format_name).deliver(report)


def _spread(*, cluster: keywords.Cluster = None) -> None:
    """Only its keyword is used."""


repo: Any = options.of(keywords.OfRepository)
cases: Any = options.of(keywords.OfCases)
measuring: Any = options.of(keywords.OfMetrics, keywords.OfConditions)
judging: Any = options.of(keywords.OfRules)
cluster: Any = options.of(_spread)
