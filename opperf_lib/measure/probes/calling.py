"""Makes the call that a metric reads, with the same preparation, for a profiler to watch."""

import gc
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from opperf_lib.measure import timing
from opperf_lib.measure.metering import BoundCase
from opperf_lib.measure.workload import Workload
from opperf_lib.meters.meter import Action, Sampling
from opperf_lib.meters.peaks import return_free_memory
from opperf_lib.protocol.probes import Span, Target
from opperf_lib.records import Metric

_LEAST_CALLS = 3
_ENOUGH_CALLS, _PATIENCE = 12, 4  # for that many calls, the time may be exceeded by this factor


@dataclass(frozen=True)
class Caller:
    workload: Workload
    device: str
    prepare: Action
    run: Action
    call_seconds: float  # 0 for a first call, which cannot be repeated
    goes_on: bool = False  # its calls continue a long run, so the collector is on and their mean counts

    @classmethod
    def of(cls, workload: Workload, target: Target) -> "Caller":
        metric, device = target.metric, target.conditions.device
        if target.case.whole_run:
            return cls(workload, device, lambda: None, workload.forward().run, 0.0)
        if metric.meter.takes_turns:
            step = workload.backward() if metric.is_backward else workload.forward()
            return cls(workload, device, step.prepare, step.run, timing.warm_up(step))
        subject = BoundCase(workload, target.case.backward, device, dtype=target.case.dtype or target.conditions.dtype)
        run: Action = workload.step_once if metric.is_backward else workload.forward_once
        seconds = 0.0
        if metric.leader:
            return cls._of_long_run(subject, metric)
        if metric.meter.sampling in (Sampling.WARM, Sampling.LONG):
            run = subject.warm_passes()[-1]  # a whole step holds the forward pass too
            seconds = min(_seconds_of(run) for _ in range(_LEAST_CALLS))
        if metric.meter.unit == "bytes":
            subject.pay_one_off_costs()
            return_free_memory()
        return cls(workload, device, lambda: None, run, seconds)

    @classmethod
    def _of_long_run(cls, subject: BoundCase, metric: Metric) -> "Caller":
        """A time is watched once the run is over, when what starts late has started. A peak is watched throughout."""
        if metric.meter.unit == "bytes":
            subject.pay_one_off_costs()
            return cls(subject.workload, subject.device, lambda: None, subject.long_run, 0.0)
        run = subject.long_run(backward=metric.is_backward)
        return cls(subject.workload, subject.device, run.prepare, run.call_with_collector, run.call_seconds, True)

    def turns(self, seconds: float, most: int = 1_000_000) -> Iterator[None]:
        """Prepares one call after another for about that long, and leaves each for the loop's body to make."""
        start = time.monotonic()
        if self.call_seconds:  # as in the timing loop. A call that is made once is measured with the collector on
            gc.disable()
        try:
            for made in range(most if self.call_seconds else 1):
                allowed = seconds * (_PATIENCE if made < _ENOUGH_CALLS else 1)
                if made >= _LEAST_CALLS and time.monotonic() - start > allowed:
                    break
                self.prepare()
                yield
        finally:
            gc.enable()

    def spans(self, seconds: float, most: int = 1_000_000) -> list[Span]:
        return [profiled_call(self.run, time.monotonic) for _ in self.turns(seconds, most)]


def profiled_call(run: Action, clock: Callable[[], float]) -> Span:
    """The driver keeps the Python stacks that pass through this function, which it knows by name."""
    start = clock()
    run()
    return start, clock()


def _seconds_of(run: Action) -> float:
    start, end = profiled_call(run, time.perf_counter)
    return end - start
