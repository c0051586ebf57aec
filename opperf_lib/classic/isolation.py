"""Measures in a second process, which a crash may end, and whose profiler is not the caller's.

MXNet cannot report its profiler's settings, so they could not be put back after a change.
"""

import atexit
import contextlib
import os
import sys
from multiprocessing.connection import Connection
from typing import cast

from opperf_lib.catalog.case import Case
from opperf_lib.classic import figures
from opperf_lib.classic.options import Options
from opperf_lib.measure import memory
from opperf_lib.records import NoResult, Status
from opperf_lib.system import host
from opperf_lib.system.supervision import Supervised, receive

_SECONDS_FOR_EACH_CALL = 120
_MOST_SECONDS = 10**6  # that one wait can take


class _Helper:
    """Started by the first request, and again after a crash."""

    def __init__(self) -> None:
        self._process: Supervised | None = None

    def measure(self, name: str, case: Case, options: Options) -> figures.Figures | NoResult:
        process, answer = self._running(), None
        try:
            process.connection.send((name, case, options))
            patience = min(_SECONDS_FOR_EACH_CALL * (options.warmup + options.runs), _MOST_SECONDS)
            answer = receive(process.connection, patience)
        except TimeoutError:
            return NoResult(Status.FAILED, "it hung")
        except (EOFError, OSError):
            return NoResult(Status.FAILED, host.ending(process.exit_code()))
        finally:
            if answer is None or (isinstance(answer, NoResult) and answer.status is Status.FAILED):
                self.stop()  # it may be in mid-call, or its heap corrupt
        return cast(figures.Figures | NoResult, answer)

    def stop(self) -> None:
        if self._process:
            self._process.close()
        self._process = None

    def _running(self) -> Supervised:
        if self._process is None or not self._process.alive:
            self.stop()
            command = [sys.executable, "-m", "opperf_lib.measure.launch", str(os.getpid()), __name__]
            variables = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
            self._process = Supervised(command, variables, capture=False)  # scripts expect to see MXNet's own output
        return self._process


def _serve(connection: Connection) -> None:
    memory.volunteer_for_the_oom_killer()
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            name, case, options = connection.recv()
            connection.send(figures.measure(name, case, options))


helper = _Helper()
atexit.register(helper.stop)

if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
