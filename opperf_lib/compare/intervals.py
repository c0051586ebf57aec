"""Intervals for a ratio, from the log ratios of independent pairs of processes."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from scipy.special import stdtrit

# A few pairs can agree by luck, so no interval assumes less noise than this.
_LEAST_DEVIATION = 0.015
_TRIM_ONE_IN = 8

FALSE_ALARM_RATE = 0.05  # for a whole report
PAIRS_TO_CLEAR = 3
PAIRS_TO_ALARM = 4
# The 10% by which one case's interval may miss, spent mostly on the looks that clear most cases.
_CLEARING_ERROR = {3: 0.025, 4: 0.025, 5: 0.01, 6: 0.01}
_LATER_CLEARING_ERROR = 0.03


@dataclass(frozen=True)
class Interval:
    ratio: float
    low: float
    high: float


def ratio_interval(log_ratios: Sequence[float], error_rate: float) -> Interval:
    """Yuen's interval around the trimmed mean, so that an outlying process does not move it."""
    ordered = sorted(log_ratios)
    trim = len(ordered) // _TRIM_ONE_IN
    kept = ordered[trim : len(ordered) - trim]
    winsorized = [kept[0]] * trim + kept + [kept[-1]] * trim
    squares = statistics.pvariance(winsorized) * len(ordered)
    deviation = max(math.sqrt(squares / (len(kept) - 1)), _LEAST_DEVIATION)
    reach = float(stdtrit(len(kept) - 1, 1 - error_rate / 2)) * deviation / math.sqrt(len(kept))
    centre, reach = statistics.fmean(kept), min(reach, 20.0)
    return Interval(math.exp(centre), math.exp(centre - reach), math.exp(centre + reach))


def alarm_error(timings: int, most_pairs: int) -> float:
    """The report's false-alarm rate, shared among all its timings and every look at each."""
    return FALSE_ALARM_RATE / max(timings, 1) / (most_pairs - PAIRS_TO_ALARM + 1)


def clearing_error(earlier: int, pairs: int, most_pairs: int) -> float:
    """Where pairs come several at a time, a look also gets the shares of those left out since `earlier`."""
    later_share = _LATER_CLEARING_ERROR / max(most_pairs - max(_CLEARING_ERROR), 1)
    looks = range(min(max(earlier + 1, PAIRS_TO_CLEAR), pairs), pairs + 1)
    return sum(_CLEARING_ERROR.get(look, later_share) for look in looks)
