"""What the pairs have shown of one case and metric so far, and the result that follows. No process, no clock."""

import math
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from opperf_lib.catalog.case import Case, operator_of
from opperf_lib.compare import own_numbers, verdicts, whole_runs
from opperf_lib.compare.comparison import Result
from opperf_lib.compare.intervals import PAIRS_TO_CLEAR
from opperf_lib.compare.long_runs import guard
from opperf_lib.compare.turns import Estimate
from opperf_lib.compare.verdicts import Judgement, Observation, Rules, Verdict
from opperf_lib.records import Metric, NoResult

_LOOKS_AT_A_CHANGED_OUTPUT = 3  # it must show twice, since an output may hold memory that was never written


@dataclass
class Evidence:
    case: Case
    metric: Metric
    rules: Rules
    timings: int  # how many the whole report judges
    observations: list[Observation] = field(default_factory=list)
    judgement: Judgement = field(default_factory=lambda: Judgement(Verdict.UNSURE, settled=False))

    def __post_init__(self) -> None:
        threshold = verdicts.threshold_for(self.rules.threshold, self.case, self.metric)
        floor = verdicts.floor_for(self.rules.memory_floor, self.case, self.metric)
        is_raised = self.rules.is_raised or threshold > self.rules.threshold
        self.rules = replace(self.rules, threshold=threshold, memory_floor=floor, is_raised=is_raised)

    def resume(self, stored: Result) -> None:
        """Takes up the pairs of an earlier result, and judges them by these rules."""
        forks = iter(stored.pair_forks)
        estimates = (Estimate(*one, next(forks, 1)) for one in stored.pair_estimates)
        alike = Observation(0, 0, output_change=stored.output_change, agreement=stored.agreement)
        alike = replace(alike, generated_code=stored.generated_code or 0)
        *self.observations, last = (
            replace(alike, base=base, head=head, estimate=next(estimates, None)) for base, head in stored.pair_values
        )
        self.add([last])

    def add(self, observations: Iterable[Observation]) -> None:
        earlier, earlier_pairs = len(self._estimates), len(self._pairs)
        self.observations.extend(observations)
        if self.case.whole_run and (cost := self.observations[0].cost):
            most = whole_runs.affordable_pairs(self.case.whole_run, cost, self.rules.most_pairs)
            self.rules = replace(self.rules, most_pairs=most)
        if by_gaps := verdicts.judge_gaps(self.observations):
            self.judgement = by_gaps
        elif self.metric.meter.is_read_by_the_case:
            self.judgement = own_numbers.judge(self._pairs, self.rules, self.timings, earlier_pairs)
        elif self.metric.meter.repeats_exactly:
            self.judgement = verdicts.judge_memory(self._values("base"), self._values("head"), self.rules)
        else:
            self.judgement = verdicts.judge_time(self._estimates, self.rules, self.timings, earlier)
        if not self.metric.meter.of_one_case(self.case.unit, self.case.higher_is_better).higher_is_worse:
            self.judgement = self.judgement.turned()

    @property
    def wants_pairs(self) -> bool:
        if len(self.observations) >= self.rules.most_pairs:
            return False
        may_recur = bool(self._failures("head") and self._values("head")) and self.judgement.verdict in _OF_NUMBERS
        may_stall = len(self.observations) < PAIRS_TO_CLEAR and guard.wants_another_look(self.calls)
        is_open = may_recur or may_stall or self._has_unconfirmed_change or self._is_imprecise
        return not self.judgement.settled or is_open

    @property
    def pairs_to_come(self) -> int:
        """A guess, for the time left: what screening has not settled usually takes a few more."""
        had = len(self.observations)
        least = self.rules.pairs_to_clear if self.metric.meter.takes_turns else 1
        return min(least - had if had < least else PAIRS_TO_CLEAR, self.rules.most_pairs - had) * self.wants_pairs

    @property
    def is_nearly_cleared(self) -> bool:
        """Whether `pairs_to_come` will most likely do."""
        return self.looks_unchanged and len(self.observations) < self.rules.pairs_to_clear

    @property
    def is_suspect(self) -> bool:
        """Whether its outputs must be looked at again: one was odd, or a failure kept them from being seen."""
        return bool(self._failures("base") or self._failures("head")) or self._has_unconfirmed_change

    @property
    def looks_unchanged(self) -> bool:
        """Whether there is an estimate, and it lies within the threshold."""
        if not (log_ratios := [one.log_ratio for one in self._estimates]):
            return False
        return abs(statistics.fmean(log_ratios)) < math.log1p(self.rules.threshold)

    @property
    def calls(self) -> guard.Forks:
        return [fork for seen in self.observations for fork in seen.calls]

    def result(self) -> Result:
        interval, estimates = self.judgement.interval, self._estimates
        base, head = (statistics.median_low(values) if (values := self._values(side)) else None for side in _SIDES)
        ends = own_ends = (interval.low, interval.high) if interval else None
        if interval and base and estimates:
            head = base * interval.ratio  # the two medians could come from different states of the machine
            own = verdicts.own_interval(estimates, self.rules)
            own_ends = own.low, own.high
        difference = None
        if self.metric.meter.is_read_by_the_case and self._pairs and self.judgement.verdict in _OF_NUMBERS:
            if interval:
                own_ends = own_numbers.interval_95(self._pairs, self.rules)
            elif not own_numbers.have_a_ratio(self._pairs):
                difference = own_numbers.interval_95(self._pairs, self.rules)
        failures = self._failures("base") + self._failures("head")
        log_ratios, changes = [one.log_ratio for one in estimates], self._output_changes
        forks = tuple(one.forks for one in estimates)
        return Result(
            operator=operator_of(self.case.label),
            case=self.case.label,
            metric=self.metric,
            verdict=self.judgement.verdict,
            ratio=interval.ratio if interval else None,
            interval=ends,
            interval_95=own_ends,
            base=base,
            head=head,
            pairs=len(self.observations),
            deviation=statistics.stdev(log_ratios) if len(log_ratios) > 1 else None,
            detectable=self.judgement.detectable,
            reason=failures[-1].reason if failures else None,
            output_change=changes[0] if len(changes) >= min(2, len(self.observations)) and changes else None,
            agreement=next((seen.agreement for seen in self.observations if seen.agreement), None),
            elements=self.case.elements,
            calls=self.case.calls,
            is_lead=not self.case.raises_alarms,
            lead_of=self.case.lead_of,
            reason_code=failures[-1].code if failures else None,
            intermittent=self._intermittent(),
            calls_made=min(sum(fork[side].count for fork in self.calls) for side in (0, 1)) or None,
            was_busy=guard.was_busy([side.inflated for fork in self.calls for side in fork]),
            pair_values=tuple((_short(before), _short(after)) for before, after in self._pairs),
            pair_estimates=tuple((_short(one.log_ratio), one.turns, _short(one.scatter)) for one in estimates),
            pair_forks=forks if max(forks, default=1) > 1 else (),
            difference_95=difference,
            generated_code=statistics.median_low([seen.generated_code for seen in self.observations] or [0]) or None,
            noun=self.case.noun,
            unit=self.case.unit,
            higher_is_better=self.case.higher_is_better,
        )

    def _intermittent(self) -> str | None:
        told = [
            f"the {side} failed in {len(failures)} of {len(self.observations)} processes: {failures[-1].reason}"
            for side in _SIDES
            if (failures := self._failures(side)) and self._values(side)
        ]
        return "; ".join(told) or None

    @property
    def _output_changes(self) -> list[str]:
        """A benchmark may draw inputs that no seed reaches. Then the base differs from itself, and only form counts."""
        both = [(before, after) for before, after in (seen.outputs for seen in self.observations) if before and after]
        if any(verdicts.output_change(both[0][0], before) for before, _ in both[1:]):
            is_of_one_form = not any(verdicts.change_of_form(both[0][0], before) for before, _ in both)
            return [change for pair in both if is_of_one_form and (change := verdicts.change_of_form(*pair))]
        return [change for seen in self.observations if (change := seen.how_outputs_changed)]

    @property
    def _has_unconfirmed_change(self) -> bool:
        seen_at = [at for at, seen in enumerate(self.observations) if seen.how_outputs_changed]
        return len(seen_at) == 1 and len(self.observations) <= seen_at[0] + _LOOKS_AT_A_CHANGED_OUTPUT

    @property
    def _is_imprecise(self) -> bool:
        estimates, rules = self._estimates, self.rules
        if rules.precision is None or self.judgement.verdict not in (Verdict.WORSE, Verdict.SAME):
            return False
        if not 1 < len(estimates) < (rules.pairs_unless_large or rules.most_pairs):
            return False
        own = verdicts.own_interval(estimates, rules)
        may_be_worse = self.judgement.verdict is Verdict.SAME and own.high > 1 + rules.threshold
        return may_be_worse or not own.is_within(rules.precision)

    def _values(self, side: str) -> list[float]:
        return [value for seen in self.observations if not isinstance(value := getattr(seen, side), NoResult)]

    def _failures(self, side: str) -> list[NoResult]:
        return [value for seen in self.observations if isinstance(value := getattr(seen, side), NoResult)]

    @property
    def _pairs(self) -> list[tuple[float, float]]:
        return [
            (seen.base, seen.head)
            for seen in self.observations
            if not isinstance(seen.base, NoResult) and not isinstance(seen.head, NoResult)
        ]

    @property
    def _estimates(self) -> list[Estimate]:
        return [seen.estimate for seen in self.observations if seen.estimate]


_SIDES = ("base", "head")
_OF_NUMBERS = (Verdict.WORSE, Verdict.BETTER, Verdict.SAME, Verdict.UNSURE)


def can_resume(result: Result) -> bool:
    """A result keeps only numbers, so it cannot be resumed if a side failed, or if its report kept none."""
    return len(result.pair_values) == result.pairs > 0


def without_false_praise(results: Sequence[Result]) -> tuple[Result, ...]:
    """A case that computes something else, or fails, is not better for being quick about it."""
    wrong = {one.case for one in results if one.output_change or one.verdict is Verdict.BROKEN}
    return tuple(
        replace(one, verdict=Verdict.UNSURE, reason="it does not give the results that it gave before")
        if one.verdict is Verdict.BETTER and one.case in wrong
        else one
        for one in results
    )


def _short(value: float) -> float:
    """Five digits keep a stored history small. A count of bytes stays whole."""
    return value if value == int(value) else float(f"{value:.5g}")
