"""Two builds alive at once, taking turns on the same cores, so that the machine's moods cancel."""

import contextlib
import math
import os
import signal
import statistics
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from opperf_lib import messages
from opperf_lib.builds.build import Build
from opperf_lib.catalog.case import Case
from opperf_lib.compare.verdicts import Observation, Outputs
from opperf_lib.records import Conditions, Gap, Metric
from opperf_lib.runner.crew import Crew
from opperf_lib.runner.machine import Lane
from opperf_lib.runner.process import NoAnswer, Session

# The machine's speed changes within milliseconds, so short turns cancel more of it than long ones.
_BLOCK_SECONDS = 0.0003
_LEAST_TURNS = 3


@dataclass(frozen=True)
class Pair:
    base: Crew
    head: Crew
    lane: Lane
    head_first: bool

    def observe(self, case: Case, metric: Metric, seconds: float, *, with_outputs: bool) -> Observation:
        if not metric.is_time:
            return Observation(_peak(self.base, case, metric), _peak(self.head, case, metric))
        order = -1 if self.head_first else 1
        with contextlib.ExitStack() as stack:
            sides = [_Side(crew, case, metric, stack) for crew in (self.base, self.head)[::order]]
            deadline = time.perf_counter() + seconds
            first, second = sides
            first.take_turn()
            while not (first.gap or second.gap) and (
                len(second.times) < _LEAST_TURNS or time.perf_counter() < deadline
            ):
                second.take_turn()
                first.take_turn()
            if not second.times:
                second.take_turn()
            base, head = sides[::order]
            if base.gap or head.gap:
                return Observation(base.value, head.value)
            # Each turn is set against the one before it and the one after, so that drift cancels.
            neighbours = [
                *zip(first.times, second.times, strict=False),
                *zip(first.times[1:], second.times, strict=True),
            ]
            log_ratio = order * statistics.median(math.log(turn / beside) for beside, turn in neighbours)
            outputs = (base.outputs(), head.outputs()) if with_outputs else (None, None)
            return Observation(base.value, head.value, log_ratio, outputs)


@contextlib.contextmanager
def fresh_pairs(
    base: Build, head: Build, conditions: Conditions, lanes: Sequence[Lane], timeout: float, earlier: int
) -> Iterator[list[Pair]]:
    """One pair for each lane. Forks share their parent's memory layout, so each starts anew."""
    with contextlib.ExitStack() as stack:
        pairs = []
        for number, lane in enumerate(lanes, earlier):
            one, other = (stack.enter_context(Crew(build, conditions, lane, timeout)) for build in (base, head))
            pairs.append(Pair(one, other, lane, head_first=bool(number % 2)))
        for pair in pairs:
            pair.base.wait_for_import()
            pair.head.wait_for_import()
        yield pairs


def observe_all(
    pairs: Sequence[Pair],
    series: Sequence[tuple[Case, Metric]],
    seconds: float,
    *,
    with_outputs: bool,
    on_done: Callable[[int], None],
) -> list[list[Observation]]:
    """Each pair's observations of every series, the pairs working side by side."""
    stop = threading.Event()

    def work(pair: Pair) -> list[Observation]:
        os.sched_setaffinity(0, pair.lane)  # this thread alone: the core then never idles between turns
        leads = pair is pairs[0]
        seen = []
        for done, (case, metric) in enumerate(series):
            if stop.is_set():
                break
            if leads:
                on_done(done)
            seen.append(pair.observe(case, metric, seconds, with_outputs=with_outputs and leads))
        return seen

    with ThreadPoolExecutor(len(pairs)) as pool:
        try:
            return list(pool.map(work, pairs))
        finally:
            stop.set()
            for pair in pairs:
                pair.base.kill()
                pair.head.kill()


class _Side:
    def __init__(self, crew: Crew, case: Case, metric: Metric, stack: contextlib.ExitStack) -> None:
        self.times: list[float] = []
        self.gap: Gap | None = None
        # Idle OpenMP threads spin for a while, on the cores that the other side needs.
        self._pause_between_turns = crew.conditions.threads > 1
        try:
            self._session: Session = stack.enter_context(crew.timing(case, metric.is_backward))
        except NoAnswer as error:
            self.gap = error.gap
        else:
            stack.callback(self._signal, signal.SIGCONT)
            self._signal(signal.SIGSTOP)

    @property
    def value(self) -> float | Gap:
        return self.gap or statistics.median(self.times)

    def take_turn(self) -> None:
        if not self.gap:
            try:
                self.times.append(self._ask(messages.TimeBlock(_BLOCK_SECONDS)))
            except NoAnswer as error:
                self.gap = error.gap

    def outputs(self) -> Outputs:
        try:
            return self._ask(messages.Summarize())
        except NoAnswer:
            return None

    def _ask(self, request: messages.Request[messages.Answer]) -> messages.Answer:
        self._signal(signal.SIGCONT)
        answer = self._session.ask(request)
        self._signal(signal.SIGSTOP)
        return answer

    def _signal(self, number: signal.Signals) -> None:
        if self._pause_between_turns:
            self._session.signal(number)


def _peak(crew: Crew, case: Case, metric: Metric) -> float | Gap:
    try:
        return crew.peak(case, metric.is_backward)
    except NoAnswer as error:
        return error.gap
