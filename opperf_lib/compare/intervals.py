"""Intervals for a ratio, from the log ratios of independent pairs of processes."""

import functools
import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from opperf_lib.compare.turns import LEAST_DEVIATION, Estimate, pooled_scatter

_USUAL_LUCK = 0.03  # what no number of turns removes from one fork; it keeps the weights close
_TRIM_ONE_IN = 8
_HALVINGS = 50
_REACH_OF_ONE_PAIR = 0.08  # within which 95% of the pairs of long runs agree

FALSE_ALARM_RATE = 0.05  # for a whole report
LONG_RUNS_SHARE = 0.1  # of that rate; the typical calls keep the rest
PAIRS_TO_CLEAR = 3
PAIRS_TO_ALARM = 4
# The 10% by which one case's interval may miss, spent mostly on the looks that clear most cases.
_CLEARING_ERRORS = (0.05, 0.015, 0.005, 0.005)
_LATER_CLEARING_ERROR = 0.025


@dataclass(frozen=True)
class Interval:
    ratio: float
    low: float
    high: float

    def is_within(self, share: float) -> bool:
        """Whether neither end is further than this from the ratio."""
        return self.high <= self.ratio * (1 + share)


def ratio_interval(
    estimates: Sequence[Estimate], error_rate: float, least_deviation: float = LEAST_DEVIATION
) -> Interval:
    """Yuen's interval around the trimmed mean, so that an outlying process does not move it.

    A pair that had time for few turns or forks counts for less.
    """
    ordered = sorted(estimates, key=lambda one: one.log_ratio)
    values, weights = [one.log_ratio for one in ordered], _weights(ordered)
    trim = len(ordered) // _TRIM_ONE_IN
    kept, count = slice(trim, len(ordered) - trim), len(ordered) - 2 * trim
    centre, kept_weight = statistics.fmean(values[kept], weights[kept]), sum(weights[kept])
    shares = [weight / kept_weight for weight in weights]
    squares = [(min(max(value, values[trim]), values[-1 - trim]) - centre) ** 2 for value in values]
    # Hartung and Knapp's variance trusts the weights, and the sandwich does not. The larger holds.
    trusting = sum(share * square for share, square in zip(shares, squares, strict=True))
    sandwich = count * sum(share**2 * square for share, square in zip(shares, squares, strict=True))
    error = max(math.sqrt(max(trusting, sandwich) / (count - 1)), least_deviation / math.sqrt(count))
    reach = min(critical_t(count - 1, error_rate) * error, 20.0)
    return Interval(math.exp(centre), math.exp(centre - reach), math.exp(centre + reach))


def assumed_interval(estimates: Sequence[Estimate]) -> Interval:
    """A 95% interval from pairs that are too few to show their own scatter."""
    centre = statistics.fmean(one.log_ratio for one in estimates)
    reach = max(_REACH_OF_ONE_PAIR / math.sqrt(len(estimates)), abs(estimates[0].log_ratio - centre))
    return Interval(math.exp(centre), math.exp(centre - reach), math.exp(centre + reach))


@functools.cache
def critical_t(degrees_of_freedom: int, error_rate: float) -> float:
    """Student's two-sided quantile. Importing SciPy for it would take a tenth of a short comparison."""
    low, high = 0.0, math.pi / 2
    for _ in range(_HALVINGS):
        angle = (low + high) / 2
        low, high = (angle, high) if _share_within(angle, degrees_of_freedom) < 1 - error_rate else (low, angle)
    return math.sqrt(degrees_of_freedom) * math.tan(high)


def _share_within(angle: float, degrees_of_freedom: int) -> float:
    """The finite series for the chance that |t| is below the root of the degrees times the angle's tangent."""
    is_odd = degrees_of_freedom % 2
    term, total = math.cos(angle) if is_odd else 1.0, 0.0
    for power in range(is_odd, degrees_of_freedom - 1, 2):
        total += term
        term *= math.cos(angle) ** 2 * (power + 1) / (power + 2)
    return (angle + math.sin(angle) * total) * 2 / math.pi if is_odd else math.sin(angle) * total


def _weights(estimates: Sequence[Estimate]) -> list[float]:
    """The scatter is pooled, because a few turns that agree by luck would outweigh all the rest."""
    pooled = pooled_scatter(estimates) ** 2
    return [1 / (pooled / one.turns + _USUAL_LUCK**2 / one.forks) for one in estimates]


def alarm_error(timings: int, most_pairs: int) -> float:
    """The report's false-alarm rate, shared among all its timings and every look at each."""
    return FALSE_ALARM_RATE * (1 - LONG_RUNS_SHARE) / max(timings, 1) / (most_pairs - PAIRS_TO_ALARM + 1)


def clearing_error(earlier: int, pairs: int, most_pairs: int, first_look: int = PAIRS_TO_CLEAR) -> float:
    """Where pairs come several at a time, a look also gets the shares of those left out since `earlier`."""
    early = dict(enumerate(_CLEARING_ERRORS, first_look))
    later_share = _LATER_CLEARING_ERROR / max(most_pairs - max(early), 1)
    looks = range(min(max(earlier + 1, first_look), pairs), pairs + 1)
    return sum(early.get(look, later_share) for look in looks)
