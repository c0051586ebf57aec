"""Measures one build's times and memory."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

from opperf_lib import messages
from opperf_lib.builds.build import Build
from opperf_lib.catalog.case import Case, operator_of
from opperf_lib.records import FORMAT, BuildInfo, Conditions, Gap, Metric, Status
from opperf_lib.runner.crew import DEFAULT_TIMEOUT, Crew
from opperf_lib.runner.machine import claim_lanes, this_machine
from opperf_lib.runner.plan import Plan, Progress, Setting, check_own_cases, ignore_progress
from opperf_lib.runner.process import NoAnswer

DEFAULT_BUDGET = 0.05
_SAMPLES = 5


@dataclass(frozen=True, kw_only=True)
class Reading:
    operator: str
    case: str
    metric: Metric
    status: Status
    value: float | None = None
    spread: tuple[float, float] | None = None  # the least and the greatest sample
    reason: str | None = None
    calls: int | None = None


@dataclass(frozen=True, kw_only=True)
class RunReport(Setting):
    format: int = FORMAT
    kind: str = "run"
    build: BuildInfo
    results: tuple[Reading, ...]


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
    with claim_lanes(conditions) as [cores], Crew(build, conditions, cores, timeout) as crew:
        info = crew.identify()
        check_own_cases(plan.cases, [crew])
        results = []
        for done, (case, metric) in enumerate(plan.series):
            progress(f"Measuring {build.name}", done, len(plan.series))
            results.append(_read(crew, case, metric, budget))
    return RunReport(**plan.setting(this_machine(), conditions), build=info, results=tuple(results))


def _read(crew: Crew, case: Case, metric: Metric, budget: float) -> Reading:
    reading = functools.partial(
        Reading, operator=operator_of(case.label), case=case.label, metric=metric, calls=case.calls
    )
    try:
        samples = _samples(crew, case, metric, budget)
    except NoAnswer as error:
        return reading(status=error.gap.status, reason=error.gap.reason)
    spread = (min(samples), max(samples)) if metric.is_time else None
    return reading(status=Status.OK, value=min(samples), spread=spread)


def _samples(crew: Crew, case: Case, metric: Metric, budget: float) -> Sequence[float]:
    if not metric.is_time:
        return [crew.peak(case, metric.is_backward)]
    with crew.timing(case, metric.is_backward) as session:
        samples = session.ask(messages.TimeSteadily(_SAMPLES, budget))
        # NaN and infinity change an operator's speed, so such a time would describe no real use.
        if not session.ask(messages.CheckFinite()):
            what = "a gradient" if metric.is_backward else "an output"
            raise NoAnswer(Gap(Status.FAILED, f"{what} is not finite: are the inputs in the operator's domain?"))
    return samples
