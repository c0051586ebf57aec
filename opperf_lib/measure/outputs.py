"""Looks at what a pass computed: is it finite, and is it what another build computes."""

import time
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opperf_lib.measure.workload import Pass
from opperf_lib.records import OutputSummary

_PICKS = 61  # a prime, so that the picks do not line up in one column
_MOST_ELEMENTS = 2**24
# A few random whole numbers often come out the same twice, so a quick call is repeated more.
_MOST_REPEATS = 12
_REPEAT_SECONDS = 0.01


def all_finite(step: Pass) -> bool:
    return all(np.isfinite(_on_host(array)).all() for array in step.results())


def summarize(step: Pass) -> tuple[OutputSummary, ...] | None:
    """None where calls differ, as those of random operators do."""
    first = tuple(map(_summary, step.results()))
    deadline = time.process_time() + _REPEAT_SECONDS
    for _ in range(_MOST_REPEATS):
        step.prepare()
        step.run()
        if tuple(map(_summary, step.results())) != first:
            return None
        if time.process_time() > deadline:
            break
    return first


def _summary(array: Any) -> OutputSummary:
    values = _on_host(array)
    positions = np.linspace(0, values.size - 1, min(_PICKS, values.size)).astype(int)
    picks = np.nan_to_num(values[positions].astype(float), nan=1e38)
    magnitude = np.nan_to_num(np.abs(values).mean(dtype=float)) if values.size else 0
    return OutputSummary(tuple(array.shape), str(values.dtype), float(magnitude), tuple(picks.tolist()))


def _on_host(array: Any) -> NDArray[Any]:
    huge = array.stype == "default" and array.size > _MOST_ELEMENTS
    return np.asarray((array.reshape((-1,))[:_MOST_ELEMENTS] if huge else array).asnumpy()).ravel()
