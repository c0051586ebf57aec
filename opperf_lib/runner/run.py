"""Measures one build's times and memory."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from opperf_lib.builds.build import Build
from opperf_lib.catalog.case import Case, operator_of
from opperf_lib.catalog.kinds import OPERATOR
from opperf_lib.protocol import messages
from opperf_lib.records import FORMAT, BuildInfo, Conditions, Metric, NoResult, Reason, Status
from opperf_lib.runner.lanes import claim_lane_and_spare
from opperf_lib.runner.machine import this_machine
from opperf_lib.runner.plan import Plan, Progress, ReportHeader, by_pass, check_own_cases, ignore_progress
from opperf_lib.runner.pool import DEFAULT_TIMEOUT, WorkerPool
from opperf_lib.runner.reading import PassReader
from opperf_lib.runner.whole_run import WholeRun

DEFAULT_BUDGET = 0.015
_SAMPLES = 3


@dataclass(frozen=True, kw_only=True)
class Reading:
    operator: str
    case: str
    metric: Metric
    status: Status
    value: float | None = None
    spread: tuple[float, float] | None = None  # the least and the greatest sample
    reason: str | None = None
    reason_code: Reason | None = None
    calls: int | None = None
    noun: str = OPERATOR  # these two are the case's
    unit: str | None = None
    calls_per_second: float | None = None  # of all processes together, where there are several

    @property
    def amount(self) -> str:
        return "-" if self.value is None else self.metric.meter.of_one_case(self.unit, False).amount(self.value)


@dataclass(frozen=True, kw_only=True)
class RunReport(ReportHeader):
    format: int = FORMAT
    kind: str = "run"
    build: BuildInfo
    results: tuple[Reading, ...]

    @property
    def conditions(self) -> Conditions:
        return replace(super().conditions, env=tuple(self.build.variables.items()), processes=self.build.processes)


def run(
    build: Build,
    plan: Plan,
    conditions: Conditions,
    *,
    budget: float = DEFAULT_BUDGET,
    timeout: float = DEFAULT_TIMEOUT,
    progress: Progress = ignore_progress,
) -> RunReport:
    """`budget` is the seconds spent on the samples of each time."""
    with claim_lane_and_spare(conditions) as lanes, WorkerPool(build, conditions, lanes, timeout) as pool:
        info = pool.identify(with_fingerprint=bool(plan.shard))
        check_own_cases(plan.checked_cases, [pool])
        readings: dict[tuple[Case, Metric], Reading] = {}
        passes = by_pass(plan.series)
        for done, (case, metrics) in enumerate(passes):
            progress(f"Measuring {build.name}", done, len(passes))
            read = _read_whole_run(pool, case, metrics) if case.whole_run else _read_pass(pool, case, metrics, budget)
            readings |= {(case, one.metric): one for one in read}
    results = tuple(_with_throughput(readings[series], conditions.processes) for series in plan.series)
    return RunReport(**plan.setting(this_machine(), conditions), build=info, results=results)


def _with_throughput(reading: Reading, processes: int) -> Reading:
    if processes > 1 and reading.metric.is_time and reading.value:
        return replace(reading, calls_per_second=processes / reading.value)
    return reading


def _read_pass(pool: WorkerPool, case: Case, metrics: Sequence[Metric], budget: float) -> Iterator[Reading]:
    samples: list[float] = []
    with contextlib.ExitStack() as stack:
        reader = PassReader(pool, case, metrics, stack)
        reader.read_alone()
        reader.read_cold()
        if any(metric.meter.takes_turns for metric in metrics):
            reader.warm_up()
            samples = reader.ask(messages.TimeSteadily(_SAMPLES, budget)) or []
            # A user's benchmark may mean to return such values. A comparison names those that are new.
            if not case.own_benchmark and reader.ask(messages.CheckFinite()) is False:
                reader.fail_as_not_finite()
        failure = reader.failure
        reader.read_warm()
    for metric in metrics:
        if metric.meter.takes_turns:
            yield _reading(case, metric, failure or min(samples), samples)
        else:
            yield _reading(case, metric, reader.value(metric))


def _read_whole_run(pool: WorkerPool, case: Case, metrics: Sequence[Metric]) -> Iterator[Reading]:
    with contextlib.ExitStack() as stack:
        whole = WholeRun(pool, case, stack)
        whole.finish()
    return (_reading(case, metric, whole.value(metric)) for metric in metrics)


def _reading(case: Case, metric: Metric, value: float | NoResult, samples: Sequence[float] = ()) -> Reading:
    reading = functools.partial(
        Reading,
        operator=operator_of(case.label),
        case=case.label,
        metric=metric,
        calls=case.calls,
        noun=case.noun,
        unit=case.unit,
    )
    if isinstance(value, NoResult):
        return reading(status=value.status, reason=value.reason, reason_code=value.code)
    return reading(status=Status.OK, value=value, spread=(min(samples), max(samples)) if samples else None)
