"""Has the two sides of a pair make their long runs in turns, call for call."""

import math
from collections.abc import Sequence
from dataclasses import replace

from opperf_lib.compare import turns
from opperf_lib.compare.values import outputs
from opperf_lib.compare.verdicts import LongRuns, Observation
from opperf_lib.meters.long_run import CALLS, is_over
from opperf_lib.protocol import calls, messages
from opperf_lib.records import Metric, NoResult
from opperf_lib.runner.reading import PassReader

_SECONDS_FOR_A_LEAK = 0.25  # where no other metric needs the run
_MOST_SECONDS = 4.0  # of a run that has been lengthened
_SECONDS_OF_A_TURN, _MOST_CALLS_OF_A_TURN = 0.01, 50
_SHORT_CALL, _LEAD_IN = 0.0003, 2  # the first such calls of a turn would otherwise make the tail
# The typical calls are few, so that what starts late starts in the long run.
_TYPICAL_TURNS, _TYPICAL_CALLS_OF_A_TURN, _TYPICAL_SHARE = 5, 3, 0.1


class LongTurns:
    def __init__(self, base: PassReader, head: PassReader, *, head_first: bool, with_outputs: bool) -> None:
        self._base, self._head, self._with_outputs = base, head, with_outputs
        self._in_turn = (head, base) if head_first else (base, head)

    def observe(self, metrics: Sequence[Metric], seconds: float, *, closely: bool) -> list[Observation]:
        """`seconds` are for each side of each pass. With `closely`, it also gathers what a finding would say."""
        of_both = [metric for metric in metrics if not metric.leader]
        seen: dict[Metric, Observation] = {}
        forward_runs = None
        for backward in (False, True):
            own = [metric for metric in metrics if metric.leader and metric.is_backward == backward]
            if not (own or of_both):
                continue
            budget = seconds if own else min(seconds, _SECONDS_FOR_A_LEAK)
            runs = self._run(budget, backward=backward, closely=closely)
            seen |= self._read(own, runs)
            if own and runs and self._with_outputs and not (self._base.failure or self._head.failure):
                seen[own[0]] = self._examined(seen[own[0]], runs)
            forward_runs = forward_runs if backward else runs
        seen |= self._read(of_both, forward_runs)
        return [seen[metric] for metric in metrics]

    def _run(self, seconds: float, *, backward: bool, closely: bool) -> LongRuns | None:
        """None where a side has failed, or lacks the pass."""
        for side in self._in_turn:
            side.begin_long_run(backward=backward)
        if not (self._base.call_seconds or self._head.call_seconds):
            return None
        typical = self._typical(seconds) if self._base.call_seconds and self._head.call_seconds else 0.0
        self._take_turns([side for side in self._in_turn if side.call_seconds], seconds, typical)
        base, head = (side.call_seconds and side.ask(calls.EndLongRun(closely)) for side in (self._base, self._head))
        return LongRuns(base, head, typical) if base and head else None

    def _typical(self, seconds: float) -> float:
        slower = max(side.call_seconds for side in self._in_turn)
        count = min(max(int(seconds * _TYPICAL_SHARE / slower / 2), 1), _TYPICAL_TURNS)
        is_short = slower < turns.OUTLASTS_CACHES
        times: dict[PassReader, list[float]] = {self._base: [], self._head: []}
        for side in [self._base, *[self._head, self._base] * count]:
            block = messages.TimeBlock(side.call_seconds * _TYPICAL_CALLS_OF_A_TURN * (slower < _SHORT_CALL), is_short)
            if (time := side.ask(block)) is None:
                return 0.0
            times[side].append(time)
        return turns.estimate(times[self._base], times[self._head]).log_ratio

    def _take_turns(self, sides: Sequence[PassReader], seconds: float, typical: float) -> None:
        """A side that fails leaves the other to go on, since that may fail a few calls later."""
        timed, elapsed, made = dict.fromkeys(sides, 0.0), dict.fromkeys(sides, 0.0), 0
        lead_in = _LEAD_IN if min(side.call_seconds for side in sides) < _SHORT_CALL else 0
        call_seconds = min(side.call_seconds for side in sides)
        while made < CALLS and (running := [side for side in sides if not side.failure]):
            count = min(max(int(_SECONDS_OF_A_TURN / call_seconds), 1 + 5 * lead_in), _MOST_CALLS_OF_A_TURN)
            count = min(count, CALLS - made)
            is_too_large = False
            for side in running:
                if stretch := side.ask(calls.RunOn(count, lead_in)):
                    timed[side] += stretch.timed
                    elapsed[side] += stretch.elapsed
                    is_too_large |= stretch.is_too_large
                elif side.failure:
                    when = f"some {made + count:,} calls into a long run"
                    side.failure = replace(side.failure, reason=f"{side.failure.reason} ({when})")
            made += count
            call_seconds = min(elapsed[side] for side in running) / made or call_seconds
            if is_over(made, max(elapsed.values()), 0 if is_too_large else self._allowed(seconds, timed, typical)):
                break

    def _allowed(self, seconds: float, timed: dict[PassReader, float], typical: float) -> float:
        """A run that parts from the typical call gets longer by as much, or the cost that it finds would end it."""
        if not (timed.get(self._base) and timed.get(self._head)):
            return seconds
        excess = abs(math.log(timed[self._head] / timed[self._base])) - abs(typical)
        return max(seconds, min(seconds * math.exp(excess), _MOST_SECONDS))

    def _read(self, metrics: Sequence[Metric], runs: LongRuns | None) -> dict[Metric, Observation]:
        for side in self._in_turn:
            side.read(metrics)
        return {metric: replace(of_readings(metric, self._base, self._head), long_runs=runs) for metric in metrics}

    def _examined(self, seen: Observation, runs: LongRuns) -> Observation:
        change = outputs.examine(self._base, self._head)
        if self._base.failure or self._head.failure:
            return Observation(self._base.failure or seen.base, self._head.failure or seen.head)
        if change:
            return replace(seen, output_change=f"after a long run, {change}")
        if runs.head.strays and not runs.base.strays:
            told = f"{runs.head.strays:,} of {len(runs.head.seconds):,} calls gave another result for the same input"
            return replace(seen, output_change=told)
        return seen


def of_readings(metric: Metric, base: PassReader, head: PassReader) -> Observation:
    before, after = base.value(metric), head.value(metric)
    has_no_estimate = metric.meter.repeats_exactly or metric.meter.is_read_by_the_case
    if has_no_estimate or isinstance(before, NoResult) or isinstance(after, NoResult):
        return Observation(before, after)
    return Observation(before, after, turns.Estimate(math.log(after / before)))
