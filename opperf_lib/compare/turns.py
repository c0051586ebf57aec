"""What one pair's turns say, and when they have said enough. `first` has one turn more than `second`."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

_LEAST_TURNS = 3
_FIRST_LOOK, _TURNS_BETWEEN_LOOKS = 2, 8
# A few pairs can agree by luck, so no interval assumes less noise than this, and no pair need be more precise.
LEAST_DEVIATION = 0.015
_ERROR_PER_DEVIATION = 1.86  # the standard error of a median, from the median absolute deviation


@dataclass(frozen=True)
class Estimate:
    log_ratio: float
    turns: int = 1
    scatter: float = 0.0  # over the root of `turns`, the error of `log_ratio` within this pair


def estimate(first: Sequence[float], second: Sequence[float]) -> Estimate:
    """Each turn is set against the one before it and the one after, so that drift cancels."""
    neighbours = [*zip(first[:-1], second, strict=True), *zip(first[1:], second, strict=True)]
    ratios = [math.log(turn / beside) for beside, turn in neighbours]
    centre = statistics.median(ratios)
    deviation = statistics.median(abs(ratio - centre) for ratio in ratios)
    return Estimate(centre, len(second), _ERROR_PER_DEVIATION * deviation)


def enough(
    first: Sequence[float], second: Sequence[float], seconds_left: float, precision: float = LEAST_DEVIATION
) -> bool:
    """A steady case stops early, which leaves the time to those that need it."""
    count = len(second)
    if seconds_left <= 0 and count >= _LEAST_TURNS:
        return True
    if count < _FIRST_LOOK or (count > _TURNS_BETWEEN_LOOKS and count % _TURNS_BETWEEN_LOOKS):
        return False
    # A few turns can agree by luck, so they must agree more closely.
    return estimate(first, second).scatter * (1 + _FIRST_LOOK / count) / math.sqrt(count) <= precision
