"""A quick look at one pass of a draw, in a process that has looked at many others."""

import contextlib
import ctypes
import zlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opperf_lib.measure import memory, outputs, timing
from opperf_lib.measure.gaps import gap_of
from opperf_lib.measure.workload import NOTHING_TO_TIME, Pass, Workload, finished
from opperf_lib.protocol.messages import Screen, Screened
from opperf_lib.records import Conditions

_MOST_BYTES = 2**31  # that one draw may take
_SLOW_CALL = 0.001  # seconds; one such call is sample enough
_M_PERTURB = -6  # of glibc's mallopt


def screen(request: Screen, bind: Callable[[], Workload]) -> tuple[Screened, Pass, list[NDArray[Any]]]:
    """What the driver is told, the pass for further requests, and the elements of its outputs.

    A call that is refused before it reaches the engine leaves the process fit for the next. Other errors are raised.
    """
    case, conditions = request.case, request.conditions
    with _dirty_heap() if request.on_dirty_memory else contextlib.nullcontext():
        try:
            workload = bind()
            if conditions.device == "cpu":
                memory.limit_growth(_MOST_BYTES)  # only the operator knows how large its result can be
            # The backward pass comes only after the forward one has run.
            returned = None if request.backward else workload.call()
        except Exception as error:
            refusal = gap_of(error, Conditions(conditions.device, case.dtype or conditions.dtype))
            return Screened(refusal=refusal), NOTHING_TO_TIME, []
        if request.backward:
            timed = workload.backward()
            found = outputs.described(timed.results())
        else:
            found = outputs.described(finished(returned))
            del returned  # the next call can then have its memory
            workload.tried.add("forward")
            timed = workload.forward()
    [seconds] = timing.time_calls(timed)
    if seconds < _SLOW_CALL:
        seconds = min(seconds, *timing.time_calls(timed, least=2))
    forms = tuple((shape, dtype, zlib.crc32(values.data)) for shape, dtype, values in found)
    elements = [values for _, _, values in found]
    return Screened(seconds, forms, all(np.isfinite(values).all() for values in elements)), timed, elements


@contextlib.contextmanager
def _dirty_heap() -> Iterator[None]:
    """malloc fills what it hands out and takes back, so that a result which reads such memory changes."""
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_PERTURB, 0xBB)
    try:
        yield
    finally:
        libc.mallopt(_M_PERTURB, 0)
