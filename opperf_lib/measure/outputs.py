"""Looks at what a pass computed: is it finite, does it repeat, and what would another build have to match."""

import time
import zlib
from collections.abc import Iterable, Sequence
from typing import Any

import mxnet as mx
import numpy as np
from numpy.typing import NDArray

from opperf_lib.catalog.case import LARGE_ELEMENTS, Shape
from opperf_lib.measure.workload import Pass, Workload
from opperf_lib.protocol import elements
from opperf_lib.protocol.messages import Outputs
from opperf_lib.records import OutputSummary

_PICKS = 61  # a prime, so that the picks do not line up in one column
_ELEMENTS_OF_A_LARGE_OUTPUT = 2**24
# A few random whole numbers often come out the same twice, so a small output is repeated more.
_FEW_ELEMENTS, _MOST_REPEATS = 64, 24
_REPEAT_SECONDS = 0.005


def all_finite(step: Pass) -> bool:
    return all(np.isfinite(on_host(array)).all() for array in step.results())


def summarize(step: Pass) -> tuple[OutputSummary, ...] | None:
    """The outputs in brief, or None where calls differ, as those of random operators do."""
    found, _ = inspect(step)
    return found.summaries if found.repeat else None


def checksums(step: Pass) -> list[tuple[Shape, str, int]]:
    return [(tuple(array.shape), str(array.dtype), zlib.crc32(on_host(array).data)) for array in step.results()]


def described(arrays: Sequence[Any]) -> list[tuple[Shape, str, NDArray[Any]]]:
    """The shape, type and elements of each output."""
    found = [(array, on_host(array)) for array in arrays]
    return [(tuple(one.shape), "bfloat16" if _is_bfloat16(one) else values.dtype.name, values) for one, values in found]


def inspect(timed: Pass) -> tuple[Outputs, list[NDArray[Any]]]:
    """What the driver is told, and the elements behind it."""
    arrays = timed.results()
    first = [on_host(array) for array in arrays]
    summaries = tuple(map(_summary, arrays, first))
    del arrays
    is_small = sum(values.size for values in first) <= _FEW_ELEMENTS
    deadline = time.process_time() + _REPEAT_SECONDS
    for _ in range(_MOST_REPEATS):
        timed.prepare()
        timed.run()
        again = [on_host(array) for array in timed.results()]
        if len(again) != len(first) or not all(map(_alike, first, again, summaries)):
            return Outputs(summaries, repeat=False), first
        if not is_small and time.process_time() > deadline:
            break
    return Outputs(summaries, repeat=True), first


def count_sensitive(workload: Workload, timed: Pass, usual: Sequence[NDArray[Any]]) -> list[int]:
    """A recurrent network with large weights is chaotic: there, any other order of adding changes everything."""
    real_valued = [
        (array, values) for array, values in workload.originals if values.dtype.kind == "f" and (values % 1).any()
    ]
    try:
        _assign((array, np.nextafter(values, np.zeros_like(values))) for array, values in real_valued)
        timed.prepare()
        timed.run()
        arrays = timed.results()
        moved = [on_host(array) for array in arrays]
    finally:
        _assign(real_valued)
    summaries = map(_summary, arrays, usual)
    return [
        elements.beyond_rounding(before, after, one.dtype, one.mean_magnitude)[0] if before.size == after.size else 0
        for before, after, one in zip(usual, moved, summaries, strict=True)
    ]


def _assign(pairs: Iterable[tuple[Any, NDArray[Any]]]) -> None:
    for array, values in pairs:
        mx.nd.array(values, ctx=array.context, dtype=values.dtype).copyto(array)
    mx.nd.waitall()


def _alike(first: NDArray[Any], again: NDArray[Any], summary: OutputSummary) -> bool:
    """Threads may add up in another order each time, so rounding is allowed for."""
    if first.shape != again.shape:
        return False
    if np.array_equal(first, again):
        return True
    return elements.beyond_rounding(first, again, summary.dtype, summary.mean_magnitude)[0] == 0


def _summary(array: Any, values: NDArray[Any]) -> OutputSummary:
    positions = np.linspace(0, values.size - 1, min(_PICKS, values.size)).astype(int)
    picks = np.nan_to_num(values[positions].astype(float), nan=1e38)
    is_finite = np.isfinite(values)
    finite = values if is_finite.all() else values[is_finite]
    magnitude = float(np.abs(finite).mean(dtype=float)) if finite.size else 0.0
    dtype = "bfloat16" if _is_bfloat16(array) else str(values.dtype)
    checksum, not_finite = zlib.crc32(values.data), values.size - finite.size
    return OutputSummary(tuple(array.shape), dtype, magnitude, tuple(picks.tolist()), checksum, not_finite)


def _is_bfloat16(array: Any) -> bool:
    return "bfloat16" in str(array.dtype)


def on_host(array: Any) -> NDArray[Any]:
    if isinstance(array, np.ndarray):  # a benchmark may return one, and write to it again
        return np.array(array).ravel()
    if array.stype == "default" and array.size >= LARGE_ELEMENTS:
        array = array.reshape((-1,))[:_ELEMENTS_OF_A_LARGE_OUTPUT]
    values = np.ascontiguousarray(array.asnumpy()).ravel()
    if _is_bfloat16(array):  # the upper half of a float32
        return (values.view(np.uint16).astype(np.uint32) << 16).view(np.float32)
    return values
