"""The result of a sweep, as plain data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from opperf_lib.catalog.case import Case
from opperf_lib.compare.comparison import Comparison, Result
from opperf_lib.records import Metric


class Change(StrEnum):
    """In the order of their weight."""

    BROKEN = "broken"
    WRONG = "wrong"
    WORSE = "worse"
    BETTER = "better"


@dataclass(frozen=True)
class Bound:
    """Part of a rule. A quantity that is true or false counts as 1 or 0."""

    quantity: str
    least: float | None = None
    most: float | None = None

    def holds(self, value: float | None) -> bool:
        if value is None:
            return False
        return (self.least is None or value >= self.least) and (self.most is None or value <= self.most)


Rule = tuple[Bound, ...]


@dataclass(frozen=True)
class Scatter:
    """The screen's ratios against one quantity."""

    quantity: str  # in words
    inside: tuple[tuple[float, float], ...]
    outside: tuple[tuple[float, float], ...]


@dataclass(frozen=True, kw_only=True)
class Region:
    operator: str
    metric: Metric
    verdict: Change
    where: str  # the rule, in words
    rule: Rule | None  # None where no rule describes its draws
    case: str  # the label of its worst draw, or of an improvement's best
    ratio: float | None = None  # of that draw, as confirmed
    simplest: str | None = None  # the label of its simplest draw, if that was confirmed too
    draws: int = 0  # how many that the screen saw changed it holds
    checked: int = 0  # fresh draws inside the rule, made after it was fitted
    held: int = 0  # how many of those showed the change
    typical: tuple[float, float] | None = None  # the first and the ninth decile of their ratios
    elsewhere: tuple[float, float] | None = None  # likewise, of the draws outside all rules of its kind
    scatters: tuple[Scatter, ...] = ()

    @property
    def weight(self) -> tuple[int, float]:
        """Sorts the gravest first."""
        return list(Change).index(self.verdict), -max(self.ratio or 1, 1 / (self.ratio or 1))

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(filter(None, (self.simplest, self.case))))


@dataclass(frozen=True)
class Swept:
    operator: str
    draws: int  # that ran on both sides
    refused: int = 0  # by the base
    reason: str | None = None  # why it had no more, unless it simply had its share of the time


@dataclass(frozen=True)
class GridPoint:
    """One pass at a point of a user's grid, as the screen saw it."""

    operator: str
    point: str
    metric: Metric
    base: float
    ratio: float | None
    change: Change | None


@dataclass(frozen=True, kw_only=True)
class Sweep(Comparison):
    """`results` are those of the confirmed draws and of unsure suspects, after any that `compare` was asked for."""

    kind: str = "sweep"
    seed: int = 0
    draws: int = 0  # how many ran on both sides
    regions: tuple[Region, ...] = ()
    operators: tuple[Swept, ...] = ()
    calls: tuple[Case, ...] = ()  # the draws behind `results`
    grid: tuple[GridPoint, ...] = ()
    is_cut_short: bool = False  # a strong suspect had too few pairs for an alarm, so silence proves nothing
    sweep_threshold: float = 0.0  # `threshold` is that of the other cases, where there are any

    def __post_init__(self) -> None:
        object.__setattr__(self, "calls", tuple(map(as_drawn, self.calls)))

    @classmethod
    def of_shards(cls, shards: Sequence["Sweep"]) -> "Sweep":
        """The first, with what only a sweep has taken from all."""
        return replace(
            shards[0],
            is_cut_short=any(shard.is_cut_short for shard in shards),
            draws=sum(shard.draws for shard in shards),
            regions=tuple(sorted((one for shard in shards for one in shard.regions), key=lambda one: one.weight)),
            operators=tuple(one for shard in shards for one in shard.operators),
            calls=tuple(one for shard in shards for one in shard.calls),
            grid=tuple(one for shard in shards for one in shard.grid),
        )

    def after(self, cases: Comparison) -> "Sweep":
        """One report of this sweep and of a comparison of the same sides."""
        judged = {one.case for one in cases.results}  # a user's own case may have been drawn as it is
        drawn = {(one.case, one.metric): one for one in self.results}
        results = {**drawn, **{(one.case, one.metric): one for one in cases.results}}
        calls = tuple(one for one in self.calls if one.label not in judged)
        regions = tuple(
            replace(one, simplest=None) if one.simplest in judged else one
            for one in self.regions
            if one.case not in judged
        )
        own: dict[str, Any] = vars(cases) | {"kind": self.kind, "results": tuple(results.values())}
        return replace(self, **own, calls=calls, regions=regions)

    def drawn(self, label: str) -> Case | None:
        return next((case for case in self.calls if case.label == label), None)

    @property
    def confirmed(self) -> list[Case]:
        labels = {label for region in self.regions for label in region.labels}
        return [case for case in self.calls if case.label in labels]

    def results_of(self, region: Region) -> list[Result]:
        of_pass = {one.case: one for one in self.results if one.metric is region.metric}
        return [of_pass[label] for label in region.labels]


def as_drawn(case: Case) -> Case:
    """JSON gives a case's attributes back as lists, which MXNet does not always take for tuples."""
    return replace(case, attrs={name: _tupled(value) for name, value in case.attrs.items()})


def _tupled(value: object) -> object:
    return tuple(map(_tupled, value)) if isinstance(value, list) else value
