"""Pairs two whole runs, as of a script. They cannot take turns call by call, so they do millisecond by millisecond."""

import contextlib
import math
import time
from collections.abc import Sequence

from opperf_lib.catalog.case import Case, Patience
from opperf_lib.compare.intervals import PAIRS_TO_ALARM
from opperf_lib.compare.turns import Estimate
from opperf_lib.compare.verdicts import Observation
from opperf_lib.records import Metric, NoResult
from opperf_lib.runner.pool import DEFAULT_TIMEOUT, WorkerPool
from opperf_lib.runner.whole_run import WholeRun

_TIMES_AS_LONG_AS_THE_BASE = 50  # a head that takes longer than this counts as hung, well before its case's limit


def observe(
    pools: tuple[WorkerPool, WorkerPool], case: Case, metrics: Sequence[Metric], *, head_first: bool
) -> list[Observation]:
    start = time.monotonic()
    with contextlib.ExitStack() as stack:
        base, head = (WholeRun(pool, own, stack) for pool, own in zip(pools, case.sides, strict=True))
        in_turn = [head, base] if head_first else [base, head]
        if any(pool.conditions.device != "cpu" for pool in pools):  # a GPU cannot be stopped between turns
            in_turn[0].finish()
        _take_turns(in_turn, base)
    cost = time.monotonic() - start
    return [_observation(metric, base.value(metric), head.value(metric), cost) for metric in metrics]


def affordable_pairs(patience: Patience, seconds_of_a_pair: float, most: int) -> int:
    return int(min(most, max(PAIRS_TO_ALARM, patience.with_all_pairs / seconds_of_a_pair)))


def _take_turns(runs: Sequence[WholeRun], base: WholeRun) -> None:
    """The one that has had less time goes next, so both meet the same moods at the same point of their work."""
    while going := [run for run in runs if not run.is_over]:
        patience = max(base.so_far.seconds * _TIMES_AS_LONG_AS_THE_BASE, DEFAULT_TIMEOUT)
        min(going, key=lambda run: run.so_far.seconds).take_turn(patience if base.so_far.has_ended else math.inf)


def _observation(metric: Metric, base: float | NoResult, head: float | NoResult, cost: float) -> Observation:
    if metric.meter.repeats_exactly or isinstance(base, NoResult) or isinstance(head, NoResult):
        return Observation(base, head, cost=cost)
    return Observation(base, head, Estimate(math.log(head / base)), cost=cost)
