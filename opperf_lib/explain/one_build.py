"""Where one build's time and memory go. It gathers the evidence of an explanation, with no second side."""

from collections.abc import Sequence
from dataclasses import dataclass

from opperf_lib.builds.build import Build
from opperf_lib.compare.explanation import Breakdown, Explanation, Figures, Profile
from opperf_lib.explain.both import Both, ProbedSides
from opperf_lib.explain.gathering import Gathering
from opperf_lib.meters.meter import Clue
from opperf_lib.records import Conditions, Metric
from opperf_lib.runner.lanes import claim_lanes
from opperf_lib.runner.plan import Plan, Progress
from opperf_lib.runner.pool import WorkerPool
from opperf_lib.runner.run import Reading, RunReport

USUAL_METRICS = (Metric.TIME_FORWARD, Metric.TIME_BACKWARD, Metric.PEAKMEM_TOTAL_FORWARD)

_ONLY_BESIDE_ANOTHER = (Clue.PRIMITIVES, Clue.INSTRUCTIONS)


@dataclass(frozen=True)
class Share:
    name: str
    amount: float  # in the metric's unit
    share: float  # of the total
    detail: str = ""


@dataclass(frozen=True)
class StackShare:
    frames: tuple[str, ...]  # the outermost first
    amount: float


@dataclass(frozen=True)
class Shares:
    parts: tuple[Share, ...]  # the largest first
    notes: tuple[str, ...] = ()
    stacks: tuple[StackShare, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Account:
    """What one reading is made of."""

    case: str
    metric: Metric
    total: float
    operators: Shares | None = None
    layers: Shares | None = None
    kernels: Shares | None = None
    allocations: Shares | None = None
    functions: Shares | None = None
    python_functions: Shares | None = None
    missing: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Profiled(RunReport):
    kind: str = "profile"
    explanations: tuple[Account, ...] = ()


def dearest(readings: Sequence[Reading], most: int) -> list[Reading]:
    """The largest reading of each metric comes before the second largest of any."""
    ranked: list[tuple[int, Reading]] = []
    for metric in (one for one in Metric if one.meter.explained_by):
        own = sorted((one for one in readings if one.metric is metric and one.value), key=lambda one: -(one.value or 0))
        ranked += enumerate(own)
    return [reading for _, reading in sorted(ranked, key=lambda pair: pair[0])[:most]]


def accounts_of(
    readings: Sequence[Reading], build: Build, plan: Plan, conditions: Conditions, timeout: float, progress: Progress
) -> tuple[Account, ...]:
    cases, accounts = {case.label: case for case in plan.cases}, []
    with claim_lanes(conditions) as lanes:
        pool = WorkerPool(build, conditions, lanes, timeout)
        with ProbedSides(Both(pool, pool), at_once=False) as probed:
            for reading in readings:
                total = Figures(reading.value or 0, reading.value or 0)
                begun = Explanation(case=reading.case, metric=reading.metric, total=total)
                gathering = Gathering(probed, cases[reading.case], begun, total, callgrind=False)
                accounts.append(_account(gathering.gather(progress, without=_ONLY_BESIDE_ANOTHER), total.head))
    return tuple(accounts)


def _account(found: Explanation, total: float) -> Account:
    return Account(
        case=found.case,
        metric=found.metric,
        total=total,
        operators=_shares(found.operators, total),
        layers=_shares(found.layers, total),
        kernels=_shares(found.kernels, total),
        allocations=_shares(found.allocations, total),
        functions=_shares(found.functions, total),
        python_functions=_shares(found.python_functions, total),
        missing=found.missing,
    )


def _shares(breakdown: Breakdown | None, total: float) -> Shares | None:
    if breakdown is None:
        return None
    parts = (Share(part.name, part.head, part.head / total, part.detail) for part in breakdown.parts)
    stacks = breakdown.stacks if isinstance(breakdown, Profile) else ()
    return Shares(
        tuple(sorted(parts, key=lambda part: -part.amount)),
        breakdown.notes,
        tuple(StackShare(stack.frames, stack.head) for stack in stacks),
    )
