"""Judges the numbers that a user's benchmark gives, one a process. They may be exact or noisy, zero or negative."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import replace

from opperf_lib.compare import verdicts
from opperf_lib.compare.intervals import PAIRS_TO_CLEAR
from opperf_lib.compare.turns import Estimate
from opperf_lib.compare.verdicts import Judgement, Rules, Verdict

Pairs = Sequence[tuple[float, float]]  # the base's number and the head's


def have_a_ratio(pairs: Pairs) -> bool:
    return min(map(min, pairs)) > 0


def judge(pairs: Pairs, rules: Rules, timings: int, earlier: int) -> Judgement:
    """Numbers that repeat are judged as peaks are, and the rest as times are. Without a ratio there is no interval."""
    if _repeat(pairs):
        judgement = verdicts.judge_memory([base for base, _ in pairs], [head for _, head in pairs], rules)
        if len(pairs) < PAIRS_TO_CLEAR:  # noisy counts often agree once or twice
            judgement = replace(judgement, verdict=Verdict.UNSURE, settled=False)
    else:
        judgement = verdicts.judge_time(_estimates(pairs), rules, timings, earlier)
    return judgement if have_a_ratio(pairs) else Judgement(judgement.verdict, judgement.settled)


def interval_95(pairs: Pairs, rules: Rules) -> tuple[float, float]:
    """The interval of their ratio or, where they have none, of head less base."""
    if _repeat(pairs):
        base, head = pairs[0]
        exact = head / base if have_a_ratio(pairs) else head - base
        return exact, exact
    own = verdicts.own_interval(_estimates(pairs), rules)
    if have_a_ratio(pairs):
        return own.low, own.high
    return math.log(own.low) * _typical_size(pairs), math.log(own.high) * _typical_size(pairs)


def _repeat(pairs: Pairs) -> bool:
    return len(set(pairs)) == 1


def _estimates(pairs: Pairs) -> list[Estimate]:
    """A difference, as a share of the numbers' size, stands in for a log ratio. For a small change they agree."""
    if have_a_ratio(pairs):
        return [Estimate(math.log(head / base)) for base, head in pairs]
    size = _typical_size(pairs)
    return [Estimate((head - base) / size) for base, head in pairs]


def _typical_size(pairs: Pairs) -> float:
    return statistics.fmean(abs(number) for pair in pairs for number in pair)
