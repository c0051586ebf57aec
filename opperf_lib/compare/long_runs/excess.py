"""Judges a long run by its excess: the part of its change that the typical call does not account for.

A stall or a late slowdown repeats in every run, and a hiccup of the machine does not. So one pair
may clear a long run, and only an excess that stays gets the pairs that an alarm needs.
"""

import math
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from opperf_lib.compare import findings, verdicts
from opperf_lib.compare.comparison import Result
from opperf_lib.compare.evidence import Evidence
from opperf_lib.compare.intervals import LONG_RUNS_SHARE, PAIRS_TO_ALARM, PAIRS_TO_CLEAR
from opperf_lib.compare.long_runs import guard, patterns
from opperf_lib.compare.turns import Estimate
from opperf_lib.compare.verdicts import Judgement, Observation, Verdict
from opperf_lib.meters.meter import Scale
from opperf_lib.records import NoResult, Status

_LUCK_OF_A_FORK = 0.15  # how far its typical calls may lie from the verdict on them, as a log ratio
_PAIRS_TO_SIZE, _PAIRS_UNLESS_LARGE = 6, 8
_PLAIN = 3  # thresholds; an excess so large in every pair is shown, however much its size scatters
_DISTURBED = 0.005  # of the calls; half of those that make a tail
_BEYOND_DISTURBANCE = 4  # times; no neighbour lengthens a tail so much
_ECHOES = 3  # a long run holds a result, and its copy, where one call held the result alone
_CHANGES = {True: Verdict.WORSE, False: Verdict.BETTER}


@dataclass
class LongEvidence(Evidence):
    """`timings` is how many results of long runs the report may judge."""

    leader: Result | None = None  # the verdict on the metric of one call, if the report has one
    is_follow_up: bool = False
    follows: bool = False

    def add(self, observations: Iterable[Observation]) -> None:
        every = [*self.observations, *(self._without_luck(seen) for seen in observations)]
        # A run may have time for a tail in one pair and not in the next, which is no failure.
        self.observations = [seen for seen in every if not _is_skipped(seen)] or every
        self.follows = False
        if by_gaps := verdicts.judge_gaps(self.observations):
            self.judgement = by_gaps
            self.follows = self.leader is not None and self.leader.verdict is by_gaps.verdict is not Verdict.SKIPPED
        elif self.metric.meter.repeats_exactly:
            self._judge_memory()
        else:
            self._judge_time()

    def result(self) -> Result:
        found = super().result()
        runs = [seen.long_runs for seen in self.observations if seen.long_runs]
        is_told = self.leader is not None and self.leader.output_change is not None
        return replace(
            found,
            calls_made=min((len(run.head.seconds) for run in runs), default=None),
            follows=self.metric.leader if self.follows else None,
            how=self._how() if found.verdict in _CHANGES.values() and not self.follows else None,
            is_follow_up=self.is_follow_up,
            was_busy=guard.was_busy([max(run.base.inflated, run.head.inflated) for run in runs]),
            output_change=None if is_told else found.output_change,
            pair_values=(),  # without their typical calls, the pairs could not be resumed
            pair_estimates=(),
        )

    @property
    def _is_imprecise(self) -> bool:
        if self.rules.precision is not None and 0 < len(self._estimates) < PAIRS_TO_CLEAR:
            return True
        return len(self._estimates) < _PAIRS_UNLESS_LARGE and super()._is_imprecise

    @property
    def _led(self) -> float:
        """The log ratio that the typical call accounts for. A slowdown that raises no alarm excuses little."""
        if not (self.leader and self.leader.ratio):
            return 0.0
        led = math.log(self.leader.ratio)
        return led if self.leader.verdict is Verdict.WORSE else min(led, math.log1p(self.rules.threshold))

    def _may_only_follow(self, total: float) -> bool:
        """Whether a long run that is left unsure lies within what the typical call may have changed by."""
        ends = self.leader.size_interval if self.leader and self.leader.verdict is not Verdict.SAME else None
        return bool(ends) and abs(_excess(total, *map(math.log, ends or ()))) < math.log1p(self.rules.threshold)

    def _without_luck(self, seen: Observation) -> Observation:
        """What a fork's typical calls show beyond the verdict on them is its luck, and its long run has that too."""
        if not (seen.estimate and seen.long_runs and self.leader and self.leader.ratio):
            return seen
        total, led = seen.estimate.log_ratio, self._led
        typical = _within(seen.long_runs.typical, led - _LUCK_OF_A_FORK, led + _LUCK_OF_A_FORK)
        luck = _within(total, 0, led, typical) - _within(total, 0, led)
        return replace(seen, estimate=Estimate(total - luck))

    def _judge_time(self) -> None:
        """Reading the result dilutes a change, so all from none to that of the typical call only follows it."""
        totals = [one.log_ratio for one in self._estimates]
        excesses = [_excess(total, self._led) for total in totals]
        middle, limit = abs(statistics.median(excesses)), math.log1p(self.rules.threshold)
        size = verdicts.own_interval(self._estimates, self.rules)
        if middle < limit:
            self.judgement = Judgement(self._verdict_of_a_follower(statistics.median(totals), limit), True, size)
            self.follows = self.judgement.verdict is not Verdict.SAME
            return
        if self._is_disturbed and middle < math.log(_BEYOND_DISTURBANCE):
            self.judgement = Judgement(Verdict.UNSURE, len(totals) >= PAIRS_TO_CLEAR, size, _BEYOND_DISTURBANCE)
            return
        if len(totals) >= PAIRS_TO_ALARM and (min(excesses) > _PLAIN * limit or max(excesses) < -_PLAIN * limit):
            has_a_size = size.is_within(self.rules.threshold) or len(totals) >= _PAIRS_TO_SIZE
            self.judgement = Judgement(_CHANGES[excesses[0] > 0], has_a_size, size)
            return
        budget = min(self.rules.pairs_unless_large or _PAIRS_UNLESS_LARGE, _PAIRS_UNLESS_LARGE)
        rules = replace(self.rules, pairs_unless_large=budget)
        sharing = round(self.timings * (1 - LONG_RUNS_SHARE) / LONG_RUNS_SHARE)
        own = verdicts.judge_time([Estimate(one) for one in excesses], rules, sharing, len(totals) - 1)
        is_in_doubt = own.verdict is Verdict.UNSURE and self._may_only_follow(statistics.median(totals))
        if own.verdict is Verdict.SAME or is_in_doubt:
            own = replace(own, verdict=self._verdict_of_a_follower(statistics.median(totals), limit))
            self.follows = own.verdict is not Verdict.SAME
        self.judgement = replace(own, interval=own.interval if own.interval and not self._led else size)

    def _verdict_of_a_follower(self, total: float, limit: float) -> Verdict:
        if (
            self.leader is None
            or abs(total) < limit
            or self.leader.verdict not in (_CHANGES[total > 0], Verdict.UNSURE)
        ):
            return Verdict.SAME
        return self.leader.verdict

    @property
    def _is_disturbed(self) -> bool:
        runs = [seen.long_runs for seen in self.observations if seen.long_runs]
        shares = [max(run.base.disturbed, run.head.disturbed) for run in runs]
        return self.metric.meter.is_easily_disturbed and statistics.median(shares) > _DISTURBED

    def _judge_memory(self) -> None:
        base, head, leader = self._values("base"), self._values("head"), self.leader
        self.judgement = verdicts.judge_memory(base, head, self.rules)
        gain = statistics.median(head) - statistics.median(base)
        if not leader or self.judgement.verdict is Verdict.SAME or leader.verdict is not _CHANGES[gain > 0]:
            return
        if abs(gain) <= _ECHOES * abs((leader.head or 0) - (leader.base or 0)):
            self.judgement, self.follows = replace(self.judgement, verdict=leader.verdict, settled=True), True

    def _how(self) -> str | None:
        """That of the pair in the middle."""
        pairs = [(seen.estimate.log_ratio, seen.long_runs) for seen in self.observations[1:] if seen.estimate]
        total, runs = sorted(pairs, key=lambda pair: pair[0])[len(pairs) // 2] if pairs else (0, None)
        if runs is None or abs(_excess(total, runs.typical)) < math.log1p(self.rules.threshold) / 2:
            return None
        if self.judgement.verdict is Verdict.WORSE:
            return patterns.how(runs.base, runs.head, runs.typical)
        return patterns.how(runs.head, runs.base, -runs.typical)


def following(result: Result, leader: Result | None, threshold: float) -> Result:
    """Marks a result that was judged by itself, as a whole run's CPU time is, if it has no excess over its leader."""
    if not (leader and leader.verdict is result.verdict and result.verdict not in (Verdict.SAME, Verdict.SKIPPED)):
        return result
    total, led = (math.log(one.ratio or 1) for one in (result, leader))
    limit = math.log1p(verdicts.threshold_for(threshold, None, result.metric))
    return replace(result, follows=leader.metric) if abs(_excess(total, led)) < limit else result


def with_peaks_of_leaks(results: Sequence[Result]) -> list[Result]:
    """A leak raises the peak of a long run too, and that is no second finding."""
    leaks = {one.case: one for one in results if one.metric.meter.scale is Scale.GAIN and one.calls_made}

    def marked(result: Result) -> Result:
        leak, is_peak = leaks.get(result.case), result.metric.leader and result.metric.meter.repeats_exactly
        if not (leak and is_peak and leak.verdict is result.verdict in _CHANGES.values()):
            return result
        is_explained = abs(findings.gain(result)) <= _ECHOES * abs(findings.gain(leak)) * (leak.calls_made or 0)
        return replace(result, follows=leak.metric) if is_explained else result

    return [marked(result) for result in results]


def _excess(total: float, *typical: float) -> float:
    return total - _within(total, 0, *typical)


def _within(value: float, *ends: float) -> float:
    return min(max(value, min(ends)), max(ends))


def _is_skipped(seen: Observation) -> bool:
    return all(isinstance(side, NoResult) and side.status is Status.SKIPPED for side in (seen.base, seen.head))
