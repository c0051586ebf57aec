"""Finds the fastest way to run one case: searches for part of the time, and then confirms."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import replace

from opperf_lib import wording
from opperf_lib.builds import cache
from opperf_lib.compare.advice import Advice
from opperf_lib.errors import CannotMeasure
from opperf_lib.records import BuildInfo, Conditions, Metric
from opperf_lib.runner.lanes import parse_threads
from opperf_lib.runner.machine import this_machine
from opperf_lib.system import deadline
from opperf_lib.tuning import judging, pasting, settings
from opperf_lib.tuning.candidate import Candidate
from opperf_lib.tuning.choosing import Choice, Winner
from opperf_lib.tuning.judging import Outcome
from opperf_lib.tuning.search import Search
from opperf_lib.tuning.settings import Setting
from opperf_lib.tuning.trials import BaseFailed, Trials
from opperf_lib.tuning.tuned import Goal, Tried, Tuned

DEFAULT_SECONDS = 170.0

_SHARE_FOR_SEARCH = 0.4
_CHECKED = (Metric.PEAKMEM_TOTAL_FORWARD, Metric.FIRST_CALL, Metric.SUSTAINED_FORWARD, Metric.P99, Metric.CPU_TIME)


def usual_settings(goal: Goal, conditions: Conditions) -> list[Setting]:
    cores = parse_threads("all")
    if conditions.device != "cpu":
        return [one for one in settings.BUILT_IN if not one.feature]
    if goal is Goal.THROUGHPUT:
        return [*settings.of_processes(cores), *settings.BUILT_IN]
    return [*settings.of_threads(max(cores // conditions.processes, 1)), *settings.BUILT_IN]


def tune(trials: Trials, builds: Sequence[Candidate], table: Sequence[Setting], goal: Goal, seconds: float) -> Tuned:
    """The first of the `builds` is what the others, and every setting, must beat."""
    first, case = builds[0], trials.case
    usable = [setting for setting in dict.fromkeys(table) if setting.can_change(case, first.given)]
    identify = functools.cache(trials.identify)

    def screen(base: Candidate, head: Candidate) -> Outcome:
        try:
            return trials.screen(base, head)
        except BaseFailed as error:
            if base == first:
                raise
            return Outcome(objection=f"not measured: {error}")

    search = Search(
        first, screen, lambda build: [one for one in usable if one.is_in(identify(build))], trials.rules.threshold
    )
    choice = Choice(search, trials.confirm, lambda head, confirmed: trials.check(first, head, _CHECKED, confirmed))
    widest = max((one.conditions for one in (first, *map(first.plus, usable))), key=lambda one: one.cores)
    with cache.hold_machine(), deadline.after(seconds):  # the wait for another run takes none of the time
        try:
            with trials.screening(widest), deadline.after(seconds * _SHARE_FOR_SEARCH):
                identify(first)
                trials.check_case(first)
                search.run(builds[1:])
            has_tried_all = True
        except deadline.OutOfTime:
            has_tried_all = False
        if not has_tried_all and len(search.ratios) + len(search.objections) < 2:
            raise CannotMeasure(f"nothing could be tried in {wording.duration(seconds)}. Give a longer --max-time.")
        winner = choice.winner()
    confirmation = winner.confirmed.comparison if winner else None
    best_build: BuildInfo = confirmation.head if confirmation else identify(first)
    return Tuned(
        **trials.plan.setting(this_machine(), first.given),
        case=case.label,
        metric=trials.metric,
        goal=goal,
        first=identify(first),
        best=advice_of(winner, trials) if winner else Advice(build=first.build.name),
        paste=pasting.paste_for(winner.candidate if winner else first, case, best_build),
        tried=tuple(_tried(search, choice)),
        is_complete=has_tried_all and not choice.is_in_doubt,
        confirmation=confirmation,
    )


def advice_of(winner: Winner, trials: Trials) -> Advice:
    candidate, confirmed, checked = winner.candidate, winner.confirmed, winner.checked and winner.checked.comparison
    assert confirmed.ratio and confirmed.interval_95
    costs = list(judging.costs_in(checked.results)) if checked else ["The time ran out before its costs were checked."]
    if (processes := candidate.conditions.processes) > candidate.given.processes:
        costs.append(f"Each of the {processes} processes holds its own MXNet, weights and arrays.")
    if trials.case.whole_run or not trials.case.check_outputs:
        costs.append("Its results are not compared, so check them yourself.")
    costs += [setting.caution for setting in candidate.settings if setting.caution]
    return Advice(**vars(candidate.way), ratio=confirmed.ratio, interval_95=confirmed.interval_95, costs=tuple(costs))


def _tried(search: Search, choice: Choice) -> Iterator[Tried]:
    remarks = search.objections | choice.remarks
    for candidate in dict.fromkeys([*sorted(search.ratios, key=search.ratios.__getitem__), *remarks]):
        if candidate != search.first:
            tried = Tried(**vars(candidate.way), ratio=search.ratios.get(candidate))
            yield replace(tried, remark=remarks.get(candidate))
