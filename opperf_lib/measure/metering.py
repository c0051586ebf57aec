"""Has meters read a workload, the same way for a driver's worker and for asv."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import mxnet as mx

from opperf_lib.measure import inputs, memory, registry
from opperf_lib.measure.gaps import gap_of
from opperf_lib.measure.long_run import SECONDS_ALONE, Run
from opperf_lib.measure.workload import Pass, Workload
from opperf_lib.meters.meter import Action, LongRun, Unreadable
from opperf_lib.records import Conditions, Metric, NoResult, Reason, Status

Made = TypeVar("Made")


@dataclass(frozen=True)
class BoundCase:
    """A meter's `Subject`."""

    workload: Workload
    has_backward: bool
    device: str
    runs: dict[bool, Run] = field(default_factory=dict)  # the long runs that have been begun, by whether backward
    dtype: str = Conditions.dtype
    seconds_of_a_run: float = SECONDS_ALONE

    @property
    def conditions(self) -> Conditions:
        return Conditions(self.device, self.dtype)

    @property
    def starts_processes(self) -> bool:
        return self.workload.starts_processes

    def warm_passes(self) -> list[Action]:
        passes = [self.workload.forward(), self.if_differentiable(self.workload.backward)]
        return [functools.partial(_whole_call, one) for one in passes if one]

    def begin_long_run(self, *, backward: bool) -> Run:
        self.runs[backward] = Run(self, self.workload, backward=backward)
        return self.runs[backward]

    def long_run(self, *, backward: bool = False) -> Run:
        if backward not in self.runs:
            self.begin_long_run(backward=backward).run_alone(self.seconds_of_a_run)
        return self.runs[backward]

    def long_runs(self) -> list[LongRun]:
        runs = [self.long_run(), self.if_differentiable(lambda: self.long_run(backward=True))]
        return [run for run in runs if run]

    def if_differentiable(self, go_backward: Callable[[], Made]) -> Made | None:
        try:
            return go_backward() if self.has_backward else None
        except Exception as error:
            if gap_of(error, self.conditions).status is Status.FAILED:
                raise
            return None

    def pay_one_off_costs(self) -> None:
        """The first operator that needs a workspace also makes 5 MB of random generators. So does seeding."""
        mx.random.seed(inputs.SEED)
        mx.nd.waitall()

    def allocator_peak(self, action: Action) -> int:
        return memory.peak_bytes(action, registry.context_of(self.device))


def read(subject: BoundCase, metrics: Sequence[Metric]) -> dict[Metric, float | NoResult]:
    """The metrics are of one pass. Each meter wraps those after it, so they all read the same call."""
    own = {metric: subject.workload.own_reading(metric) for metric in metrics}
    values: dict[Metric, float | NoResult] = {metric: value for metric, value in own.items() if value is not None}
    if values:
        return values
    once = subject.workload.step_once if metrics[0].is_backward else subject.workload.forward_once

    def read_from(position: int) -> None:
        if position == len(metrics):
            once()
            return
        metric = metrics[position]
        try:
            values[metric] = metric.meter.read(subject, functools.partial(read_from, position + 1))
        except Unreadable as error:
            values[metric] = NoResult(Status.SKIPPED, str(error), Reason.UNSUPPORTED)
        except Exception as error:  # long runs of both passes are read together, and the build may lack one
            if not (metric.meter.is_long and metric.is_backward):
                raise
            values[metric] = gap_of(error, subject.conditions)
        if any(later not in values for later in metrics[position + 1 :]):  # this meter made no such call
            read_from(position + 1)

    read_from(0)
    return values


def _whole_call(one: Pass) -> None:
    one.prepare()
    one.run()
