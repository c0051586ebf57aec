"""A time limit that cannot be lost: every wait looks at the clock, so nothing depends on a signal."""

import contextlib
import math
import time
from collections.abc import Iterator
from contextvars import ContextVar

_END = ContextVar("end", default=math.inf)


class OutOfTime(BaseException):
    """This is not an Exception, which asv would catch and store as a failed benchmark."""


@contextlib.contextmanager
def after(seconds: float | None) -> Iterator[None]:
    token = _END.set(math.inf if seconds is None else time.monotonic() + seconds)
    try:
        yield
    finally:
        _END.reset(token)


def seconds_left() -> float:
    """The time is infinite without a limit. Past the limit, this raises `OutOfTime`."""
    left = _END.get() - time.monotonic()
    if left <= 0:
        raise OutOfTime
    return left


def check() -> None:
    seconds_left()


def timeout() -> float | None:
    """The time left, in the form that `subprocess` and locks take. Call `check` when it has run out."""
    left = seconds_left()
    return None if math.isinf(left) else left
