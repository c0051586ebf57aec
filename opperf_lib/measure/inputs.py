"""Turns a case's tensors into NDArrays: seeded, inside their domain, the same on every build."""

import math
from typing import Any

import mxnet as mx
import numpy as np
from numpy.typing import NDArray

from opperf_lib.catalog.case import Domain, Layout, Shape, Structure, Tensor
from opperf_lib.measure import dtypes
from opperf_lib.measure.gaps import Unsupported

SEED = 41
_LARGEST_DRAW = 2**27  # beyond this, one block is repeated, so the host never holds a second copy
_BLOCK = 2**22
HEAD_POSITIONS = 10_000  # the seeds of head gradients, apart from those of the inputs
_DRAWN_AHEAD = 2**20
_CLASSES = 4  # of the objects in boxes

_starts: dict[int, NDArray[np.float32]] = {}  # of the random numbers at the commonest positions


def draw_ahead() -> None:
    """A process that forks draws once for all its forks, since a draw is a third of the cost of a large binding."""
    for position in (0, 1, HEAD_POSITIONS):
        _starts[position] = np.random.default_rng([SEED, position]).random(_DRAWN_AHEAD, dtype=np.float32)


def host_values(tensor: Tensor, dtype: str, position: int) -> NDArray[Any]:
    """The values of the input at this position; the first block only, where it is huge."""
    if tensor.values is not None:
        return dtypes.cast(np.array(tensor.values).reshape(tensor.shape), dtype)
    domain = tensor.domain
    is_uniform = dtypes.is_floating(dtype) and not domain.whole and domain.structure is Structure.NONE
    if is_uniform and tensor.density == 1 and position in _starts and tensor.size <= _DRAWN_AHEAD:
        return dtypes.cast(_spread(_starts[position][: tensor.size].reshape(tensor.shape).copy(), domain), dtype)
    random = np.random.default_rng([SEED, position])
    shape = (_BLOCK,) if is_repeated(tensor) else tensor.shape
    values = _structured(_draw(random, shape, domain, dtype), domain, random)
    if tensor.density < 1:
        rows_only = shape[:1] + (1,) * (len(shape) - 1)
        values = values * (random.random(rows_only if tensor.storage == "row_sparse" else shape) < tensor.density)
    return dtypes.cast(np.asarray(values), dtype)


def is_repeated(tensor: Tensor) -> bool:
    plain = tensor.domain.structure is Structure.NONE and tensor.storage == "default"
    return plain and tensor.size > _LARGEST_DRAW


def can_be_redrawn(tensor: Tensor) -> bool:
    """Whether any values of its domain will do, in any order."""
    plain = Tensor(tensor.shape, tensor.domain, tensor.dtype, gradient=tensor.gradient)
    is_plain = tensor.values is None and tensor == plain  # given values may be an array, which has no plain equality
    return is_plain and tensor.domain.structure is Structure.NONE and 0 < tensor.size < _LARGEST_DRAW // 2


def of_same_class(array: Any, model: Any) -> Any:
    return array.as_np_ndarray() if type(model).__name__ == "ndarray" else array


def on_device(tensor: Tensor, values: NDArray[Any], context: Any) -> Any:
    array = mx.nd.array(values, ctx=context, dtype=values.dtype)
    if is_repeated(tensor):
        return _repeat(array, tensor)
    if tensor.layout is Layout.CONVOLUTION:
        return _through_convolution(array)
    return array if tensor.storage == "default" else array.tostype(tensor.storage)


def _through_convolution(array: Any) -> Any:
    """The same values, out of a Convolution whose kernel only copies its centre."""
    channels, kernel = array.shape[1], (3,) * (array.ndim - 2)
    centres = (1,) * len(kernel)
    centre_only = np.pad(np.ones(centres), 1)
    weight = np.multiply.outer(np.eye(channels), centre_only)
    weights = mx.nd.array(dtypes.cast(weight, dtypes.name_of(array.dtype)), ctx=array.context, dtype=array.dtype)
    return mx.nd.Convolution(array, weights, kernel=kernel, pad=centres, num_filter=channels, no_bias=True)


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
    kind = "f" if dtypes.is_floating(dtype) else np.dtype(dtype).kind
    if kind == "f" and not domain.whole:
        return _spread(random.random(shape, dtype=np.float32), domain)
    low, high = math.ceil(domain.low), math.floor(domain.high)
    if kind in "iu":
        limits = np.iinfo(np.dtype(dtype))
        low, high = max(low, limits.min), min(high, limits.max)
    if low > high or (not domain.whole and domain.structure is not Structure.NONE):
        raise Unsupported(f"{dtype} has no values in the operator's domain")
    return random.integers(low, high, shape, endpoint=True)


def _spread(values: NDArray[Any], domain: Domain) -> NDArray[Any]:
    """Stretches values between 0 and 1 to the whole domain, in place."""
    values *= domain.high - domain.low
    values += domain.low
    return values


def _structured(values: NDArray[Any], domain: Domain, random: np.random.Generator) -> NDArray[Any]:
    structure = domain.structure
    if structure is Structure.PROBABILITIES:
        return np.asarray(values / values.sum(axis=-1, keepdims=True))
    if structure is Structure.BOXES:
        return _boxes(values, domain, random)
    if structure is Structure.NONE:
        return values
    # Near the identity, so that determinants and inverses stay in range at any size.
    side = values.shape[-1]
    lower = np.tril(values) / (2 * side)
    mirrored = lower.swapaxes(-1, -2) if structure is Structure.POSITIVE_DEFINITE else 0
    return np.asarray(np.eye(side) + lower + mirrored)


def _boxes(values: NDArray[Any], domain: Domain, random: np.random.Generator) -> NDArray[Any]:
    """Each row has two corners. A fifth column, before them, is a score; with six, a class comes first.

    A matrix of five columns holds regions, whose first column is an image's number.
    """
    rows, width = values.shape[:-1], values.shape[-1]
    start = min(width - 4, 2)
    boxes = values.astype(float)
    boxes[..., start : start + 4] = np.sort(values[..., start : start + 4].reshape(*rows, 2, 2), -2).reshape(*rows, 4)
    if len(rows) == 1 and width == 5:
        boxes[:, 0] = 0
        return boxes
    if domain.whole:
        boxes[..., start + 2 : start + 4] += 1  # so that no box is empty
    if start > 0:
        boxes[..., start - 1] = random.random(rows)
    if start > 1:
        boxes[..., 0] = random.integers(_CLASSES, size=rows)
    return boxes
