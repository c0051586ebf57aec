"""Two sides alive at once, taking turns on the same cores, so that the machine's moods cancel."""

import contextlib
import contextvars
import os
import statistics
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from time import perf_counter as clock
from typing import TypeVar

from opperf_lib.builds.build import Build
from opperf_lib.catalog.case import Case
from opperf_lib.compare import alternating, turns, whole_runs
from opperf_lib.compare.agenda import Agenda, Visit
from opperf_lib.compare.long_runs.long_turns import LongTurns, of_readings
from opperf_lib.compare.turns import LEAST_DEVIATION
from opperf_lib.compare.values import agreement, origin, outputs
from opperf_lib.compare.verdicts import Observation
from opperf_lib.protocol import messages
from opperf_lib.records import Conditions, Cores, Metric, NoResult, Reason
from opperf_lib.runner.plan import by_pass, is_long
from opperf_lib.runner.pool import WorkerPool
from opperf_lib.runner.reading import PassReader
from opperf_lib.system.variables import overruling

_SECONDS_OF_A_FORK = 0.05  # of turns, where a pair measures in several

Done = TypeVar("Done")


@dataclass(frozen=True)
class Pair:
    base: WorkerPool
    head: WorkerPool
    lane: Cores
    head_first: bool

    def observe(
        self, case: Case, metrics: Sequence[Metric], seconds: float, *, with_outputs: bool
    ) -> list[Observation]:
        """`metrics` are of one pass. What its outputs show goes with the first of them."""
        return self.visit(case, Visit(metrics, with_outputs), seconds)

    def visit(self, case: Case, visit: Visit, seconds: float) -> list[Observation]:
        if case.whole_run:
            return whole_runs.observe((self.base, self.head), case, visit.metrics, head_first=self.head_first)
        if is_long(case, visit.metrics[0]):
            return self._run_long(case, visit, seconds)
        end, each = clock() + seconds, min(seconds, _SECONDS_OF_A_FORK * LEAST_DEVIATION / visit.precision)
        first, *others = self._read(case, visit, each if visit.forks > 1 else seconds)
        is_absent = isinstance(first.head, NoResult) and first.head.code is Reason.UNKNOWN_OPERATOR
        if visit.may_share and not (first.estimate or is_absent):  # an earlier case may be to blame for the failure
            return self._read(case, replace(visit, may_share=False), seconds)
        estimates = [first.estimate] if first.estimate else []
        # Allocating first is worth up to 9% in softmax, so forks come in twos, one each way.
        while 0 < len(estimates) < visit.forks and (len(estimates) % 2 or clock() < end):
            pair = replace(self, head_first=self.head_first != bool(len(estimates) % 2))
            [again] = pair._read(case, replace(visit, metrics=visit.metrics[:1], least_calls=0), each)
            if not again.estimate:
                return [again, *others]
            estimates.append(again.estimate)
            first = replace(first, calls=first.calls + again.calls)
        return [replace(first, estimate=turns.combined(estimates)) if estimates else first, *others]

    def kill(self) -> None:
        self.base.kill()
        self.head.kill()

    def _are_alike(self, case: Case) -> bool:
        """Whether the two sides should give the same outputs."""
        return self.base.conditions.dtype == self.head.conditions.dtype and case.sides[0] is case.sides[1]

    def _may_place(self, case: Case) -> bool:
        """Sides that differ in their settings are left free, since fixed places could favour one of them."""
        base, head = self.base.conditions, self.head.conditions
        is_plain = base.device == "cpu" and base.processes == 1 and not overruling(base.variables, base.threads)
        return is_plain and base.threads > 1 and replace(head, dtype=base.dtype) == base and case.may_share_process

    def _run_long(self, case: Case, visit: Visit, seconds: float) -> list[Observation]:
        with contextlib.ExitStack() as stack:
            sides = zip((self.base, self.head), case.sides, strict=True)
            base, head = (PassReader(*side, visit.metrics, stack, runs_long=True) for side in sides)
            long_turns = LongTurns(base, head, head_first=self.head_first, with_outputs=self._are_alike(case))
            return long_turns.observe(visit.metrics, seconds, closely=visit.looks_again)

    def _read(self, case: Case, visit: Visit, seconds: float) -> list[Observation]:
        metrics, pools = visit.metrics, (self.base, self.head)
        is_timed = any(metric.meter.takes_turns for metric in metrics)
        shares = visit.may_share and all(pool.can_share(case) for pool in pools)
        cases, are_alike = case.sides, self._are_alike(case)
        with_outputs = visit.with_outputs and are_alike
        with_agreement = visit.with_outputs and not metrics[0].is_backward
        with_agreement &= agreement.is_given_for(case, self.base.conditions.dtype, self.head.conditions.dtype)
        with contextlib.ExitStack() as stack:
            base, head = (PassReader(*side, metrics, stack, shares=shares) for side in zip(pools, cases, strict=True))
            in_turn = (head, base) if self.head_first else (base, head)
            for reader in in_turn:
                reader.read_alone()
            for reader in in_turn:
                reader.read_cold()
                if is_timed or with_outputs or with_agreement:
                    reader.warm_up()
                if visit.copies_code:
                    reader.ask(messages.CopyCode())
            with alternating.threads_in_place(base, head, self.lane if is_timed and self._may_place(case) else ()):
                times = alternating.take_turns(*in_turn, case, visit, seconds) if is_timed else {}
                calls = alternating.calls_made(base, head, visit.least_calls) if is_timed else ()
            change = outputs.examine(base, head) if with_outputs else None
            change = origin.traced(change, base, head) if case.graph_operators else change
            agreed = agreement.measure(base, head, is_graph=bool(case.graph_operators)) if with_agreement else None
            summaries = outputs.summaries(base, head) if change and case.own_benchmark else (None, None)
            failures = base.failure, head.failure
            for reader in in_turn:
                reader.read_warm()
            readings = {
                metric: self._of_reading(metric, base, head) for metric in metrics if not metric.meter.takes_turns
            }
            if with_outputs and not (change or any(failures)):
                change = outputs.examine_wide(base, head)
                change = origin.traced(change, base, head) if case.graph_operators else change
        observations = [
            replace(self._of_turns(times[base], times[head], *failures), calls=calls)
            if metric.meter.takes_turns
            else readings[metric]
            for metric in metrics
        ]
        first = observations[0]
        observations[0] = replace(first, output_change=change, outputs=summaries, agreement=agreed)
        if any(failures):
            observations[0] = Observation(failures[0] or first.base, failures[1] or first.head)
        return observations

    def _of_reading(self, metric: Metric, base: PassReader, head: PassReader) -> Observation:
        """Where a peak is read in a process of its own, that has ended and cannot say what it generated."""
        seen = of_readings(metric, base, head)
        if isinstance(seen.base, NoResult) or isinstance(seen.head, NoResult) or not metric.meter.counts_generated_code:
            return seen
        can_ask = self.base.conditions.can_fork and self.head.conditions.can_fork
        if not (can_ask and abs(seen.head - seen.base) > metric.meter.floor(0)):
            return seen
        before, after = (side.ask_aside(messages.ReadGeneratedCode()) or 0 for side in (base, head))
        return replace(seen, generated_code=after - before)

    def _of_turns(
        self, base: list[float], head: list[float], base_failure: NoResult | None, head_failure: NoResult | None
    ) -> Observation:
        typical = base_failure or statistics.median(base), head_failure or statistics.median(head)
        if base_failure or head_failure:
            return Observation(*typical)
        if not self.head_first:
            return Observation(*typical, turns.estimate(base, head))
        inverse = turns.estimate(head, base)
        return Observation(*typical, replace(inverse, log_ratio=-inverse.log_ratio))


@contextlib.contextmanager
def fresh_pairs(
    base: Build,
    head: Build,
    conditions: Conditions,
    lanes: Sequence[Cores],
    timeout: float,
    earlier: int,
    head_conditions: Conditions | None = None,
) -> Iterator[list[Pair]]:
    """One pair for each lane. Forks share their parent's memory layout, so each starts anew."""
    sides = ((base, conditions), (head, head_conditions or conditions))
    with contextlib.ExitStack() as stack:
        pairs = []
        for number, lane in enumerate(lanes, earlier):
            one, other = (stack.enter_context(WorkerPool(*side, [lane], timeout)) for side in sides)
            pairs.append(Pair(one, other, lane, head_first=bool(number % 2)))
        for pair in pairs:
            stack.callback(pair.kill)  # all end at once, and then each is waited for
        for pair in pairs:
            pair.base.wait_for_import()
            pair.head.wait_for_import()
        yield pairs


def observe_all(
    pairs: Sequence[Pair],
    series: Sequence[tuple[Case, Metric]],
    seconds: float,
    *,
    with_outputs: bool = False,
    on_done: Callable[[int], None],
    agenda: Agenda | None = None,
) -> list[dict[tuple[Case, Metric], Observation]]:
    """Each pair's observation of every series, the pairs working side by side.

    An `agenda` hears of each observation at once, and decides what is still read, and how.
    Each pair starts at another place in the list, so that it often finds the rest settled.
    """
    passes = by_pass(series)
    has_time_for_forks = seconds >= _SECONDS_OF_A_FORK

    def work(pair: Pair, stop: threading.Event) -> dict[tuple[Case, Metric], Observation]:
        seen: dict[tuple[Case, Metric], Observation] = {}
        done, start = 0, pairs.index(pair) * len(passes) // len(pairs)
        for case, metrics in passes[start:] + passes[:start]:
            if stop.is_set():
                break
            if pair is pairs[0]:
                on_done(done)
            done += len(metrics)
            visit = Visit(metrics, with_outputs)
            if agenda:
                visit = agenda.next_visit(case, metrics, has_time_for_forks=has_time_for_forks)
            observations = pair.visit(case, visit, seconds) if visit.metrics else []
            for metric, observation in zip(visit.metrics, observations, strict=True):
                seen[case, metric] = observation
                if agenda:
                    agenda.record(case, metric, observation)
        return seen

    return side_by_side(pairs, work)


def side_by_side(pairs: Sequence[Pair], work: Callable[[Pair, threading.Event], Done]) -> list[Done]:
    """Has each pair work in a thread of its own. The event tells them to stop."""
    stop = threading.Event()

    def on_its_lane(pair: Pair) -> Done:
        os.sched_setaffinity(0, pair.lane)  # this thread alone: the core then never idles between turns
        return work(pair, stop)

    with ThreadPoolExecutor(len(pairs)) as threads:
        try:
            # Each thread gets a copy of the context, which holds the deadline.
            futures = [threads.submit(contextvars.copy_context().run, on_its_lane, pair) for pair in pairs]
            return [future.result() for future in futures]
        except BaseException:
            stop.set()
            for pair in pairs:
                pair.kill()
            raise
