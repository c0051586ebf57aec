"""Finds and flushes the denormal numbers in a model's weights, with which many processors compute slowly."""

from pathlib import Path
from typing import Any

import mxnet as mx
import numpy as np
from numpy.typing import NDArray

from opperf_lib.measure.models import loading


def shares_in(file: Path) -> dict[str, float]:
    masks = ((name, _denormal(array.asnumpy())) for name, array in loading.load_weights(file).items())
    return {name: float(mask.mean()) for name, mask in masks if mask.any()}


def flushed(array: Any) -> Any:
    values = array.asnumpy()
    if not (mask := _denormal(values)).any():
        return array
    values[mask] = 0
    return mx.nd.array(values, dtype=values.dtype).tostype(array.stype)


def _denormal(values: NDArray[Any]) -> NDArray[np.bool_]:
    """float16 is computed in float32, where none of its numbers is denormal."""
    if values.dtype not in (np.float32, np.float64):
        return np.zeros(values.shape, bool)
    return np.asarray((values != 0) & (np.abs(values) < np.finfo(values.dtype).tiny))
