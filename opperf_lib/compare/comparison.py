"""The result of comparing two sides, as plain data."""

import re
from dataclasses import dataclass, replace
from typing import Self

from opperf_lib.catalog.case import Case
from opperf_lib.catalog.kinds import OPERATOR
from opperf_lib.catalog.model import names_a_model
from opperf_lib.compare.explanation import Explanation
from opperf_lib.compare.values.agreement import Agreement
from opperf_lib.compare.verdicts import Verdict
from opperf_lib.meters.meter import Meter
from opperf_lib.records import FORMAT, BuildInfo, Conditions, Metric, NoResult, Reason, Status
from opperf_lib.runner.plan import ReportHeader


@dataclass(frozen=True, kw_only=True)
class Result:
    operator: str
    case: str
    metric: Metric
    verdict: Verdict
    ratio: float | None = None  # head over base
    interval: tuple[float, float] | None = None  # the one that the verdict rests on
    interval_95: tuple[float, float] | None = None  # of this result alone
    base: float | None = None
    head: float | None = None
    pairs: int = 0
    deviation: float | None = None  # of the pairs' log ratios: the noise that pairing leaves
    detectable: float | None = None
    reason: str | None = None
    output_change: str | None = None
    agreement: Agreement | None = None  # with the first result of a forward pass, across models or dtypes
    accepted: str | None = None  # the reason given in the configuration
    output_accepted: str | None = None  # likewise, for its changed output
    elements: int = 0
    calls: int | None = None
    is_lead: bool = False  # a model's layer, measured alone: the whole graph gives the answer
    lead_of: str | None = None  # the label of that graph
    reason_code: Reason | None = None
    intermittent: str | None = None  # how often, and how, a side failed that also ran
    calls_made: int | None = None  # timed, by the side that made fewer: in all, or in its shortest long run
    follows: Metric | None = None  # the metric whose verdict this one of a long run only repeats
    how: str | None = None  # how the calls of a long run part from the typical one
    is_follow_up: bool = False  # nobody asked for it: the calls of a timing showed a cost that their median hides
    was_busy: bool = False  # other processes' time could not be kept out, so the size may be too large
    # Of each pair in which both sides gave a number: the base's and the head's, and for a time the
    # log ratio, the number of turns and their scatter. More pairs can be added to these later.
    pair_values: tuple[tuple[float, float], ...] = ()
    pair_estimates: tuple[tuple[float, int, float], ...] = ()
    pair_forks: tuple[int, ...] = ()  # behind each estimate; left out where each had one
    # A benchmark's own number may be zero or negative. It then has no ratio, and this interval of head less base.
    difference_95: tuple[float, float] | None = None
    generated_code: int | None = None  # the bytes of a peak's change that are kernels which oneDNN has generated
    noun: str = OPERATOR  # these three are the case's
    unit: str | None = None
    higher_is_better: bool = False

    def __post_init__(self) -> None:
        if self.reason and self.reason_code is None:
            object.__setattr__(self, "reason_code", NoResult(Status.SKIPPED, self.reason).code)
        base, head = self.base or 0, self.head or 0
        if self.ratio and self.metric.meter.is_read_by_the_case and min(base, head) <= 0:  # as earlier reports have it
            vars(self).update(ratio=None, interval=None, interval_95=None, difference_95=(head - base, head - base))

    @property
    def meter(self) -> Meter:
        """The metric's meter, with the case's own unit and direction."""
        return self.metric.meter.of_one_case(self.unit, self.higher_is_better)

    @property
    def has_passes(self) -> bool:
        return self.noun == OPERATOR

    @property
    def words(self) -> str:
        return self.metric.words if self.has_passes else self.metric.words_without_pass

    @property
    def has_size(self) -> bool:
        """Whether the two sides' numbers were set against each other, by a ratio or a difference."""
        return self.ratio is not None or self.difference_95 is not None

    @property
    def is_exact(self) -> bool:
        """Whether its verdict rests on readings that repeat, and not on statistics."""
        ends = self.difference_95 or self.size_interval
        return self.metric.meter.repeats_exactly or (ends is not None and ends[0] == ends[1])

    @property
    def size_interval(self) -> tuple[float, float] | None:
        """What to show beside the ratio. Older reports have only the interval that the verdict rests on."""
        return self.interval_95 or self.interval

    @property
    def higher_is_worse(self) -> bool:
        return self.meter.higher_is_worse

    @property
    def worsening(self) -> float | None:
        """The ratio, turned so that above 1 is worse."""
        return self.ratio if self.higher_is_worse or not self.ratio else 1 / self.ratio

    @property
    def worsening_interval(self) -> tuple[float, float] | None:
        ends = self.size_interval
        return ends if self.higher_is_worse or not ends else (1 / ends[1], 1 / ends[0])

    @property
    def loss_interval(self) -> tuple[float, float] | None:
        """By how much head is worse, in the meter's unit. A result has this even where it has no ratio."""
        ends = self.difference_95
        if (ratios := self.size_interval) and self.base:
            ends = (ratios[0] - 1) * self.base, (ratios[1] - 1) * self.base
        return ends if self.higher_is_worse or not ends else (-ends[1], -ends[0])

    @property
    def is_of_a_model(self) -> bool:
        return names_a_model(self.case)

    @property
    def is_wrong(self) -> bool:
        return bool(self.output_change) and self.output_accepted is None

    @property
    def disagrees(self) -> bool:
        return bool(self.agreement and self.agreement.falls_short)

    @property
    def stands_alone(self) -> bool:
        """Whether it is an answer of its own, and neither a lead to another nor its echo."""
        return not self.is_lead and self.follows is None

    @property
    def is_alarm(self) -> bool:
        return self.verdict in (Verdict.WORSE, Verdict.BROKEN) and self.accepted is None and self.stands_alone


@dataclass(frozen=True, kw_only=True)
class Comparison(ReportHeader):
    format: int = FORMAT
    kind: str = "compare"
    base: BuildInfo
    head: BuildInfo
    threshold: float
    memory_floor: int
    options: tuple[str, ...] = ()  # what a command needs, besides --op, to reach these cases again
    results: tuple[Result, ...]
    explanations: tuple[Explanation, ...] = ()  # of some of the results, where they were asked for

    @property
    def sides(self) -> tuple[Conditions, Conditions]:
        base, head = (self._conditions_of(side) for side in (self.base, self.head))
        return base, head

    def _conditions_of(self, side: BuildInfo) -> Conditions:
        return replace(
            self.conditions,
            device=side.device or self.device,
            dtype=side.dtype or self.dtype,
            threads=side.threads or self.threads,
            env=tuple(side.variables.items()),
            processes=side.processes,
        )

    @property
    def other_packages(self) -> dict[str, tuple[str | None, str | None]]:
        """The versions of the Python and packages in which the sides differ. Those that the user named come first."""
        if not (self.base.python and self.head.python):
            return {}
        before, after = ({"Python": side.python, **side.packages} for side in (self.base, self.head))
        named = re.findall(r"[a-z0-9-]+", " ".join(self.base.added + self.head.added).lower().replace("_", "-"))
        names = sorted(before | after, key=lambda name: (name != "Python", name not in named, name))
        return {name: (before.get(name), after.get(name)) for name in names if before.get(name) != after.get(name)}

    @property
    def without_leads(self) -> Self:
        return replace(self, results=tuple(result for result in self.results if result.stands_alone))

    def with_least_agreement(self, least: float) -> Self:
        """A model whose answers could not be read does not agree. Nor does any case, if none's could."""
        judged = self.without_leads.results
        read = {one.case for one in judged if one.agreement}
        unread = {one.case: one for one in reversed(judged) if one.case not in read and (one.is_of_a_model or not read)}

        def held_to_it(result: Result) -> Result:
            if unread.get(result.case) is result:
                return replace(result, agreement=Agreement(reason="a side gave none", least=least))
            if result.agreement and not result.is_lead:
                return replace(result, agreement=replace(result.agreement, least=least))
            return result

        return replace(self, results=tuple(map(held_to_it, self.results)))

    def drawn(self, label: str) -> Case | None:
        """The case with this label, if it was made up for this report, so that no option can choose it."""
        return None

    def count(self, verdict: Verdict) -> int:
        return sum(result.verdict is verdict for result in self.results)


@dataclass(frozen=True, kw_only=True)
class Explained(Comparison):
    """A comparison that was made for the sake of its explanations."""

    kind: str = "explain"
