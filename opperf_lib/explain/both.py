"""Asks the same of both sides."""

import contextvars
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import Generic, NamedTuple, Self, TypeVar

from opperf_lib.runner.pool import WorkerPool

Value = TypeVar("Value")


class Both(NamedTuple, Generic[Value]):
    base: Value
    head: Value


class ProbedSides:
    """The two sides, and those derived from them. A process dies with the thread that started it, so threads stay."""

    def __init__(self, sides: Both[WorkerPool], *, at_once: bool) -> None:
        self.sides, self._at_once = sides, at_once
        self._derived: dict[str, Both[WorkerPool]] = {}
        self._threads = ThreadPoolExecutor(len(sides))
        self._scratch = tempfile.TemporaryDirectory(prefix="opperf-", ignore_cleanup_errors=True)
        self.scratch = Path(self._scratch.name)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        every = {side for sides in (self.sides, *self._derived.values()) for side in sides}
        for side in every:
            side.kill()
        self._threads.shutdown(cancel_futures=True)
        for side in every:
            side.close()
        self._scratch.cleanup()

    def derived(self, name: str, derive: Callable[[WorkerPool], WorkerPool]) -> Both[WorkerPool]:
        if name not in self._derived:
            made = {side: derive(side) for side in dict.fromkeys(self.sides)}
            self._derived[name] = Both(*(made[side] for side in self.sides))
        return self._derived[name]

    def each(
        self, work: Callable[[WorkerPool], Value], sides: Both[WorkerPool] | None = None, *, timed: bool = True
    ) -> Both[Value]:
        """What is `timed` takes turns, unless each side has cores of its own."""
        started = {}
        for side in dict.fromkeys(sides or self.sides):  # one build alone stands on both sides, and is asked once
            started[side] = self._threads.submit(contextvars.copy_context().run, work, side)
            if timed and not self._at_once:
                started[side].result()
        wait(started.values())
        return Both(*(started[side].result() for side in sides or self.sides))
