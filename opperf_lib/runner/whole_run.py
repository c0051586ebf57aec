"""Reads a case that is one whole run, on one side, a turn at a time."""

import contextlib
import math

from opperf_lib.catalog.case import Case, Patience
from opperf_lib.protocol.whole_runs import Advance, RunSoFar
from opperf_lib.records import Metric, NoResult, Reason, Status
from opperf_lib.runner.pool import WorkerPool
from opperf_lib.runner.process import NoAnswer, Session

# Short, since the machine's speed changes within milliseconds; long enough that refilling the caches is a small share.
_TURN_SECONDS = 0.015


class WholeRun:
    def __init__(self, pool: WorkerPool, case: Case, stack: contextlib.ExitStack) -> None:
        self._pool, self._case = pool, case
        self._stack = stack.enter_context(contextlib.ExitStack())
        self._session: Session | None = None
        self.so_far = RunSoFar(0, 0, 0, has_ended=False)
        self.failure: NoResult | None = None

    @property
    def is_over(self) -> bool:
        return self.so_far.has_ended or self.failure is not None

    def take_turn(self, patience: float = math.inf) -> None:
        """It counts as hung once it has run for longer than `patience`, or than its case allows."""
        try:
            self._session = self._session or self._stack.enter_context(self._pool.untouched_session(self._case, []))
            self.so_far = self._session.ask(Advance(self._case, self._pool.conditions, _TURN_SECONDS))
        except NoAnswer as error:
            self.failure = error.gap
        limit = min(patience, (self._case.whole_run or Patience()).with_a_run)
        if not self.is_over and self.so_far.seconds > limit:
            self.failure = NoResult(Status.FAILED, f"it had not ended after {limit:,.4g} s", Reason.HUNG)
        if self.is_over:
            self._stack.close()

    def finish(self) -> None:
        while not self.is_over:
            self.take_turn()

    def value(self, metric: Metric) -> float | NoResult:
        return self.failure or self.so_far.reading(metric)
