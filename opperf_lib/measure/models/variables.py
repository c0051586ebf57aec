"""Works out the shape, dtype and range of each of a graph's variables, from what consumes it."""

import contextlib
import json
import math
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import mxnet as mx
import numpy as np

from opperf_lib.catalog.case import ANY, FRACTION, MASK, SMALL, Domain, Shape, Tensor, index_below
from opperf_lib.errors import suggestion
from opperf_lib.measure.gaps import DoesNotFit
from opperf_lib.measure.models.inference import Graph, Use

_NEAR_ONE = Domain(0.8, 1.2)
_ONE = Domain(1, 1, whole=True)  # sound as an index, a length and a mask alike
_INT8 = Domain(-127, 127, whole=True)
_INT8_RANGE = 0.1  # what 127 stands for in a drawn int8 weight
_SPARSE_STORAGES = {"1": "row_sparse", "2": "csr"}  # by MXNet's number
_SPARSE_DATA_DENSITY = 0.1
_NO_GRADIENT = ("label", "state", "state_cell")


def describe(symbol: Any, given: Mapping[str, Tensor], saved: Mapping[str, Any], dtype: str) -> dict[str, Tensor]:
    """Every variable, in the symbol's order. `saved` holds the weights that need no drawing."""
    check_names(symbol, given)
    names = symbol.list_inputs()
    known = {name: array.shape for name, array in saved.items()} | {name: one.shape for name, one in given.items()}
    graph = Graph(symbol, {name: known[name] for name in names if name in known})
    uses = {name: list(graph.uses_of(name)) for name in names}
    tensors = {}
    for name in names:
        shape = known.get(name, graph.shape_of(name))
        if shape is None:
            raise graph.asking_for(name)
        whole = next(filter(None, map(_whole_numbers, uses[name])), None)
        if name in given:
            tensors[name] = replace(given[name], domain=whole or ANY, gradient=False)
        elif whole:
            tensors[name] = Tensor(shape, whole, gradient=False)
        else:
            role = next((use.argument for use in uses[name] if use.argument), "")
            is_weight = name in saved if saved else role not in _NO_GRADIENT
            tensors[name] = Tensor(shape, _weight_domain(name, role, shape, uses[name]), gradient=is_weight)
    dtypes = _dtypes(symbol, tensors, given, saved, dtype)
    auxiliary = set(symbol.list_auxiliary_states())
    attrs = symbol.attr_dict()
    return {
        name: _stored(_typed(one, dtypes[name], trained=name not in auxiliary), attrs.get(name, {}))
        for name, one in tensors.items()
    }


def with_sparse_gradient(symbol: Any) -> set[str]:
    """The tables of those embeddings that refuse a dense gradient."""
    nodes = json.loads(symbol.tojson())["nodes"]
    sparse = (node for node in nodes if node["inputs"] and node.get("attrs", {}).get("sparse_grad") in ("True", "1"))
    return {nodes[node["inputs"][-1][0]]["name"] for node in sparse}


def check_names(symbol: Any, given: Iterable[str]) -> None:
    names = symbol.list_inputs()
    for name in given:
        if name not in names:
            hint = suggestion(name, names) or (f" Its first is {names[0]}." if names else "")
            raise DoesNotFit(f'the model has no input "{name}".{hint}')


def _typed(tensor: Tensor, dtype: str, *, trained: bool) -> Tensor:
    is_float = np.dtype(dtype).kind == "f"
    domain = tensor.domain if is_float or tensor.domain.whole else _ONE
    return replace(tensor, domain=domain, dtype=dtype, gradient=tensor.gradient and trained and is_float)


def _stored(tensor: Tensor, attrs: Mapping[str, str]) -> Tensor:
    storage = _SPARSE_STORAGES.get(attrs.get("__storage_type__", ""))
    if storage is None:
        return tensor
    return replace(tensor, storage=storage, density=1.0 if tensor.gradient else _SPARSE_DATA_DENSITY)


def _whole_numbers(use: Use) -> Domain | None:
    """The range of an index, a class or a length, or None where the node takes any number."""

    def side(default_axis: int) -> int:
        with contextlib.suppress(IndexError, ValueError):
            return use.first_shape[int(use.attrs.get("axis", default_axis))]
        return 1

    match use.operator, use.argument:
        case "embedding" | "contrib_sparseembedding" | "contrib_quantized_embedding", "data":
            return index_below(int(use.attrs["input_dim"]))
        case "one_hot", "indices":
            return index_below(int(use.attrs["depth"]))
        case "take", "indices":
            return index_below(side(0))
        case ("pick", "index") | ("batch_take", "indices"):
            return index_below(side(-1))
        case "gather_nd", "indices":
            return index_below(min(use.first_shape, default=1))
        case "softmaxoutput" | "softmax" | "svmoutput" | "softmax_cross_entropy", "label":
            return index_below(side(1 if use.attrs.get("multi_output") in ("True", "1") else -1))
        case "logisticregressionoutput", "label":
            return MASK
        case "ctcloss" | "ctc_loss", "label":  # the blank is the first class or the last
            return Domain(1, max(side(-1) - 2, 1), whole=True)
        case _, "sequence_length" | "data_lengths":
            return Domain(math.ceil(side(0) / 2), side(0), whole=True)
        case "softmax", "length":
            return Domain(math.ceil(side(-1) / 2), side(-1), whole=True)
        case _, "label_lengths":
            return _ONE
    return None


def _weight_domain(name: str, role: str, shape: Shape, uses: list[Use]) -> Domain:
    """A layer's output varies as much as its input, so a network of any depth neither overflows nor fades away.

    A fused node does not name its inputs, so the variable's own name counts too.
    """
    if name.endswith(("weight_quantize", "bias_quantize")):
        return _INT8
    if name.endswith("_min"):
        return Domain(-_INT8_RANGE, -_INT8_RANGE)
    if name.endswith("_max"):
        return Domain(_INT8_RANGE, _INT8_RANGE)
    if name.endswith(("gamma", "_var")) or role in ("gamma", "moving_var"):
        return _NEAR_ONE
    if role == "label":
        return FRACTION
    if len(shape) < 2:
        return SMALL
    is_table = any(use.operator == "embedding" for use in uses)
    bound = 1 if is_table else math.sqrt(3 / math.prod(shape[1:]))
    return Domain(-bound, bound)


def _dtypes(
    symbol: Any, tensors: Mapping[str, Tensor], given: Mapping[str, Tensor], saved: Mapping[str, Any], dtype: str
) -> dict[str, str]:
    """The data takes the type of the weights. MXNet infers the rest, and float32 stands in where it cannot."""
    known = {name: "int8" for name, one in tensors.items() if one.domain is _INT8}
    declared = {name: attrs.get("__dtype__") for name, attrs in symbol.attr_dict().items() if name in tensors}
    known |= {name: _dtype_name(int(code)) for name, code in declared.items() if code and int(code) >= 0}
    known |= {name: np.dtype(array.dtype).name for name, array in saved.items() if name in tensors}
    if dtype == "float32":  # a model that was exported in another type runs in that one
        floats = [name for name in known if np.dtype(known[name]).kind == "f"]
        dtype = known[max(floats, key=lambda name: tensors[name].size)] if floats else dtype
    else:
        known = {name: one for name, one in known.items() if one != "float32"}
    for name, one in given.items():
        known[name] = one.dtype or known.get(name) or ("float32" if tensors[name].domain.whole else dtype)
    inferred = {}
    with contextlib.suppress(mx.MXNetError, ValueError, TypeError), warnings.catch_warnings(action="ignore"):
        arguments, _, auxiliary = symbol.infer_type(**known)
        names = symbol.list_arguments() + symbol.list_auxiliary_states()
        if arguments:
            inferred = {name: np.dtype(one).name for name, one in zip(names, arguments + auxiliary, strict=True)}
    return dict.fromkeys(tensors, "float32") | inferred | known


def _dtype_name(code: int) -> str:
    return str(np.dtype(mx.nd.ndarray._DTYPE_MX_TO_NP[code]).name)
