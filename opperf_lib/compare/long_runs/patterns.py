"""Says in words how one side's long run parts from the other's."""

import math
from collections import Counter

import numpy as np
from numpy.typing import NDArray

from opperf_lib import wording
from opperf_lib.protocol.calls import Course

_LEAST_SHARE = 0.4  # of the difference, to be named
_SLOW = 2  # times the median
_BUSIER_WHEN_IDLE = 0.05  # of a core
_LEAST_OF_A_STAGE = 5  # calls
_SIGNIFICANT = 1.1


def how(other: Course, dearer: Course, typical: float) -> str | None:
    """`typical` is the log ratio of the dearer side's typical call to the other's, which is no part of the answer."""
    seconds, expected = np.array(dearer.seconds), np.array(other.seconds) * math.exp(max(typical, 0))
    gain = seconds.mean() - expected.mean()
    if dearer.busy_when_idle - other.busy_when_idle > _BUSIER_WHEN_IDLE:
        return "in a thread that keeps running"
    if gain <= 0:
        return _stalls(dearer, 0)
    if dearer.in_collector - other.in_collector >= _LEAST_SHARE * gain:
        return "in the garbage collector"
    if onset := _onset(dearer, expected, gain):
        return onset
    if dearer.in_reading - other.in_reading >= _LEAST_SHARE * gain:
        return "when the result is read"
    if np.median(seconds) - np.median(expected) >= (1 - _LEAST_SHARE) * gain:
        is_clear = np.median(seconds) > np.median(expected) * _SIGNIFICANT
        return "in most calls, once the input changes and the result is read" if is_clear else None
    return _stalls(dearer, gain)


def _onset(dearer: Course, expected: NDArray[np.float64], gain: float) -> str | None:
    """The two sides took turns, so a step in their ratio is no change in the machine's speed."""
    seconds, count = np.array(dearer.seconds), len(dearer.seconds)
    if count < 2 * _LEAST_OF_A_STAGE:
        return None
    logs = np.log(seconds / expected)
    drift = np.cumsum(logs - logs.mean())[_LEAST_OF_A_STAGE - 1 : count - _LEAST_OF_A_STAGE]
    at = int(drift.argmin()) + _LEAST_OF_A_STAGE
    before, after = np.median((seconds - expected)[:at]), np.median((seconds - expected)[at:])
    if (after - before) * (count - at) / count < (1 - _LEAST_SHARE) * gain:
        return None
    return f"after about {float(f'{dearer.numbers[at]:.2g}'):,.0f} calls, each takes {_amount(after - before)} more"


def _stalls(dearer: Course, gain: float) -> str | None:
    seconds = np.array(dearer.seconds)
    beyond = seconds - np.median(seconds)
    # Those that stand out as far as the slowest do, so that the machine's smaller hiccups do not count.
    largest = np.sort(beyond)[::-1]
    usual_stall = largest[np.searchsorted(np.cumsum(largest.clip(0)), largest.clip(0).sum() / 2)]
    is_slow = (seconds > _SLOW * np.median(seconds)) & (beyond >= usual_stall / 2)
    if not is_slow.any() or beyond[is_slow].sum() / len(seconds) < _LEAST_SHARE * gain:
        return None
    gaps = Counter(np.diff(np.array(dearer.numbers)[is_slow]).tolist())
    [(period, times)] = gaps.most_common(1) or [(0, 0)]
    is_regular = times > max(gaps.total() / 2, 1) and period > 1
    one_in = period if is_regular else round(len(seconds) / is_slow.sum())
    return f"one call in {one_in:,} takes {_amount(np.median(seconds[is_slow]))}"


def _amount(seconds: float) -> str:
    return wording.amount(float(f"{seconds:.2g}"), "seconds")
