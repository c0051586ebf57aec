"""Takes the cost of the clock and of the wait out of a benchmark's time, where it would dilute a short call's ratio."""

import functools
import statistics
from collections.abc import Callable
from dataclasses import replace

import mxnet as mx

from opperf_lib.measure import steady, timing
from opperf_lib.measure.workload import NOTHING_TO_TIME, Pass

_CALLS = 31
_SECONDS = 0.002
# A call runs 0.1 µs slower just after a wait. Shorter calls than any of MXNet's go several to a wait, for this long.
_BATCH_SECONDS = 8e-6
_LEAST_SECONDS = 0.05e-6  # about one Python call. Less cannot be told from the noise of what is taken out


def out_of_block(step: Pass, seconds: float) -> float:
    """The cost is read at once, while the machine is still at the block's speed."""
    return _net(step, seconds, lambda one: statistics.median(timing.time_calls(one, least=_CALLS)))


def out_of_samples(step: Pass, samples: list[float]) -> list[float]:
    return [_net(step, sample, lambda one: steady.take_samples(one, 1, _SECONDS)[0]) for sample in samples]


def _net(step: Pass, seconds: float, time: Callable[[Pass], float]) -> float:
    if step.bare_call is None:
        return seconds
    net = max(seconds - time(replace(NOTHING_TO_TIME, run=with_wait(_NO_WORK))), _LEAST_SECONDS)
    if step.may_batch and (calls := int(_BATCH_SECONDS / net)) > 1:
        net = (time(_batch(step.bare_call, calls)) - time(_batch(_NO_WORK, calls))) / calls
    return max(net, _LEAST_SECONDS)


def with_wait(call: Callable[[], object]) -> Callable[[], None]:
    wait = mx.nd.waitall

    def run() -> None:
        call()
        wait()

    return run


def _batch(call: Callable[[], object], calls: int) -> Pass:
    def run() -> None:
        for _ in range(calls):
            call()

    return replace(NOTHING_TO_TIME, run=with_wait(run))


_NO_WORK = functools.partial(lambda: None)  # as a benchmark's call is bound
