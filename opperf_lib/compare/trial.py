"""Compares two sides: screens every case, then spends fresh pairs on those still undecided."""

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
from opperf_lib.compare.long_runs import guard
from opperf_lib.compare.long_runs.excess import LongEvidence, following, with_peaks_of_leaks
from opperf_lib.compare.pairing import Pair, fresh_pairs, observe_all
from opperf_lib.compare.verdicts import Rules, Verdict
from opperf_lib.records import Conditions
from opperf_lib.runner.lanes import claim_for_pairs
from opperf_lib.runner.machine import this_machine
from opperf_lib.runner.plan import Plan, Progress, check_own_cases, ignore_progress, is_long
from opperf_lib.runner.pool import DEFAULT_TIMEOUT

# A pair costs two imports whatever it measures, so when few cases are left, each may take longer.
_SECONDS_PER_PAIR = 1.5
_LEAST_SECONDS, _MOST_SECONDS_TO_SCREEN, _MOST_SECONDS = 0.025, 0.25, 0.7
_SECONDS_OF_ALL_LONG_RUNS, _SHORTEST_LONG_RUN, _LONGEST_LONG_RUN = 12.0, 0.15, 2.0
_NEWS = (Verdict.WORSE, Verdict.BROKEN, Verdict.UNSURE)  # a follow-up that finds nothing leaves no result
_FEW_TIMINGS = 6
_WORTH_AN_ESTIMATE = 10  # seconds of a pair

log = logging.getLogger(__name__)

Comparer = Callable[..., Comparison]  # `compare`, or what stands in for it
OnAlarm = Callable[[Result], None]


def ignore_alarm(result: Result) -> None:
    pass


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
    on_round: Callable[[Sequence[Result]], None] | None = None,
    on_alarm: OnAlarm = ignore_alarm,
) -> Comparison:
    """`conditions` are the base's, and the head's too unless it has its own.

    The pairs of `earlier` results count. `least_timings` is how many shared the error rate of their report.
    `on_round` gets the typical calls' results after each round of pairs, for a caller whose time may run out.
    `on_alarm` gets each regression or breakage as soon as it is confirmed.
    """
    sides = conditions, head_conditions or conditions
    timings = max(plan.timings_in_all_shards, least_timings)
    typical = [Evidence(case, metric, rules, timings) for case, metric in plan.series if not is_long(case, metric)]
    stored = {(result.case, result.metric): result for result in earlier if can_resume(result)}
    for evidence in typical:
        if result := stored.get((evidence.case.label, evidence.metric)):
            evidence.resume(result)

    def tell_if_alarm(evidence: Evidence) -> None:
        if evidence.judgement.verdict in (Verdict.WORSE, Verdict.BROKEN) and (result := evidence.result()).is_alarm:
            on_alarm(result)

    def observe(pairs: Sequence[Pair], undecided: Sequence[Evidence], seconds: float) -> None:
        series, step = [(one.case, one.metric) for one in undecided], f"{base.name} against {head.name}"
        observe_all(pairs, series, seconds, on_done=lambda _: progress(step, *agenda.work), agenda=agenda)

    agenda = Agenda(typical, tell_if_alarm, later=len(plan.series) - len(typical))
    long_runs: list[LongEvidence] | None = None  # they wait for the verdicts on the typical calls
    shares_well = all(side.device == "cpu" for side in sides) and all(
        one.elements < LARGE_ELEMENTS for one in plan.cases
    )
    with claim_for_pairs(max(sides, key=lambda side: side.cores), rules.jobs if shares_well else 1) as lanes:
        undecided, used = _undecided(typical), 0
        while used == 0 or undecided:
            had = max((len(evidence.observations) for evidence in undecided), default=0)
            most = max((evidence.rules.most_pairs for evidence in undecided), default=rules.most_pairs)
            free_lanes = lanes[: min(most - had, _pairs_worth_starting(undecided) or len(lanes))]
            with fresh_pairs(base, head, conditions, free_lanes, timeout, used, head_conditions) as pairs:
                if used == 0:
                    pools = [pairs[0].base, pairs[0].head]
                    base_info, head_info = (pool.identify(with_fingerprint=bool(plan.shard)) for pool in pools)
                    check_own_cases(plan.checked_cases, pools)
                if long_runs is None:
                    observe(pairs, undecided, _seconds_of_turns(undecided, rules))
                    undecided = _undecided(undecided)
                    if on_round:
                        on_round(without_false_praise([evidence.result() for evidence in typical]))
                if long_runs is None and not undecided:
                    long_runs = _long_runs(plan, typical, rules)
                    undecided = list(long_runs)
                    agenda.take_up(long_runs)
                if long_runs is not None:
                    observe(pairs, undecided, _seconds_of_a_long_run(plan))
            undecided, used = _undecided(undecided), used + len(pairs)
            if had == 0:
                _tell_of_slow_pairs(undecided, len(pairs))
    found = {(one.case, one.metric): one.result() for one in (*typical, *(long_runs or ()))}
    for one in typical:
        if leader := one.metric.leader:
            found[one.case, one.metric] = following(one.result(), found.get((one.case, leader)), rules.threshold)
    asked = [found.pop(series) for series in plan.series]
    followed_up = [one for one in found.values() if one.output_change or (one.stands_alone and one.verdict in _NEWS)]
    return Comparison(
        **plan.setting(this_machine(), conditions),
        base=replace(base_info, model=plan.models[0]),
        head=replace(head_info, model=plan.models[1]),
        threshold=rules.threshold,
        memory_floor=rules.memory_floor,
        options=plan.options,
        results=without_false_praise(with_peaks_of_leaks([*asked, *followed_up])),
    )


def _tell_of_slow_pairs(undecided: Sequence[Evidence], at_a_time: int) -> None:
    for evidence in {one.case: one for one in undecided if one.observations}.values():
        cost, had = evidence.observations[0].cost, len(evidence.observations)
        if cost > _WORTH_AN_ESTIMATE:
            least, most = (
                wording.duration(cost * math.ceil(max(pairs - had, 1) / at_a_time))
                for pairs in (evidence.rules.pairs_to_clear, evidence.rules.most_pairs)
            )
            message = "%s takes %s for a pair of runs, and gets at most %d pairs: expect %s more."
            to_come = least if least == most else f"{least} to {most}"
            log.info(message, evidence.case.label, wording.duration(cost), evidence.rules.most_pairs, to_come)


def _pairs_worth_starting(undecided: Sequence[Evidence]) -> int | None:
    """A pair that is not needed still costs two imports, which is more than a share of a few cases would save."""
    if len(undecided) > _FEW_TIMINGS or any(one.case.whole_run or not one.is_nearly_cleared for one in undecided):
        return None
    return max((one.pairs_to_come for one in undecided), default=None)


def _undecided(every: Sequence[Evidence]) -> list[Evidence]:
    return [evidence for evidence in every if evidence.wants_pairs]


def _long_runs(plan: Plan, typical: Sequence[Evidence], rules: Rules) -> list[LongEvidence]:
    """Those that the plan has, and those that the calls of the timings call for."""
    asked = [series for series in plan.series if is_long(*series)]
    leaders = {(one.case, one.metric): one for one in typical}
    called_for = [
        (one.case, metric)
        for one in typical
        if one.case.raises_alarms and guard.wants_a_long_run(one.calls)
        for metric in one.case.metrics
        if metric.leader is one.metric and is_long(one.case, metric) and (one.case, metric) not in asked
    ]
    sharing = plan.long_series_in_all_shards + len(called_for)
    return [
        LongEvidence(
            case,
            metric,
            rules,
            sharing,
            leader=leader.result() if metric.leader and (leader := leaders.get((case, metric.leader))) else None,
            is_follow_up=(case, metric) in called_for,
        )
        for case, metric in asked + called_for
    ]


def _seconds_of_a_long_run(plan: Plan) -> float:
    """The time for each side of each pass, so that the long runs of a report cost about what its timings do."""
    passes = {(case, metric.is_backward) for case, metric in plan.series if case.raises_alarms}
    return min(max(_SECONDS_OF_ALL_LONG_RUNS / max(len(passes), 1), _SHORTEST_LONG_RUN), _LONGEST_LONG_RUN)


def _seconds_of_turns(undecided: Sequence[Evidence], rules: Rules) -> float:
    """The time for each timing in one pair. A coarse threshold needs less precision, and a fine one more."""
    timings = [one for one in undecided if one.metric.meter.takes_turns]
    only_screens = rules.fineness == 1 and all(one.is_nearly_cleared or not one.observations for one in timings)
    most = (_MOST_SECONDS_TO_SCREEN if only_screens else _MOST_SECONDS) * min(1, Rules.threshold / rules.threshold)
    return max(min(_SECONDS_PER_PAIR * rules.fineness / max(len(timings), 1), most), _LEAST_SECONDS)
