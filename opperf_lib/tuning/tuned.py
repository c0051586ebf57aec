"""The report of `tune`, as plain data."""

from dataclasses import dataclass
from enum import StrEnum

from opperf_lib.compare.advice import Advice, Way
from opperf_lib.compare.comparison import Comparison
from opperf_lib.records import FORMAT, BuildInfo, Metric
from opperf_lib.runner.plan import ReportHeader


class Goal(StrEnum):
    LATENCY = "latency"
    THROUGHPUT = "throughput"


@dataclass(frozen=True, kw_only=True)
class Tried(Way):
    ratio: float | None = None  # in the screen, over the first build as given
    remark: str | None = None  # why it may not win, or has not


@dataclass(frozen=True)
class Paste:
    shell: str
    gluon: str | None  # only for a graph
    variant: str  # an entry of "variants" in asv.conf.json
    not_in_variant: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Tuned(ReportHeader):
    format: int = FORMAT
    kind: str = "tune"
    case: str
    metric: Metric
    goal: Goal
    first: BuildInfo
    best: Advice  # the first build as given, where nothing was shown to be faster
    paste: Paste
    tried: tuple[Tried, ...]
    is_complete: bool  # everything was tried, and every nominee settled
    confirmation: Comparison | None = None  # of the winner against the first
