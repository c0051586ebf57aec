"""Keeps the time of every call that timing makes, and tells what their median hides."""

import statistics
from collections.abc import Sequence

from opperf_lib.measure import timing
from opperf_lib.measure.workload import Pass
from opperf_lib.protocol.calls import Calls
from opperf_lib.system.own_time import Sample

_SLOW = 2.5  # times the median; the machine's own slow state stays below that
_MOST_ADDED_SECONDS = 0.4


def tell(step: Pass, log: list[Sample], least: int) -> Calls:
    affordable = int(_MOST_ADDED_SECONDS / min(sample.seconds for sample in log))
    timing.time_calls(step, least=min(least - len(log), affordable), log=log)
    inflated = sum(sample.left_in for sample in log) / sum(sample.seconds for sample in log)
    return Calls(len(log), hidden_share([sample.seconds - sample.left_in for sample in log]), inflated)


def hidden_share(seconds: Sequence[float]) -> float:
    typical = max(statistics.median_low(seconds), 1e-9)
    return sum(one - typical for one in seconds if one > _SLOW * typical) / (typical * len(seconds))
