"""What one pair's turns say, and when they have said enough. `first` has one turn more than `second`."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

_LEAST_TURNS = 3
_FIRST_LOOK, _TURNS_BETWEEN_LOOKS = 2, 4
_TOLERANCE_IN_OVERTIME = 2
# A few pairs can agree by luck, so no interval assumes less noise than this, and no pair need be more precise.
LEAST_DEVIATION = 0.015
OUTLASTS_CACHES = 0.003  # seconds; in a longer call, filling them is a small share
_ERROR_PER_DEVIATION = 1.86  # the standard error of a median, from the median absolute deviation


@dataclass(frozen=True)
class Estimate:
    log_ratio: float
    turns: int = 1
    scatter: float = 0.0  # over the root of `turns`, the error of `log_ratio` within this pair
    forks: int = 1  # how often the pair measured it anew, each time with its own luck


def estimate(first: Sequence[float], second: Sequence[float]) -> Estimate:
    """Each turn is set against the one before it and the one after, so that drift cancels."""
    neighbours = [*zip(first[:-1], second, strict=True), *zip(first[1:], second, strict=True)]
    ratios = [math.log(turn / beside) for beside, turn in neighbours]
    centre = statistics.median(ratios)
    deviation = statistics.median(abs(ratio - centre) for ratio in ratios)
    return Estimate(centre, len(second), _ERROR_PER_DEVIATION * deviation)


def combined(estimates: Sequence[Estimate]) -> Estimate:
    """One pair's estimate, from those of its forks."""
    log_ratio, turns = statistics.fmean(one.log_ratio for one in estimates), sum(one.turns for one in estimates)
    return Estimate(log_ratio, turns, pooled_scatter(estimates), len(estimates))


def pooled_scatter(estimates: Sequence[Estimate]) -> float:
    return math.sqrt(statistics.fmean([one.scatter**2 for one in estimates], [one.turns for one in estimates]))


def enough(
    first: Sequence[float],
    second: Sequence[float],
    seconds_left: float,
    precision: float = LEAST_DEVIATION,
    overtime: float = 0.0,
    leeway: float = 0.0,
) -> bool:
    """A steady case stops early, which leaves the time to those that need it.

    A very noisy one goes on for up to `overtime` seconds, since turns cost less than further pairs would.
    One whose log ratio is plainly within `leeway` of 0 stops at once.
    """
    count = len(second)
    if count and leeway and abs((found := estimate(first, second)).log_ratio) + found.scatter / count < leeway:
        return True
    if seconds_left + overtime <= 0 and count >= _LEAST_TURNS:
        return True
    if count < _FIRST_LOOK or (count > _TURNS_BETWEEN_LOOKS and count % _TURNS_BETWEEN_LOOKS):
        return False
    # A few turns can agree by luck, so they must agree more closely.
    error = estimate(first, second).scatter * (1 + _FIRST_LOOK / count) / math.sqrt(count)
    return error <= precision * (1 if seconds_left > 0 else _TOLERANCE_IN_OVERTIME)
