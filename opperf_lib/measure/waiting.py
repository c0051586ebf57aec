"""The calls that a process makes between two requests, where it is one of several that run at once."""

import time
from collections.abc import Callable

from opperf_lib.measure.workload import NOTHING_TO_TIME, Pass


class Waiting:
    def __init__(self) -> None:
        self._step, self._end = NOTHING_TO_TIME, 0.0
        self._error: Exception | None = None

    def keep_calling(self, step: Pass, seconds: float) -> None:
        """A call that has failed in the meantime fails this request."""
        if self._error:
            raise self._error
        self._step, self._end = step, time.monotonic() + seconds

    def until(self, is_asked: Callable[[], bool]) -> None:
        try:
            while time.monotonic() < self._end and not is_asked():
                self._step.prepare()
                self._step.run()
        except Exception as error:
            self._error = error
        self._step, self._end = NOTHING_TO_TIME, 0.0
