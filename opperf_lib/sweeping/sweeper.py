"""Carries a sweep out within its time: screens, fits and checks rules, and has `compare` confirm them."""

import contextlib
import functools
import math
import queue
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from opperf_lib import catalog
from opperf_lib.builds import cache
from opperf_lib.builds.build import Build
from opperf_lib.catalog import grids
from opperf_lib.catalog.case import Case, operator_of
from opperf_lib.compare.comparison import Result
from opperf_lib.compare.intervals import PAIRS_TO_ALARM
from opperf_lib.compare.pairing import Pair, fresh_pairs, side_by_side
from opperf_lib.compare.trial import compare
from opperf_lib.compare.verdicts import Rules
from opperf_lib.records import PASS_TIMES, Conditions
from opperf_lib.runner.lanes import claim_for_pairs
from opperf_lib.runner.machine import this_machine
from opperf_lib.runner.plan import Plan, Progress, check_own_cases, ignore_progress
from opperf_lib.sweeping import confirming, nominating, regions
from opperf_lib.sweeping.drawing.drawer import Drawer
from opperf_lib.sweeping.nominating import Nominee
from opperf_lib.sweeping.regions import Suspect
from opperf_lib.sweeping.screen import Screen
from opperf_lib.sweeping.search import Looker, Search
from opperf_lib.sweeping.sweep import Change, GridPoint, Sweep, Swept

THRESHOLD = 0.25
SECONDS = 60.0
MOST_PAIRS = 10  # fewer looks at a draw leave each more of the error rate
TIMEOUT = 5.0  # draws are small
_MOST_FOR_CONFIRMING = 0.55  # of the time
_EXPLORING, _PROBING = 0.62, 0.8  # the shares of the screen's time after which rules are fitted
_MARGIN = 1.2  # on the time that confirming is expected to take
_FRESH_DRAWS = 20  # for each rule


@dataclass(frozen=True)
class Terms:
    """How to sweep, whatever the builds."""

    conditions: Conditions
    head_conditions: Conditions
    rules: Rules
    seconds: float = SECONDS
    seed: int = 0
    timeout: float = TIMEOUT
    with_dtypes: bool = True  # false where the user has chosen one


def sweep(base: Build, head: Build, plan: Plan, terms: Terms, progress: Progress = ignore_progress) -> Sweep:
    """Sweeps the operators of the plan's cases. Its time starts once the machine is free."""
    groups, others = cases_by_operator(plan)
    with cache.hold_machine():
        clock = _Clock(terms.seconds)

        def tell(*_: object, **__: object) -> None:
            progress(f"Sweeping {head.name} against {base.name}", int(clock.spent), math.ceil(terms.seconds))

        with screens_for(base, head, terms) as screens:
            pools = [screens.pairs[0].base, screens.pairs[0].head]
            base_info, head_info = (pool.identify(with_fingerprint=bool(plan.shard)) for pool in pools)
            clock.start_seconds = clock.spent
            check_own_cases(plan.checked_cases, pools)
            metrics = [metric for metric in PASS_TIMES if metric in plan.metrics]
            drawers = (Drawer(cases, terms.seed, with_dtypes=terms.with_dtypes) for cases in groups)
            searches = [Search(drawer, metrics, terms.rules.threshold) for drawer in drawers]
            _search(searches, screens, clock, tell)
        nominees = [one for search in searches for one in _nominees(search, terms.rules.threshold)]
        found, results = nominating.settled(nominees, _confirm(base, head, plan, terms, nominees, clock, tell))
    cases = {look.case.label: look.case for one in nominees for look in (one.worst, one.simplest)}
    setting = plan.setting(this_machine(), terms.conditions)
    setting["left_out"] = 0  # a sweep leaves out no case of its operators
    return Sweep(
        **setting,
        base=base_info,
        head=head_info,
        threshold=terms.rules.threshold,
        sweep_threshold=terms.rules.threshold,
        memory_floor=terms.rules.memory_floor,
        options=plan.options,
        results=tuple(results),
        seed=terms.seed,
        is_cut_short=nominating.is_cut_short(nominees, results),
        draws=sum(search.summary.draws for search in searches),
        regions=tuple(found),
        operators=(*(search.summary for search in searches), *others),
        calls=tuple(replace(cases[label], grid=()) for label in dict.fromkeys(one.case for one in results)),
        grid=tuple(point for search in searches for point in _grid(search)),
    )


def cases_by_operator(plan: Plan) -> tuple[list[list[Case]], list[Swept]]:
    """What each operator of this shard is drawn from, and the cases that are no operator's call.

    One of the catalogue's cases stands for all that its operator has there.
    """
    groups: dict[str, list[Case]] = {}
    for case in plan.chosen:
        groups.setdefault(operator_of(case.label) if case.can_be_drawn_from else case.label, []).append(case)
    firsts = [cases[0] for cases in groups.values()]
    dealt = set(plan.shard.of(firsts) if plan.shard else firsts)
    groups = {name: cases for name, cases in groups.items() if cases[0] in dealt}
    built_in = {name for name, cases in groups.items() if any(map(catalog.is_built_in, cases))}
    chosen = {case.label for case in plan.chosen}
    for label, case in catalog.CASES.items():
        if operator_of(label) in built_in and label not in chosen:
            groups[operator_of(label)].append(case)
    others = [name for name, cases in groups.items() if not cases[0].can_be_drawn_from]
    drawn_from = [cases for name, cases in groups.items() if name not in others]
    return drawn_from, [Swept(name, 0, 0, "it is not an operator's call") for name in others]


class _Clock:
    def __init__(self, seconds: float) -> None:
        self._began, self.seconds = time.monotonic(), seconds
        self.start_seconds = 0.0  # how long a pair of processes takes to start

    @property
    def spent(self) -> float:
        return time.monotonic() - self._began

    @property
    def left(self) -> float:
        return self.seconds - self.spent

    def end_of_screening(self, suspects: int) -> float:
        """The more there is to confirm, the sooner that must begin."""
        needed = confirming.PAIRS * confirming.seconds_of_a_pair(self.start_seconds, 2 * suspects + 2, 0.004 * suspects)
        return self.seconds - min(_MARGIN * needed, (self.seconds - self.start_seconds) * _MOST_FOR_CONFIRMING)


class Screens:
    """One screen for each pair, all at work at once."""

    def __init__(self, pairs: Sequence[Pair], threshold: float) -> None:
        self.pairs = pairs
        self._screens = {pair.lane: Screen(pair.base, pair.head, threshold) for pair in pairs}

    def repeat(self, step: Callable[[Looker], bool]) -> None:
        """Each screen takes the step again and again, until that says that there is no more to do."""

        def work(pair: Pair, stop: threading.Event) -> None:
            while not stop.is_set() and step(self._screens[pair.lane].look):
                pass

        side_by_side(self.pairs, work)


@contextlib.contextmanager
def screens_for(base: Build, head: Build, terms: Terms) -> Iterator[Screens]:
    sides = terms.conditions, terms.head_conditions
    jobs = terms.rules.jobs if all(side.device == "cpu" for side in sides) else 1
    with (
        claim_for_pairs(max(sides, key=lambda side: side.threads), jobs) as lanes,
        fresh_pairs(base, head, terms.conditions, lanes, terms.timeout, 0, terms.head_conditions) as pairs,
    ):
        yield Screens(pairs, terms.rules.threshold)


def _search(searches: Sequence[Search], screens: Screens, clock: _Clock, on_step: Callable[[], None]) -> None:
    """Explores, then draws inside the first rules to find where they fail, and last checks the rules fitted anew."""

    def has_time(share: float) -> bool:
        on_step()
        end = clock.end_of_screening(sum(len(search.suspects) or 2 * search.has_leads for search in searches))
        return clock.spent < clock.start_seconds + (end - clock.start_seconds) * share

    _explore(searches, screens, lambda: has_time(_EXPLORING))
    for search in searches:
        search.fit()
    _check_rules(searches, screens, lambda: has_time(_PROBING))
    has_rules = any(one.rule is not None for search in searches for one in search.suspects)
    _explore(searches, screens, lambda: has_time(_PROBING if has_rules else 0.9))
    for search in searches:
        search.fit()
    _check_rules(searches, screens, lambda: has_time(1))
    if not any(search.suspects or search.has_leads for search in searches):
        _use_the_rest(searches, screens, clock, on_step)


def _use_the_rest(searches: Sequence[Search], screens: Screens, clock: _Clock, on_step: Callable[[], None]) -> None:
    """With nothing to confirm, only the time for one late find is kept."""
    rounds = math.ceil(PAIRS_TO_ALARM / len(screens.pairs))
    kept = _MARGIN * rounds * confirming.seconds_of_a_pair(clock.start_seconds, 2, 0)

    def goes_on() -> bool:
        on_step()
        return clock.left > kept and not any(search.has_leads for search in searches)

    _explore(searches, screens, goes_on)
    for search in searches:
        search.fit()


def _explore(searches: Sequence[Search], screens: Screens, has_time: Callable[[], bool]) -> None:
    """Operators share the time equally, but for those that look changed, which get twice as much."""

    def step(look: Looker) -> bool:
        if not ((going := [search for search in searches if not search.end]) and has_time()):
            return False
        min(going, key=lambda search: search.seconds / (1 + search.has_leads)).step(look)
        return True

    screens.repeat(step)


def _check_rules(searches: Sequence[Search], screens: Screens, has_time: Callable[[], bool]) -> None:
    every = [(search, suspect) for search in searches for suspect in search.suspects]
    waiting = queue.SimpleQueue[tuple[Search, Suspect, int]]()
    for search, suspect in sorted(every, key=lambda pair: pair[1].change is Change.BETTER):
        waiting.put((search, suspect, _FRESH_DRAWS))

    def step(look: Looker) -> bool:
        try:
            search, suspect, left = waiting.get_nowait()
        except queue.Empty:
            return False
        if (goes_on := has_time()) and search.check(suspect, look) and left > 1:
            waiting.put((search, suspect, left - 1))
        return goes_on

    screens.repeat(step)


def _nominees(search: Search, threshold: float) -> Iterator[Nominee]:
    for suspect in search.suspects:
        others = [one for one in search.suspects if one.metric is suspect.metric]
        region = regions.region_of(suspect, others, search.seen[suspect.metric], threshold)
        yield Nominee(region, suspect.worst.look, suspect.simplest.look)


def _confirm(
    base: Build, head: Build, plan: Plan, terms: Terms, nominees: Sequence[Nominee], clock: _Clock, progress: Progress
) -> Sequence[Result]:
    questions = nominating.questions(nominees)
    judge = functools.partial(
        compare,
        base,
        head,
        conditions=terms.conditions,
        rules=replace(terms.rules, pairs_unless_large=confirming.PAIRS),
        timeout=terms.timeout,
        progress=progress,
        head_conditions=terms.head_conditions,
        least_timings=len(questions) * (plan.shard.count if plan.shard else 1),  # all share one rate of false alarms
    )
    return confirming.Confirmer(judge, clock.start_seconds).confirm(questions, clock.left)


def _grid(search: Search) -> Iterator[GridPoint]:
    for metric, seen in search.seen.items():
        for look in (one.look for one in seen if one.look.case.grid):
            point = ", ".join(f"{name} = {grids.text(value)}" for name, value in look.case.grid)
            yield GridPoint(search.summary.operator, point, metric, look.base, look.ratio, look.change)
