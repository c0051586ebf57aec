"""Makes a graph callable, by default with static allocation."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import mxnet as mx

from opperf_lib.catalog.case import Static
from opperf_lib.measure.gaps import reason_of
from opperf_lib.measure.models.loading import CannotLoad


@dataclass(frozen=True)
class Hybridized:
    run: Callable[..., Any]
    arguments: Sequence[str]  # the variables that `run` takes, in order
    weights: Mapping[str, Any]  # the arrays that it holds for the rest


def hybridize(symbol: Any, arrays: Mapping[str, Any], data: Sequence[str], context: Any, static: Static) -> Hybridized:
    """Through Gluon, as users call it: fetching the parameters can be a quarter of a small network's call."""
    flags = {"static_alloc": static is not Static.NONE, "static_shape": static is Static.SHAPE}
    bare = cached_op(symbol, data, context, flags)  # also shows at once whether the build can run the graph
    if not data or any(array.stype != "default" for array in arrays.values()):  # SymbolBlock takes no sparse weight
        return Hybridized(bare, symbol.list_inputs(), {})
    inputs = [mx.sym.var(name) for name in data]
    block = mx.gluon.SymbolBlock(symbol, [one.as_np_ndarray() for one in inputs] if _is_numpy(symbol) else inputs)
    parameters = block.collect_params()
    for name, parameter in parameters.items():
        parameter.grad_req = "null"  # or a forward pass would start with gradients that only training needs
        parameter.cast(arrays[name].dtype)
        parameter._load_init(arrays[name], context)  # what `load_parameters` does with each array of a file
    block.hybridize(**flags)
    return Hybridized(block, data, {name: parameter.data() for name, parameter in parameters.items()})


def _is_numpy(symbol: Any) -> bool:
    return type(symbol) is not mx.sym.Symbol


def cached_op(symbol: Any, data: Sequence[str], context: Any, flags: Mapping[str, bool]) -> Callable[..., Any]:
    names = symbol.list_inputs()
    indices = {
        "data_indices": [position for position, name in enumerate(names) if name in data],
        "param_indices": [position for position, name in enumerate(names) if name not in data],
    }
    try:
        cached = mx.nd.CachedOp(symbol, [*flags.items(), *indices.items()])
    except mx.MXNetError as error:
        raise CannotLoad(reason_of(error)) from None
    placing = {"default_device": context} if hasattr(mx, "Device") else {}  # from 2.0 on, a call names its device
    return functools.partial(cached, **placing)
