"""What has been drawn of one operator, and what to draw next. Several screens may work on it at once."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from random import Random

from opperf_lib.catalog.case import Case, operator_of
from opperf_lib.records import Metric, NoResult, Reason
from opperf_lib.sweeping import quantities, regions
from opperf_lib.sweeping.drawing.drawer import Draw, Drawer
from opperf_lib.sweeping.regions import Seen, Suspect
from opperf_lib.sweeping.screen import Look
from opperf_lib.sweeping.sweep import Change, Swept

Looker = Callable[[Case, Metric], Look | NoResult]

_SHARE_NEARBY = 0.35
_SHARE_BACKWARD = 0.4  # of the time
_MOST_REFUSALS = 60  # in a row
_MOST_LOOKS_WITHOUT_GRADIENT = 5


class Search:
    def __init__(self, drawer: Drawer, metrics: Sequence[Metric], threshold: float) -> None:
        self._drawer, self._threshold, self._lock = drawer, threshold, threading.Lock()
        self._random = Random(drawer.operator)
        self._leads: list[Draw] = []  # those that looked worse in any way
        self._refusals: Counter[str] = Counter()
        self._refused_in_a_row = self._draws = self._without_gradient = 0
        self.seen: dict[Metric, list[Seen]] = {metric: [] for metric in metrics}
        self.suspects: list[Suspect] = []
        self.seconds = self._backward_seconds = 0.0  # spent on it so far
        self.end: str | None = None  # why it can have no more draws

    @property
    def has_leads(self) -> bool:
        return bool(self._leads)

    @property
    def summary(self) -> Swept:
        left = self._drawer.given_left
        reason = self.end or (f"time ran out before {left:,} of your own cases" if left else None)
        return Swept(operator_of(self._drawer.label), self._draws, self._refusals.total(), reason)

    def step(self, look: Looker) -> None:
        """Screens one more draw, from anywhere or from near one that looked worse."""
        with self._lock:
            is_near = self._leads and self._random.random() < min(_SHARE_NEARBY, len(self._leads) / 5)
            draw = (self._drawer.near(self._random.choice(self._leads)) if is_near else None) or self._drawer.any()
        if draw:
            # The backward pass costs more, and so takes only as many of the draws as keep it to its share.
            is_behind = Metric.TIME_FORWARD not in self.seen or self._backward_seconds <= _SHARE_BACKWARD * self.seconds
            is_as_given = not draw.rolled
            self._screen(draw, list(self.seen) if is_behind or is_as_given else [Metric.TIME_FORWARD], look)
        else:
            self.end = "it has no other calls to draw"

    def fit(self) -> None:
        self.suspects = [
            suspect
            for metric, seen in self.seen.items()
            for suspect in regions.suspects_in(seen, metric, self._threshold)
        ]

    def check(self, suspect: Suspect, look: Looker) -> bool:
        """Screens a fresh draw inside the suspect's rule, if it can make one."""
        if (rule := suspect.rule) is None:
            return False
        with self._lock:
            draw = self._drawer.such_that(lambda one: quantities.holds(rule, quantities.of(one)))
        if draw and (seen := self._screen(draw, [suspect.metric], look).get(suspect.metric)):
            suspect.fresh.append(seen)
            suspect.members.extend([seen] if seen.look.change is suspect.change else [])
        return draw is not None

    def _screen(self, draw: Draw, metrics: Sequence[Metric], look: Looker) -> dict[Metric, Seen]:
        """The forward pass always comes first, since it shows whether the draw is valid."""
        start = time.monotonic()
        forward = look(draw.case, Metric.TIME_FORWARD)
        looks, middle = {Metric.TIME_FORWARD: forward}, time.monotonic()
        is_sound = isinstance(forward, Look) and forward.change not in (Change.BROKEN, Change.WRONG)
        if is_sound and Metric.TIME_BACKWARD in metrics and draw.case.backward and self._may_have_a_gradient:
            looks[Metric.TIME_BACKWARD] = look(draw.case, Metric.TIME_BACKWARD)
        values = quantities.of(draw.case)
        found = {at: Seen(draw, one, values) for at, one in looks.items() if isinstance(one, Look) and at in self.seen}
        with self._lock:
            if isinstance(forward, NoResult):
                self._note_refusal(forward)
            else:
                self._refused_in_a_row = 0
                self._draws += forward.change is not Change.BROKEN
            self._without_gradient += isinstance(looks.get(Metric.TIME_BACKWARD), NoResult)
            for metric, seen in found.items():
                self.seen[metric].append(seen)
            if any(seen.look.change not in (None, Change.BETTER) for seen in found.values()):
                self._leads.append(draw)
            self._backward_seconds += time.monotonic() - middle
            self.seconds += time.monotonic() - start
        return found

    @property
    def _may_have_a_gradient(self) -> bool:
        """A backward pass that the base refuses costs a process, so one that never runs is not tried for long."""
        return self._without_gradient < _MOST_LOOKS_WITHOUT_GRADIENT or bool(self.seen[Metric.TIME_BACKWARD])

    def _note_refusal(self, refusal: NoResult) -> None:
        self._refusals[refusal.reason] += 1
        self._refused_in_a_row += 1
        if refusal.code is Reason.UNKNOWN_OPERATOR:
            self.end = refusal.reason
        elif self._refused_in_a_row >= _MOST_REFUSALS and not self._drawer.given_left:
            self.end = f"the base refused {_MOST_REFUSALS} draws in a row: {self._refusals.most_common(1)[0][0]}"
