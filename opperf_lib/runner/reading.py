"""Reads one pass of one case on one side. `run` has one reader at a time, and a pair has two."""

import contextlib
import signal
from collections.abc import Iterator, Sequence

from opperf_lib.catalog.case import Case
from opperf_lib.meters.meter import Sampling
from opperf_lib.protocol import calls, messages
from opperf_lib.records import Metric, NoResult, Reason, Status
from opperf_lib.runner.pool import WorkerPool
from opperf_lib.runner.process import NoAnswer, Session


class PassReader:
    """Call its stages in their order here. Once one has failed the rest do nothing, but what was read stands."""

    def __init__(
        self,
        pool: WorkerPool,
        case: Case,
        metrics: Sequence[Metric],
        stack: contextlib.ExitStack,
        *,
        shares: bool = False,
        runs_long: bool = False,
    ) -> None:
        """With `shares`, it only times, in a process that may have timed other cases.

        With `runs_long`, its stages are those of a long run instead, in a process that serves nothing else.
        """
        self.shares, self._runs_long = shares, runs_long
        self._pool, self._case, self._metrics, self._stack = pool, case, metrics, stack
        self._session: Session | None = None
        self._values: dict[Metric, float | NoResult] = {}
        self.backward = metrics[0].is_backward
        self.failure: NoResult | None = None
        self.call_seconds = 0.0  # of a warm call, with its untimed preparation
        pool.prepare_to_read(
            [*self._sampled(Sampling.ALONE), *self._sampled(Sampling.COLD), *self._sampled(Sampling.LONG)]
        )

    def read_alone(self) -> None:
        for metric in self._sampled(Sampling.ALONE):
            self._read_apart([metric])
        if not self.failure and (metrics := self._sampled(Sampling.LONG)):
            self._read_apart(metrics)
            if self.failure:  # the first calls may still be sound
                self._values |= dict.fromkeys(metrics, self.failure)
                self.failure = None

    def read_cold(self) -> None:
        metrics = self._sampled(Sampling.COLD)
        if self._pool.conditions.can_fork:  # the fork that goes on to time
            self.read(metrics)
            return
        for follows_threads in (True, False):
            self._read_apart([metric for metric in metrics if metric.meter.follows_threads == follows_threads])

    def warm_up(self) -> None:
        self.call_seconds = self.ask(messages.Warm(self._case, self._pool.conditions, self.backward)) or 0.0

    def read_warm(self) -> None:
        self.read(self._sampled(Sampling.WARM))

    def begin_long_run(self, *, backward: bool) -> None:
        """`call_seconds` is then 0 if the build has no such pass."""
        self.backward = backward
        seconds = self.ask(calls.BeginLongRun(self._case, self._pool.conditions, backward))
        self.call_seconds = seconds or 0.0

    def read(self, metrics: Sequence[Metric]) -> None:
        if metrics:
            self._values |= self.ask(messages.Read(self._case, self._pool.conditions, tuple(metrics))) or {}

    def ask(self, request: messages.Request[messages.Answer]) -> messages.Answer | None:
        if self.failure:
            return None
        try:
            if self._session is None:
                self._session = self._stack.enter_context(self._open())
            self._signal(signal.SIGCONT)
            answer = self._session.ask(request)
        except NoAnswer as error:
            self.failure = error.gap
            return None
        self._signal(signal.SIGSTOP)
        return answer

    def ask_aside(self, request: messages.Request[messages.Answer]) -> messages.Answer | None:
        """A question whose failure is no failure of the case, unless the process ends of it."""
        if not self._session or self._session.ended:
            return None
        earlier, self.failure = self.failure, None
        answer = self.ask(request)
        self.failure = earlier or (self.failure if self._session.ended else None)
        return answer

    def fail_as_not_finite(self) -> None:
        """NaN and infinity change an operator's speed, so such a time would describe no real use."""
        what = "a gradient" if self.backward else "an output"
        self.failure = NoResult(Status.FAILED, f"{what} is not finite", Reason.NOT_FINITE)

    def value(self, metric: Metric) -> float | NoResult:
        """The value of a metric that is not read in turns. Whoever steers the turns has those."""
        return self._values[metric] if metric in self._values or not self.failure else self.failure

    def _sampled(self, sampling: Sampling) -> list[Metric]:
        return [metric for metric in self._metrics if metric.meter.sampling is sampling]

    def _read_apart(self, metrics: Sequence[Metric]) -> None:
        if metrics and not self.failure:
            try:
                self._values |= self._pool.read_first_call(self._case, metrics)
            except NoAnswer as error:
                self.failure = error.gap

    @contextlib.contextmanager
    def _open(self) -> Iterator[Session]:
        """A failure is raised again inside the pool's session, so that the pool can replace the process."""
        if self._runs_long:
            opened = self._pool.untouched_session(self._case, self._metrics)
        else:
            opened = self._pool.shared_session() if self.shares else self._pool.session_for(self._case)
        with contextlib.suppress(_Ended), opened as session:
            try:
                yield session
            finally:
                self._signal(signal.SIGCONT)
            if self.failure:
                raise _Ended(self.failure)

    def _signal(self, number: signal.Signals) -> None:
        """Idle OpenMP threads spin for a while on the cores that the other side needs, and a build's own may go on."""
        conditions = self._pool.conditions
        if self._session and conditions.device == "cpu" and (self._runs_long or not conditions.can_fork):
            self._session.signal(number)


class _Ended(NoAnswer):
    pass
