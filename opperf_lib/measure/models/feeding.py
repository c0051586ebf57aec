"""Puts the user's samples into a model's inputs, one batch after another."""

from collections.abc import Mapping
from typing import Any

import mxnet as mx
import numpy as np

from opperf_lib.catalog import samples
from opperf_lib.catalog.samples import Samples


class Feeder:
    """The inputs stay the same arrays, so a file of any length takes the memory of one batch on the device."""

    def __init__(self, given: Mapping[str, Samples], arrays: Mapping[str, Any]) -> None:
        self._inputs = [(one, samples.load(one.file, one.member), arrays[name]) for name, one in given.items()]
        self._divided = next((one for one in given.values() if one.batches > 1), None)
        self._current = -1
        self.batches = self._divided.batches if self._divided else 1
        self.feed(0)

    def feed(self, number: int) -> None:
        if number != self._current:
            for one, values, array in self._inputs:
                batch = np.ascontiguousarray(one.batch(values, number, array.shape), array.dtype)
                mx.nd.array(batch, ctx=array.context, dtype=batch.dtype).tostype(array.stype).copyto(array)
            mx.nd.waitall()
            self._current = number

    def feed_next(self) -> None:
        self.feed((self._current + 1) % self.batches)

    def without_filling(self, output: Any) -> Any:
        """The part of an output that belongs to the current batch's own samples, where its shape shows which."""
        divided = self._divided
        if not divided or (own := divided.own_in(self._current)) == divided.in_a_batch:
            return output
        axes = [axis for axis, side in enumerate(output.shape) if side == divided.in_a_batch]
        if axes:
            axis, end = divided.axis if divided.axis in axes else axes[0], own
        elif divided.axis == 0 and output.shape and output.shape[0] % divided.in_a_batch == 0:
            axis, end = 0, own * output.shape[0] // divided.in_a_batch  # each sample has several rows
        else:
            return output
        return output[(*[slice(None)] * axis, slice(end))]
