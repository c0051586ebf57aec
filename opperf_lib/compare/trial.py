"""Compares two sides: screens every case, then spends fresh pairs on those still undecided."""

import functools
import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from opperf_lib import wording
from opperf_lib.builds.build import Build
from opperf_lib.catalog.case import LARGE_ELEMENTS
from opperf_lib.compare.agenda import Agenda
from opperf_lib.compare.comparison import Comparison, Result
from opperf_lib.compare.evidence import Evidence, can_resume, without_false_praise
from opperf_lib.compare.intervals import PAIRS_TO_CLEAR
from opperf_lib.compare.pairing import fresh_pairs, observe_all
from opperf_lib.compare.verdicts import Rules
from opperf_lib.records import Conditions
from opperf_lib.runner.machine import claim_lanes, this_machine
from opperf_lib.runner.plan import Plan, Progress, check_own_cases, ignore_progress
from opperf_lib.runner.pool import DEFAULT_TIMEOUT

# A pair costs two imports whatever it measures, so when few cases are left, each may take longer.
_SECONDS_PER_PAIR = 1.5
_LEAST_SECONDS, _MOST_SECONDS = 0.025, 0.7
_MOST_LANES = 2  # pairs at a time; more would crowd the memory bus
_WORTH_AN_ESTIMATE = 10  # seconds of a pair

log = logging.getLogger(__name__)

Comparer = Callable[..., Comparison]  # `compare`, or what stands in for it


def compare(
    base: Build,
    head: Build,
    plan: Plan,
    conditions: Conditions,
    rules: Rules,
    *,
    timeout: float = DEFAULT_TIMEOUT,
    progress: Progress = ignore_progress,
    head_conditions: Conditions | None = None,
    earlier: Sequence[Result] = (),
    least_timings: int = 0,
) -> Comparison:
    """`conditions` are the base's, and the head's too unless it has its own.

    The pairs of `earlier` results count. `least_timings` is how many shared the error rate of their report.
    """
    sides = conditions, head_conditions or conditions
    timings = max(plan.timings_in_all_shards, least_timings)
    every = [Evidence(case, metric, rules, timings) for case, metric in plan.series]
    stored = {(result.case, result.metric): result for result in earlier if can_resume(result)}
    for evidence in every:
        if result := stored.get((evidence.case.label, evidence.metric)):
            evidence.resume(result)
    agenda = Agenda(every)
    shares_well = all(side.device == "cpu" for side in sides) and all(
        one.elements < LARGE_ELEMENTS for one in plan.cases
    )
    with claim_lanes(max(sides, key=lambda side: side.threads), _MOST_LANES if shares_well else 1) as lanes:
        undecided, used = [evidence for evidence in every if evidence.wants_pairs], 0
        while used == 0 or undecided:
            had = max((len(evidence.observations) for evidence in undecided), default=0)
            most = max((evidence.rules.most_pairs for evidence in undecided), default=rules.most_pairs)
            free_lanes = lanes[: most - had]
            with fresh_pairs(base, head, conditions, free_lanes, timeout, used, head_conditions) as pairs:
                if used == 0:
                    pools = [pairs[0].base, pairs[0].head]
                    base_info, head_info = (pool.identify(with_fingerprint=bool(plan.shard)) for pool in pools)
                    check_own_cases(plan.checked_cases, pools)
                activity = f"{base.name} against {head.name}, pair {had + 1} of at most {most}"
                timed = sum(evidence.metric.meter.takes_turns for evidence in undecided)
                observe_all(
                    pairs,
                    [(evidence.case, evidence.metric) for evidence in undecided],
                    _seconds_of_turns(timed, rules),
                    on_done=functools.partial(progress, activity, total=len(undecided)),
                    agenda=agenda,
                )
            undecided, used = [evidence for evidence in undecided if evidence.wants_pairs], used + len(pairs)
            if had == 0:
                _tell_of_long_runs(undecided, len(pairs))
    return Comparison(
        **plan.setting(this_machine(), conditions),
        base=replace(base_info, model=plan.models[0]),
        head=replace(head_info, model=plan.models[1]),
        threshold=rules.threshold,
        memory_floor=rules.memory_floor,
        options=plan.options,
        results=without_false_praise([evidence.result() for evidence in every]),
    )


def _tell_of_long_runs(undecided: Sequence[Evidence], at_a_time: int) -> None:
    for evidence in {one.case: one for one in undecided if one.observations}.values():
        cost, had = evidence.observations[0].cost, len(evidence.observations)
        if cost > _WORTH_AN_ESTIMATE:
            least, most = (
                wording.duration(cost * math.ceil(max(pairs - had, 1) / at_a_time))
                for pairs in (PAIRS_TO_CLEAR, evidence.rules.most_pairs)
            )
            message = "%s takes %s for a pair of runs, and gets at most %d pairs: expect %s more."
            to_come = least if least == most else f"{least} to {most}"
            log.info(message, evidence.case.label, wording.duration(cost), evidence.rules.most_pairs, to_come)


def _seconds_of_turns(timings: int, rules: Rules) -> float:
    """The time for each timing in one pair. A coarse threshold needs less precision, and a fine one more."""
    most = _MOST_SECONDS * min(1, Rules.threshold / rules.threshold)
    return max(min(_SECONDS_PER_PAIR * rules.fineness / max(timings, 1), most), _LEAST_SECONDS)
