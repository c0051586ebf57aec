"""What a pair should still read of each pass. Pairs work side by side, so each asks just before it starts."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from opperf_lib.catalog.case import Case
from opperf_lib.compare.evidence import Evidence
from opperf_lib.compare.intervals import PAIRS_TO_ALARM
from opperf_lib.compare.long_runs import guard
from opperf_lib.compare.turns import LEAST_DEVIATION
from opperf_lib.compare.verdicts import Observation
from opperf_lib.records import Metric

# Most of a pair's luck differs from fork to fork, and a fork costs a tenth of what an import does.
_MOST_FORKS = 6


@dataclass(frozen=True)
class Visit:
    """One pair's work on one pass."""

    metrics: Sequence[Metric]
    with_outputs: bool = False
    may_share: bool = False  # it may be timed in a process that has timed other cases
    forks: int = 1  # the most times that it is measured anew, as far as the time allows
    copies_code: bool = False  # it runs from pages of its own, so that their luck is not the whole build's
    precision: float = LEAST_DEVIATION  # the turns stop when the ratio is known this well
    least_calls: int = 0  # that the head must have timed by the end of its turns
    leeway: float = 0.0  # the turns also stop when the log ratio is plainly this near to 0
    looks_again: bool = False  # an earlier pair has left it undecided


class Agenda:
    def __init__(
        self, every: Sequence[Evidence], on_settled: Callable[[Evidence], None] = lambda _: None, later: int = 0
    ) -> None:
        """`later` is how many series `take_up` is expected to bring."""
        self._evidence: dict[tuple[Case, Metric], Evidence] = {}
        self._to_come: dict[tuple[Case, Metric], int] = {}
        self._examined: set[tuple[Case, bool]] = set()
        self._lock, self._on_settled, self._done = threading.Lock(), on_settled, 0
        self.take_up(every)
        self._later = later

    def take_up(self, more: Sequence[Evidence]) -> None:
        self._evidence |= {(one.case, one.metric): one for one in more}
        self._to_come |= {(one.case, one.metric): one.pairs_to_come for one in more}
        self._later = 0

    @property
    def work(self) -> tuple[int, int]:
        """How many observations have been made, and how many there will likely be in all."""
        with self._lock:
            return self._done, self._done + sum(self._to_come.values()) + self._later

    def next_visit(self, case: Case, metrics: Sequence[Metric], *, has_time_for_forks: bool = True) -> Visit:
        """It has no metrics if another pair has settled them all."""
        with self._lock:
            undecided = [one for metric in metrics if (one := self._evidence[case, metric]).wants_pairs]
            if not undecided:
                return Visit(())
            first, which_pass = undecided[0], (case, metrics[0].is_backward)
            with_outputs = which_pass not in self._examined or first.is_suspect
            self._examined.add(which_pass)
            # So a change, or a failure, is always followed up in processes that no other case has touched.
            is_calm = not with_outputs and all(
                one.metric.meter.takes_turns and one.looks_unchanged for one in undecided
            )
            # The first pair's outputs and memory want a fork of their own, which a glance at a time cannot afford.
            is_glance = first.rules.is_coarse and not first.observations and len(metrics) == 1
            is_calm |= is_glance and first.metric.meter.takes_turns
            is_screened = len(first.observations) >= PAIRS_TO_ALARM and (has_time_for_forks or not is_calm)
            return Visit(
                [one.metric for one in undecided],
                with_outputs,
                may_share=is_calm and not is_screened,
                forks=_MOST_FORKS if is_screened and first.metric.meter.takes_turns and not with_outputs else 1,
                copies_code=is_screened and first.metric.meter.takes_turns,
                precision=first.rules.precision_of_turns,
                least_calls=guard.calls_to_see(first.calls, coarse=first.rules.is_coarse) * case.raises_alarms,
                leeway=0 if is_screened else first.rules.leeway,
                looks_again=bool(first.observations),
            )

    def record(self, case: Case, metric: Metric, observation: Observation) -> None:
        with self._lock:
            evidence = self._evidence[case, metric]
            evidence.add([observation])
            self._to_come[case, metric], self._done = evidence.pairs_to_come, self._done + 1
            if not evidence.wants_pairs:
                self._on_settled(evidence)
