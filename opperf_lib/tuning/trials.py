"""Measures one candidate against another: quickly in a screen, which only nominates, or in full with `compare`."""

import contextlib
import math
import statistics
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace

from opperf_lib.catalog.case import Case, Hybridizing
from opperf_lib.compare import trial
from opperf_lib.compare.agenda import Visit
from opperf_lib.compare.intervals import PAIRS_TO_ALARM
from opperf_lib.compare.pairing import Pair
from opperf_lib.compare.verdicts import Rules
from opperf_lib.errors import CannotMeasure
from opperf_lib.records import BuildInfo, Conditions, Cores, Metric, NoResult
from opperf_lib.runner.lanes import claim_lanes
from opperf_lib.runner.plan import Plan, Progress, check_own_cases
from opperf_lib.runner.pool import WorkerPool
from opperf_lib.tuning import judging
from opperf_lib.tuning.candidate import Candidate
from opperf_lib.tuning.judging import Outcome

_SECONDS_OF_A_LOOK = 0.25
_WORTH_A_SECOND_LOOK = 0.98
_MOST_PAIRS = 10  # a gain that needs more is too small to advise
_OF_COSTS = Rules(threshold=0.1, most_pairs=PAIRS_TO_ALARM)


@dataclass
class Trials:
    case: Case
    metric: Metric
    plan: Plan  # of the command, for its notes and options
    rules: Rules
    timeout: float
    progress: Progress
    _lane: Cores = field(default=(), init=False)
    _pools: dict[bool, WorkerPool] = field(default_factory=dict, init=False)  # by whether it is the head's

    @contextlib.contextmanager
    def screening(self, widest: Conditions) -> Iterator[None]:
        """`identify` and `screen` work only in here. A process serves screen after screen, with a fork for each."""
        with claim_lanes(widest) as [self._lane]:
            try:
                yield
            finally:
                while self._pools:
                    self._pools.popitem()[1].close()

    def identify(self, candidate: Candidate) -> BuildInfo:
        return self._pool(candidate).identify()

    def check_case(self, candidate: Candidate) -> None:
        check_own_cases([self.case], [self._pool(candidate)])

    def screen(self, base: Candidate, head: Candidate) -> Outcome:
        """A slow candidate is dropped after one look."""
        self.progress(f"Trying {head.words}", 0, 1)
        pools, case = (self._pool(base), self._pool(head, is_head=True)), self._case_for(base, head)
        pools[0].wait_for_import()
        try:
            pools[1].wait_for_import()
        except CannotMeasure as error:
            return Outcome(objection=f"fails: {error}")
        log_ratios: list[float] = []
        for is_second in (False, True):
            pair = Pair(*pools, self._lane, head_first=is_second)
            [seen] = pair.visit(case, Visit([self.metric], with_outputs=not is_second), _SECONDS_OF_A_LOOK)
            if isinstance(seen.head, NoResult) and not isinstance(seen.base, NoResult):
                return Outcome(objection=f"fails: {seen.head.reason}")
            if isinstance(seen.base, NoResult):
                raise BaseFailed(f"{self.case.label} does not run on {base.words}: {seen.base.reason}")
            assert seen.estimate
            if objection := judging.changed_answer(seen.how_outputs_changed, seen.agreement):
                return Outcome(objection=objection)
            log_ratios.append(seen.estimate.log_ratio + math.log(base.conditions.processes / head.conditions.processes))
            if math.exp(log_ratios[0]) > _WORTH_A_SECOND_LOOK:
                break
        return Outcome(math.exp(statistics.fmean(log_ratios)))

    def confirm(self, base: Candidate, head: Candidate, also: Collection[Metric] = ()) -> Outcome:
        rules = replace(self.rules, most_pairs=min(self.rules.most_pairs, round(_MOST_PAIRS * self.rules.fineness)))
        return self._compare(f"Confirming {head.words}", base, head, (self.metric, *also), rules)

    def check(self, base: Candidate, head: Candidate, metrics: Collection[Metric], confirmed: Outcome) -> Outcome:
        """Looks for what else the head changes. The pairs that have `confirmed` its time are not made again."""
        return self._compare(f"Checking {head.words}", base, head, (self.metric, *metrics), _OF_COSTS, confirmed)

    def _compare(
        self,
        step: str,
        base: Candidate,
        head: Candidate,
        metrics: tuple[Metric, ...],
        rules: Rules,
        earlier: Outcome | None = None,
    ) -> Outcome:
        options = (*self.plan.options, *head.options_of_graph)
        cases, checked = (self._case_for(base, head),), frozenset([self.case.label])
        plan = Plan(cases, metrics, options=options, known_to_run=checked, long_run=False)
        comparison = trial.compare(
            base.build,
            head.build,
            plan,
            base.conditions,
            rules,
            timeout=self.timeout,
            progress=lambda _, done, total: self.progress(step, 0, 1),
            head_conditions=head.conditions,
            earlier=earlier.comparison.results if earlier and earlier.comparison else (),
        )
        timed_first = sorted(comparison.results, key=lambda result: result.metric is not self.metric)
        return judging.outcome_of(replace(comparison, results=tuple(timed_first)))

    def _case_for(self, base: Candidate, head: Candidate) -> Case:
        if not (base.options_of_graph or head.options_of_graph):
            return self.case
        given = self.case.hybridizing or Hybridizing()
        return self.case.hybridized(base.hybridizing(given), head.hybridizing(given))

    def _pool(self, candidate: Candidate, *, is_head: bool = False) -> WorkerPool:
        side, pool = (candidate.build, candidate.conditions), self._pools.get(is_head)
        if pool and (pool.build, pool.conditions) == side:
            return pool
        if pool:
            pool.close()
        self._pools[is_head] = WorkerPool(*side, [self._lane], self.timeout)
        return self._pools[is_head]


class BaseFailed(CannotMeasure):
    """The side that a candidate was to be set against gave no time."""
