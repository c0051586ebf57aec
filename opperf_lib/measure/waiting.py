"""The calls that a process makes between two requests, where it is one of several that run at once."""

from collections.abc import Callable

from opperf_lib.measure.workload import Pass


class Waiting:
    def __init__(self) -> None:
        self._step: Pass | None = None
        self._error: Exception | None = None

    def keep_calling(self, step: Pass | None) -> None:
        """A call that has failed in the meantime fails this request."""
        self._step = step
        if self._error:
            raise self._error

    def until(self, is_asked: Callable[[], bool]) -> None:
        try:
            while self._step and not is_asked():
                self._step.prepare()
                self._step.run()
        except Exception as error:
            self._step, self._error = None, error
