"""Gives a workload's data other values: new ones for each call of a long run, or wide ones."""

import functools
import itertools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import mxnet as mx
import numpy as np

from opperf_lib.catalog.case import ANY, POSITIVE
from opperf_lib.measure import dtypes, inputs
from opperf_lib.measure.workload import Workload

VARIANTS = 61  # after so many calls an input recurs, and must give the same result
# Each element is scaled by one of these in turn. Their number is a prime, so that no column gets only one.
_SCALES = (500, 0.001, 30, 1, 4, 0.03, 120)
_MOST_SCALE_IN_16_BITS = 8


class Feed:
    """The data as an application has it: each call's is new, and the weights stay."""

    def __init__(self, workload: Workload) -> None:
        self._workload, self._numbers = workload, itertools.count()
        self.call: Callable[[], Any] = workload.call
        self.variant = 0
        if workload.data:
            self._array, tensor = workload.data
            longer = replace(tensor, shape=(tensor.size + VARIANTS,))
            self._values = inputs.host_values(longer, dtypes.name_of(self._array.dtype), position=1)
            self._usual = self._array.asnumpy()

    def renew(self) -> None:
        """Points `call` at a new array, since a build may tell inputs apart by identity as well as by value."""
        if self._workload.data:
            self.call = self._workload.call  # frees the last one first
            mx.nd.waitall()  # which the engine does in its own time
            fresh = mx.nd.empty(self._array.shape, self._array.context, self._array.dtype)
            fresh._sync_copyfrom(self._next_values())
            self.call = _with_argument(self.call, self._array, inputs.of_same_class(fresh, self._array))

    def overwrite(self) -> None:
        """A backward pass keeps its arrays, which hold the gradients."""
        if self._workload.data:
            self._array._sync_copyfrom(self._next_values())

    def restore(self) -> None:
        if self._workload.data:
            self._array._sync_copyfrom(self._usual)

    def _next_values(self) -> Any:
        self.variant = next(self._numbers) % VARIANTS
        return self._values[self.variant : self.variant + self._usual.size].reshape(self._usual.shape)


def widen(workload: Workload, *, with_zero: bool) -> bool:
    """Spreads the data over six orders of magnitude, if its domain has no bound but perhaps a sign.

    There is only one zero, since several would tie.
    """
    if not workload.data:
        return False
    data, tensor = workload.data
    if not workload.originals:  # without them, what rounding does to the outputs cannot be tested
        return False
    _, values = workload.originals[0]
    if values.dtype.kind != "f" or tensor.domain not in (ANY, POSITIVE):
        return False
    scales = np.array(_SCALES, values.dtype)
    if values.dtype.itemsize == 2:
        scales = np.clip(scales, 1 / _MOST_SCALE_IN_16_BITS, _MOST_SCALE_IN_16_BITS)
    values *= np.tile(scales, values.size // len(scales) + 1)[: values.size].reshape(values.shape)
    if with_zero and tensor.domain == ANY and values.size > 1:
        values.flat[1] = 0
    data._sync_copyfrom(values)
    return True


def _with_argument(given: Any, old: Any, new: Any) -> Any:
    if isinstance(given, functools.partial):
        keywords = {name: _with_argument(value, old, new) for name, value in given.keywords.items()}
        return functools.partial(given.func, *_with_argument(list(given.args), old, new), **keywords)
    if isinstance(given, list):
        return [_with_argument(item, old, new) for item in given]
    return new if given is old else given
