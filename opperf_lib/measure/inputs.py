"""Turns a case's tensors into NDArrays: seeded, inside their domain, the same on every build."""

import math
from typing import Any

import mxnet as mx
import numpy as np
from numpy.typing import NDArray

from opperf_lib.catalog.case import Domain, Shape, Structure, Tensor
from opperf_lib.measure.gaps import Unsupported

SEED = 41
_LARGEST_DRAW = 2**27  # beyond this, one block is repeated, so the host never holds a second copy
_BLOCK = 2**22


def host_values(tensor: Tensor, dtype: str, position: int) -> NDArray[Any]:
    """The values of the input at this position; the first block only, where it is huge."""
    if tensor.values is not None:
        return np.array(tensor.values).reshape(tensor.shape).astype(dtype)
    random = np.random.default_rng([SEED, position])
    shape = (_BLOCK,) if is_repeated(tensor) else tensor.shape
    values = _structured(_draw(random, shape, tensor.domain, dtype), tensor.domain.structure)
    if tensor.density < 1:
        rows_only = shape[:1] + (1,) * (len(shape) - 1)
        values = values * (random.random(rows_only if tensor.storage == "row_sparse" else shape) < tensor.density)
    return np.asarray(values).astype(dtype, copy=False)


def is_repeated(tensor: Tensor) -> bool:
    plain = tensor.domain.structure is Structure.NONE and tensor.storage == "default"
    return plain and tensor.size > _LARGEST_DRAW


def on_device(tensor: Tensor, values: NDArray[Any], context: Any) -> Any:
    array = mx.nd.array(values, ctx=context, dtype=values.dtype)
    if is_repeated(tensor):
        return _repeat(array, tensor)
    return array if tensor.storage == "default" else array.tostype(tensor.storage)


def _repeat(block: Any, tensor: Tensor) -> Any:
    """Row by row, because MXNet cuts a slice's ends to 32 bits even with int64 tensors."""
    width = max(math.gcd(tensor.size, _BLOCK), tensor.shape[-1] if tensor.shape[-1] <= _BLOCK else 1)
    rows, at_a_time = tensor.size // width, _BLOCK // width
    whole = mx.nd.empty((rows, width), ctx=block.context, dtype=block.dtype)
    part = block[: at_a_time * width].reshape((at_a_time, width))
    for start in range(0, rows, at_a_time):
        count = min(at_a_time, rows - start)
        part[:count].copyto(whole[start : start + count])
    return whole.reshape(tensor.shape)


def _draw(random: np.random.Generator, shape: Shape, domain: Domain, dtype: str) -> NDArray[Any]:
    kind = np.dtype(dtype).kind
    if kind == "f" and not domain.whole:
        values = random.random(shape, dtype=np.float32)
        values *= domain.high - domain.low
        values += domain.low
        return values
    low, high = math.ceil(domain.low), math.floor(domain.high)
    if kind in "iu":
        limits = np.iinfo(np.dtype(dtype))
        low, high = max(low, limits.min), min(high, limits.max)
    if low > high or (not domain.whole and domain.structure is not Structure.NONE):
        raise Unsupported(f"{dtype} has no values in the operator's domain")
    return random.integers(low, high, shape, endpoint=True)


def _structured(values: NDArray[Any], structure: Structure) -> NDArray[Any]:
    if structure is Structure.PROBABILITIES:
        return np.asarray(values / values.sum(axis=-1, keepdims=True))
    if structure is Structure.BOXES:  # an image's number, then two corners
        corners = np.sort(values[:, 1:].reshape(-1, 2, 2), axis=1).reshape(-1, 4)
        return np.hstack([np.zeros_like(values[:, :1]), corners])
    if structure is Structure.NONE:
        return values
    # Near the identity, so that determinants and inverses stay in range at any size.
    side = values.shape[-1]
    lower = np.tril(values) / (2 * side)
    mirrored = lower.swapaxes(-1, -2) if structure is Structure.POSITIVE_DEFINITE else 0
    return np.asarray(np.eye(side) + lower + mirrored)
