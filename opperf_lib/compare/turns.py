"""What one pair's turns say, and when they have said enough. `first` has one turn more than `second`."""

import math
import statistics
from collections.abc import Sequence

_LEAST_TURNS = 3
_TURNS_BETWEEN_LOOKS = 8
_PRECISE = 0.01  # about what is left between fresh processes, however many turns they take
_ERROR_PER_DEVIATION = 1.86  # the standard error of a median, from the median absolute deviation


def log_ratio(first: Sequence[float], second: Sequence[float]) -> float:
    return statistics.median(_log_ratios(first, second))


def enough(first: Sequence[float], second: Sequence[float], seconds_left: float) -> bool:
    """A steady case stops early, which leaves the time to those that need it."""
    count = len(second)
    if seconds_left <= 0:
        return count >= _LEAST_TURNS
    if count == 0 or count % _TURNS_BETWEEN_LOOKS:
        return False
    ratios = _log_ratios(first, second)
    centre = statistics.median(ratios)
    deviation = statistics.median(abs(ratio - centre) for ratio in ratios)
    return _ERROR_PER_DEVIATION * deviation / math.sqrt(count) <= _PRECISE


def _log_ratios(first: Sequence[float], second: Sequence[float]) -> list[float]:
    """Each turn is set against the one before it and the one after, so that drift cancels."""
    neighbours = [*zip(first[:-1], second, strict=True), *zip(first[1:], second, strict=True)]
    return [math.log(turn / beside) for beside, turn in neighbours]
