"""The driver's end of a measuring process, which may crash, hang or print at any time."""

import contextlib
import os
import re
import signal
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from multiprocessing.connection import Connection, Pipe
from multiprocessing.reduction import send_handle
from typing import Self, cast

from opperf_lib.builds.build import Build
from opperf_lib.builds.packages import advice
from opperf_lib.errors import BuildFailed, BuildPostponed
from opperf_lib.protocol.messages import Answer, Request
from opperf_lib.records import Conditions, Cores, NoResult, Reason, Status
from opperf_lib.system import host
from opperf_lib.system.supervision import EXIT_SECONDS, Supervised, receive

_IMPORT_SECONDS = 300
_PYTHON_ERROR = re.compile(r"[\w.]*Error: ")
_NO_LIBRARY = "Cannot find the MXNet library"


class NoAnswer(Exception):
    """The request ended in a gap, and the session with it."""

    def __init__(self, gap: NoResult) -> None:
        super().__init__(gap.reason)
        self.gap = gap


class Worker:
    """Starts importing at once, so that several can import side by side."""

    def __init__(self, build: Build, conditions: Conditions, lanes: Sequence[Cores]) -> None:
        self.build = build
        self._imported = False
        self._scratch = tempfile.TemporaryDirectory(prefix="opperf-", ignore_cleanup_errors=True)
        variables = build.environment(conditions, lanes) | {"OPPERF_SCRATCH": self._scratch.name}
        self._process = Supervised(build.command("opperf_lib.measure.worker"), variables)
        self._control = self._process.connection

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def alive(self) -> bool:
        return self._process.alive

    def kill(self) -> None:
        self._process.kill()

    def close(self) -> None:
        self._process.close()
        self._scratch.cleanup()

    def wait_for_import(self) -> None:
        if not self._imported:
            try:
                receive(self._control, _IMPORT_SECONDS)
            except TimeoutError:
                raise BuildPostponed(f"{self.build.name} did not import within {_IMPORT_SECONDS} s.") from None
            except (EOFError, OSError):
                if self._process.exit_code() == -signal.SIGKILL:  # not the build's own fault
                    raise BuildPostponed(f"importing {self.build.name}: {host.ending(-signal.SIGKILL)}.") from None
                why = self._process.last_words(_PYTHON_ERROR)
                if _NO_LIBRARY in why:
                    why = "it has no libmxnet.so. Build it first, or give a revision and --repo to have it built."
                raise BuildFailed(
                    f"cannot import MXNet from {self.build.name}: {advice.on_import(self.build, why)}"
                ) from None
            self._imported = True

    @contextlib.contextmanager
    def session(self, *, fork: bool, timeout: float) -> Iterator["Session"]:
        """With `fork`, the session has a process of its own, and a crash costs nothing else."""
        self.wait_for_import()
        self._process.forget_printed()
        ours, theirs = Pipe()
        with ours:
            try:
                with theirs:
                    self._control.send(fork)
                    send_handle(self._control, theirs.fileno(), self._process.pid)
                session = Session(self, ours, cast(int, receive(ours, EXIT_SECONDS)), timeout)
            except (EOFError, OSError):
                self._process.kill()
                raise NoAnswer(self.end_session()) from None
            try:
                yield session
            except BaseException as error:
                if not isinstance(error, NoAnswer):  # an interruption, perhaps in mid-request
                    self.kill()
                raise
            finally:
                ours.close()
                if not session.ended:
                    self.end_session()

    def end_session(self) -> NoResult:
        """Waits for the session's process, and says how it ended in case that was too early."""
        try:
            code = cast(int, receive(self._control, EXIT_SECONDS))
        except (EOFError, OSError):
            code = self._process.exit_code(patience=0)
        return NoResult(Status.FAILED, self._process.ending(code), Reason.CRASHED)


class Session:
    def __init__(self, worker: Worker, connection: Connection, pid: int, timeout: float) -> None:
        self._worker, self._connection, self._pid, self._timeout = worker, connection, pid, timeout
        self.ended = False

    def ask(self, request: Request[Answer]) -> Answer:
        self.send(request)
        return self.answer_to(request)

    def send(self, request: Request[Answer]) -> None:
        with contextlib.suppress(OSError):  # the wait for the answer finds that the process has gone
            self._connection.send(request)

    def answer_to(self, request: Request[Answer]) -> Answer:
        try:
            answer = receive(self._connection, self._timeout)
        except (EOFError, OSError) as error:
            hung = isinstance(error, TimeoutError)
            if hung:
                self.signal(signal.SIGKILL)
            self.ended = True
            ending = self._worker.end_session()
            raise NoAnswer(
                NoResult(Status.FAILED, f"no answer within {self._timeout:g} s", Reason.HUNG) if hung else ending
            ) from None
        if isinstance(answer, NoResult):
            raise NoAnswer(replace(answer, reason=advice.on_import(self._worker.build, answer.reason)))
        return cast(Answer, answer)

    def signal(self, number: signal.Signals) -> None:
        if not self.ended:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self._pid, number)
