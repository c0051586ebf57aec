"""Makes an NDArray from any kind of input, and calls an operator a number of times."""

from collections.abc import Callable
from typing import Any

import mxnet as mx
import numpy as np

from opperf_lib.catalog.arguments import BY_POSITION


def get_mx_ndarray(
    ctx: Any, in_tensor: Any, dtype: Any, initializer: Callable[..., Any], attach_grad: bool = True
) -> Any:
    """A tuple is a shape for `initializer`; a list or an array is values; a number stays a number."""
    match in_tensor:
        case int() | float():
            return in_tensor
        case tuple():
            array = initializer(shape=in_tensor, ctx=ctx, dtype=dtype)
        case list() | np.ndarray() | mx.nd.NDArray():
            array = mx.nd.array(in_tensor, ctx=ctx, dtype=dtype)
        case _:
            raise ValueError(f"a tensor is a shape, a list, a numpy array or an NDArray, not {in_tensor!r}")
    if attach_grad:
        array.attach_grad()
    array.wait_to_read()
    return array


def get_mx_np_ndarray(
    ctx: Any, in_tensor: Any, dtype: Any, initializer: Callable[..., Any], attach_grad: bool = True
) -> Any:
    """Does what `get_mx_ndarray` does, for `mx.np`. An array of MXNet's keeps its dtype."""
    if isinstance(in_tensor, int | float):
        return in_tensor
    if isinstance(in_tensor, mx.nd.NDArray):
        array = in_tensor.as_in_context(ctx).as_np_ndarray()
    else:  # most initializers draw only floats
        drawn_as = "float32" if isinstance(in_tensor, tuple) else dtype
        array = get_mx_ndarray(ctx, in_tensor, drawn_as, initializer, attach_grad=False).as_np_ndarray().astype(dtype)
    if attach_grad:
        array.attach_grad()
    array.wait_to_read()
    return array


def nd_forward_and_profile(op: Callable[..., Any], runs: int, **kwargs: Any) -> Any:
    """Returns the last result."""
    result = None
    for _ in range(runs):
        result = _call(op, kwargs)
        mx.nd.waitall()
    return result


def nd_forward_backward_and_profile(op: Callable[..., Any], runs: int, **kwargs: Any) -> Any:
    """Returns the last result."""
    result = None
    for _ in range(runs):
        with mx.autograd.record():
            result = _call(op, kwargs)
        mx.autograd.backward(result)
        mx.nd.waitall()
    return result


def _call(op: Callable[..., Any], kwargs: dict[str, Any]) -> Any:
    given = [value for key, value in kwargs.items() if BY_POSITION.fullmatch(key)]
    args = [one for value in given for one in (value if isinstance(value, list) else [value])]
    return op(*args, **{key: value for key, value in kwargs.items() if not BY_POSITION.fullmatch(key)})
