"""Has `compare` judge as many of the nominated draws as the time allows, the gravest first."""

import contextlib
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from opperf_lib.compare.comparison import Result
from opperf_lib.compare.intervals import PAIRS_TO_ALARM
from opperf_lib.records import PASS_TIMES
from opperf_lib.runner.plan import Plan
from opperf_lib.sweeping.nominating import Key, Question
from opperf_lib.system import deadline

PAIRS = 5  # that a verdict usually takes
_CALLS_IN_A_PAIR = 14  # on each side, for the warm-up, the turns and the outputs
_STARTS_OF_A_DRAW = 0.1  # what else a draw costs a pair, as a share of starting the pair
_FOR_OUTPUTS = 0.4  # of a pair: only the first one compares outputs
_ALWAYS_ASKED = 2

Judge = Callable[..., object]  # `compare`, with all but its plan, `earlier` and `on_round` given


def seconds_of_a_pair(start_seconds: float, draws: int, call_seconds: float) -> float:
    """`start_seconds` is how long a pair takes to start, and so says how slow the machine is now."""
    return start_seconds * (1 + draws * _STARTS_OF_A_DRAW) + call_seconds * _CALLS_IN_A_PAIR


class _TooSlow(Exception):
    """At this pace the time would end before any draw had the pairs for an alarm."""


@dataclass
class Confirmer:
    judge: Judge
    start_seconds: float
    now: Callable[[], float] = time.monotonic
    answers: dict[Key, Result] = field(default_factory=dict)
    pace: float = 1.0  # how long pairs have taken, over what was expected

    def confirm(self, questions: Sequence[Question], seconds: float) -> list[Result]:
        """Draws go in batches that should fit. One that turns out too large is cut down, and keeps its pairs."""
        end, waiting, may_cut = self.now() + seconds, list(questions), True
        batch = self._that_fit(waiting, seconds, least=_ALWAYS_ASKED)
        with contextlib.suppress(deadline.OutOfTime), deadline.after(seconds):
            while batch:
                try:
                    self._ask(batch, end, may_cut and len(batch) > _ALWAYS_ASKED)
                except _TooSlow:
                    batch, may_cut = self._that_fit(batch, end - self.now(), least=_ALWAYS_ASKED), False
                    continue
                waiting = [one for one in waiting if one not in batch]
                batch, may_cut = self._that_fit(waiting, end - self.now(), least=0), True
        return list(self.answers.values())

    def _that_fit(self, questions: Sequence[Question], seconds: float, least: int) -> list[Question]:
        batch: list[Question] = []
        for question in questions:
            longer = [*batch, question]
            if len(batch) < least or self.pace * self._expected(longer) * (PAIRS - self._pairs(longer)) <= seconds:
                batch = longer
        return batch

    def _ask(self, batch: Sequence[Question], end: float, may_cut: bool) -> None:
        began, had = self.now(), self._pairs(batch)

        def on_round(results: Sequence[Result]) -> None:
            self.answers |= {(one.case, one.metric): one for one in results}
            pairs = max(one.pairs for one in results)
            if had < pairs < PAIRS_TO_ALARM:
                each = (self.now() - began) / (pairs - had + _FOR_OUTPUTS)
                self.pace = each / self._expected(batch)
                if may_cut and self.now() + each * (PAIRS_TO_ALARM - pairs) * 1.15 > end:
                    raise _TooSlow

        cases = tuple({one.case.label: one.case for one in batch}.values())
        unasked = {(case.label, metric) for case in cases for metric in PASS_TIMES} - {one.key for one in batch}
        plan = Plan(cases, PASS_TIMES, skip=frozenset(unasked), long_run=False)
        self.judge(plan=plan, earlier=list(self.answers.values()), on_round=on_round)

    def _expected(self, batch: Sequence[Question]) -> float:
        return seconds_of_a_pair(self.start_seconds, len(batch), sum(one.call_seconds for one in batch))

    def _pairs(self, batch: Sequence[Question]) -> int:
        return min(self.answers[one.key].pairs if one.key in self.answers else 0 for one in batch)
