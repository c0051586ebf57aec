"""The processes that measure one side: which to fork, which to reuse and which to replace."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Self, cast

from opperf_lib.builds.build import Build, is_a_package_of_the_side
from opperf_lib.catalog.case import LARGE_ELEMENTS, Case
from opperf_lib.errors import CannotMeasure
from opperf_lib.meters.meter import Sampling
from opperf_lib.protocol import messages
from opperf_lib.protocol.probes import Probe, Target
from opperf_lib.records import BuildInfo, Conditions, Cores, Metric, NoResult, Reason, Status
from opperf_lib.runner.crowd import Crowd, cores_of_seat
from opperf_lib.runner.process import NoAnswer, Session, Worker

DEFAULT_TIMEOUT = 60.0
_LARGE_PATIENCE = 20  # one call on 2**32 elements can take minutes


class WorkerPool:
    def __init__(
        self,
        build: Build,
        conditions: Conditions,
        lanes: Sequence[Cores] = (),
        timeout: float = DEFAULT_TIMEOUT,
        seat: int = 0,
    ) -> None:
        """Of several processes that run at once, each has a `seat`. The pool of the first holds those of the rest."""
        self.build, self.conditions, self._lanes, self._timeout = build, conditions, lanes, timeout
        self._seat = seat
        seats = range(1, conditions.processes) if seat == 0 else ()
        self._others = [WorkerPool(build, conditions, lanes, timeout, other) for other in seats]
        self._parent = self._start()  # only ever forks, so every fork starts clean
        self._timer: Worker | None = None  # times in its own process where a fork would not do
        self._unused: Worker | None = None  # likewise reads a first call
        self._shared: Session | None = None  # a fork that times one case after another
        self._sharing = contextlib.ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.kill()
        self.end_sharing()
        for worker in self._workers():
            worker.close()

    def kill(self) -> None:
        """This is safe from any thread: whoever waits for an answer gets none at once."""
        for worker in self._workers():
            worker.kill()

    def wait_for_import(self) -> None:
        for pool in (self, *self._others):
            pool._parent.wait_for_import()

    def ask(self, request: messages.Request[messages.Answer], timeout: float | None = None) -> messages.Answer:
        """A question about the build, not a measurement."""
        with self._forked(timeout or max(self._timeout, DEFAULT_TIMEOUT)) as session:
            return session.ask(request)

    def identify(self, *, with_fingerprint: bool = False) -> BuildInfo:
        """What the build is. It fails here, before any work, if the device is not there."""
        question = messages.Identify(with_fingerprint and not self.build.commit)  # a commit names a build better
        try:
            if self.conditions.device == "cpu":
                identity = self.ask(question)
            else:
                with self._start() as worker, worker.session(fork=False, timeout=DEFAULT_TIMEOUT) as session:
                    identity = session.ask(question)
        except NoAnswer as error:
            raise CannotMeasure(f"{self.build.name} does not work: {error}") from None
        kind, _, index = self.conditions.device.partition(":")
        if kind == "gpu" and int(index or 0) >= identity.gpus:
            why = (
                f"it sees {identity.gpus} GPUs" if "CUDA" in (identity.features or ()) else "it was built without CUDA"
            )
            raise CannotMeasure(
                f"no device {self.conditions.device} for {self.build.name}: {why}. "
                "Use the cpu device, or a CUDA build on a machine with that GPU."
            )
        return BuildInfo(
            name=self.build.name,
            version=identity.version,
            commit=self.build.commit or identity.commit,
            features=identity.features,
            device=self.conditions.device,
            dtype=self.conditions.dtype,
            threads=self.conditions.threads,
            variables=dict(self.conditions.variables),
            fingerprint=identity.fingerprint,
            python=identity.python,
            packages={name: at for name, at in (identity.packages or {}).items() if is_a_package_of_the_side(name)},
            added=self.build.added,
            processes=self.conditions.processes,
        )

    def prepare_to_read(self, metrics: Sequence[Metric]) -> None:
        """Starts the process that `read_first_call` will need, so that both sides can import at once."""
        if metrics and self.conditions.device == "cpu" and not self._may_fork_for(metrics):
            self._unused = self._unused or self._start()

    def read_first_call(self, case: Case, metrics: Sequence[Metric]) -> dict[Metric, float | NoResult]:
        """Reads in a process that holds nothing from an earlier call."""
        request, timeout = messages.Read(case, self.conditions, tuple(metrics)), self._timeout_for(case)
        # On a GPU a new process takes many seconds, so one serves for as long as its allocator keeps nothing.
        may_reuse = self.conditions.device != "cpu" and all(
            metric.meter.sampling is Sampling.COLD for metric in metrics
        )
        if not may_reuse:
            with self.untouched_session(case, metrics) as session:
                return session.ask(request)
        self._unused = self._unused or self._start(reads_peaks=True)
        is_as_new = False
        try:
            with self._unused.session(fork=False, timeout=timeout) as session:
                values = session.ask(request)
                is_as_new = session.ask(messages.IsAsNew(self.conditions.device))
                return values
        finally:
            if not (is_as_new and self._unused.alive):
                self._drop_unused()

    @contextlib.contextmanager
    def untouched_session(self, case: Case, metrics: Sequence[Metric]) -> Iterator[Session]:
        """A session in which nothing has run, and whose process serves no other."""
        with self._untouched(case, metrics) as session, self._in_company(session, case) as crowd:
            yield crowd

    @contextlib.contextmanager
    def _untouched(self, case: Case, metrics: Sequence[Metric]) -> Iterator[Session]:
        if self._may_fork_for(metrics):
            with self._forked(self._timeout_for(case)) as session:
                yield session
            return
        if self.conditions.device != "cpu":  # one that is there has read peaks
            self._drop_unused()
        self._unused = self._unused or self._start()
        try:
            with self._unused.session(fork=False, timeout=self._timeout_for(case)) as session:
                yield session
        finally:
            self._drop_unused()

    @contextlib.contextmanager
    def probing(self, target: Target) -> Iterator[Session]:
        """A probe leaves a profiler or a log switched on, so each gets an untouched process."""
        with self.untouched_session(target.case, [target.metric]) as session:
            if isinstance(session, Crowd):
                session.warm_others(target.case, self.conditions, backward=target.metric.is_backward)
            yield session

    def probe(self, probe: Probe[messages.Answer]) -> messages.Answer:
        with self.probing(probe.target) as session:
            return session.ask(probe)

    def with_variables(self, variables: Mapping[str, str]) -> "WorkerPool":
        return WorkerPool(self.build, self.conditions.with_variables(variables), self._lanes, self._timeout)

    def peak(self, case: Case, backward: bool) -> int:
        metric = Metric.PEAKMEM_BACKWARD if backward else Metric.PEAKMEM_FORWARD
        return cast(int, self.read_first_call(case, [metric])[metric])

    @contextlib.contextmanager
    def timing(
        self, case: Case, backward: bool, on_peak: Callable[[int], None] | None = None
    ) -> Iterator[tuple[Session, float]]:
        """A session whose pass is bound and warm, and the seconds of one call with its preparation."""
        if on_peak:
            on_peak(self.peak(case, backward))
        with self.session_for(case) as session:
            yield session, session.ask(messages.Warm(case, self.conditions, backward))

    @contextlib.contextmanager
    def session_for(self, case: Case) -> Iterator[Session]:
        """A session that may time. Where the conditions allow a fork, its process has run nothing yet."""
        with self._timing_alone(case) as session, self._in_company(session, case) as crowd:
            yield crowd

    @contextlib.contextmanager
    def _in_company(self, session: Session, case: Case) -> Iterator[Session]:
        with contextlib.ExitStack() as stack:

            def open_others() -> list[Session]:
                return [stack.enter_context(other.session_for(case)) for other in self._others]

            yield Crowd(session, open_others) if self._others else session

    @contextlib.contextmanager
    def _timing_alone(self, case: Case) -> Iterator[Session]:
        timeout = self._timeout_for(case)
        if self.conditions.can_fork:
            with self._forked(timeout) as session:
                yield session
            return
        if self._timer and not self._timer.alive:
            self._drop_timer()
        self._timer = self._timer or self._start()
        try:
            with self._timer.session(fork=False, timeout=timeout) as session:
                yield session
        except NoAnswer as error:
            if error.gap.status is Status.FAILED:  # its engine may hold the error, or its heap be corrupt
                self._drop_timer()
            raise

    def can_share(self, case: Case) -> bool:
        """Stock malloc adapts to what it has seen."""
        return case.may_share_process and self.conditions.can_fork and self.conditions.tune_malloc and not self._others

    @contextlib.contextmanager
    def shared_session(self) -> Iterator[Session]:
        """A fork that stays for the next case. A new one spends longer on page faults than most cases on turns."""
        self._shared = self._shared or self._sharing.enter_context(self._forked(self._timeout))
        try:
            yield self._shared
        except NoAnswer as error:
            if error.gap.code is Reason.UNKNOWN_OPERATOR:  # nothing has run
                self._unbind(self._shared)
            else:
                self.end_sharing()
            raise
        except BaseException:  # an interruption, perhaps in mid-request
            self.kill()
            raise
        self._unbind(self._shared)

    def _unbind(self, shared: Session) -> None:
        try:
            shared.ask(messages.Unbind())
        except NoAnswer:
            self.end_sharing()

    def end_sharing(self) -> None:
        self._shared = None
        self._sharing.close()

    def _forked(self, timeout: float) -> contextlib.AbstractContextManager[Session]:
        self.end_sharing()  # the parent serves one fork at a time
        self._parent.wait_for_import()
        if not self._parent.alive:
            self._parent.close()
            self._parent = self._start()
        return self._parent.session(fork=True, timeout=timeout)

    def _timeout_for(self, case: Case) -> float:
        if case.whole_run:  # a probe waits for all of it
            return max(case.whole_run.with_a_run, DEFAULT_TIMEOUT)
        return self._timeout * (_LARGE_PATIENCE if case.elements >= LARGE_ELEMENTS else 1)

    def _may_fork_for(self, metrics: Sequence[Metric]) -> bool:
        needs_threads = any(metric.meter.follows_threads for metric in metrics)
        return self.conditions.can_fork or (self.conditions.device == "cpu" and not needs_threads)

    def _start(self, *, reads_peaks: bool = False) -> Worker:
        conditions = self.conditions
        if reads_peaks and conditions.device != "cpu":
            # To choose an algorithm cuDNN tries them all, in a workspace of up to 1 GB that no later call needs.
            conditions = conditions.with_variables({"MXNET_CUDNN_AUTOTUNE_DEFAULT": "0"})
        return Worker(self.build, conditions, [cores_of_seat(lane, conditions, self._seat) for lane in self._lanes])

    def _workers(self) -> list[Worker]:
        own = [worker for worker in (self._parent, self._timer, self._unused) if worker]
        return [*own, *(worker for other in self._others for worker in other._workers())]

    def _drop_unused(self) -> None:
        if self._unused:
            self._unused.close()
        self._unused = None

    def _drop_timer(self) -> None:
        if self._timer:
            self._timer.close()
        self._timer = None
