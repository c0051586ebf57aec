"""Finds the distinct operator calls of an exported model, with their real shapes."""

import ast
import contextlib
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import mxnet as mx
import numpy as np

from opperf_lib.catalog.borrowing import tensors_for
from opperf_lib.catalog.case import Case, Shape
from opperf_lib.catalog.labels import content_label
from opperf_lib.catalog.model import is_fused_or_int8
from opperf_lib.measure import registry
from opperf_lib.measure.gaps import Unsupported
from opperf_lib.measure.models import inference, loading, variables
from opperf_lib.protocol.messages import ModelCalls

_Described = tuple[Shape, str] | None  # an array's shape and dtype, where MXNet can infer them


def read_calls(text: str, shapes: Mapping[str, Shape], imports: Sequence[Path] = ()) -> ModelCalls:
    for module in imports:
        loading.register_operators_of(module)
    with loading.semantics(loading.is_numpy_mode(json.loads(text))):
        symbol = loading.load_symbol(text)
        variables.check_names(symbol, shapes)
        return calls_in(symbol, inference.Graph(symbol, shapes).given, dict.fromkeys(shapes, np.float32))


def calls_in(symbol: Any, shapes: Mapping[str, Shape], dtypes: Mapping[str, Any]) -> ModelCalls:
    nodes = json.loads(symbol.tojson())["nodes"]
    arrays = _infer(symbol, nodes, shapes, dtypes)
    cases: dict[str, Case] = {}
    calls: Counter[str] = Counter()
    left_out = []
    by_call: dict[str, Case] = {}  # a large graph repeats a few calls, and a case is slow to make
    for node in (node for node in nodes if node["op"] != "null"):
        given = [arrays.get((source, output)) for source, output, *_ in node["inputs"]]
        call = repr((node["op"], node.get("attrs"), given, "subgraphs" in node))
        try:
            case = by_call[call] = by_call.get(call) or case_of(node, given)
        except Unsupported as error:
            left_out.append(f"{node['name']} ({node['op']}): {error}")
        else:
            calls[cases.setdefault(case.label, case).label] += 1
    return ModelCalls(tuple(replace(case, calls=calls[label]) for label, case in cases.items()), tuple(left_out))


def _infer(
    symbol: Any, nodes: list[Any], shapes: Mapping[str, Shape], dtypes: Mapping[str, Any]
) -> dict[tuple[int, int], _Described]:
    """Every array of the graph, by node and output number."""
    internals = symbol.get_internals()
    found_shapes = internals.infer_shape_partial(**shapes)[1] or []
    found_dtypes = [np.float32] * len(found_shapes)
    with contextlib.suppress(mx.MXNetError):
        found_dtypes = internals.infer_type(**dtypes)[1] or found_dtypes
    listing = json.loads(internals.tojson())
    number_of = {(node["name"], node["op"]): number for number, node in enumerate(nodes)}
    same_order = [node["name"] for node in listing["nodes"]] == [node["name"] for node in nodes]
    arrays: dict[tuple[int, int], _Described] = {}
    for (at, output, *_), shape, dtype in zip(listing["heads"], found_shapes, found_dtypes, strict=False):
        node = listing["nodes"][at]
        number = at if same_order else number_of[node["name"], node["op"]]
        arrays[number, output] = (tuple(shape), np.dtype(dtype).name) if inference.is_known(shape) else None
    return arrays


def case_of(node: Any, arrays: list[_Described]) -> Case:
    if "subgraphs" in node or node["op"] == "Custom" or is_fused_or_int8(node["op"]):
        raise Unsupported("it runs only inside its graph")
    name, _ = registry.find_function(node["op"])
    operator = registry.describe(node["op"])
    if None in arrays:
        raise Unsupported("the shape of an input is unknown; give every input of the model with --shape")
    attrs = {key: _literal(text) for key, text in node.get("attrs", {}).items() if key in operator.arguments}
    if attrs.get("dtype") == "None":  # the default, which an operator's function would read as a type's name
        del attrs["dtype"]
    if not arrays and not all(attrs.get("shape") or ()):
        raise Unsupported("its shape is known only while the model runs")
    by_position = operator.variadic or len(arrays) > len(operator.tensors)
    names = [f"args{position}" for position in range(len(arrays))] if by_position else operator.tensors
    described = dict(zip(names, filter(None, arrays), strict=False))
    inputs = tensors_for(name, {key: shape for key, (shape, _) in described.items()}, attrs)
    inputs |= {key: replace(inputs[key], dtype=dtype) for key, (_, dtype) in described.items() if dtype != "float32"}
    case = Case(name, "", inputs, attrs, backward=bool(inputs))
    return replace(case, label=content_label(case))


def _literal(text: str) -> Any:
    """A graph holds every attribute as text. Numbers and tuples read better as themselves."""
    try:
        value = ast.literal_eval(text)
    except (ValueError, SyntaxError, MemoryError, RecursionError):
        return text
    if isinstance(value, list | tuple) and all(isinstance(item, int | float) for item in value):
        return tuple(value)
    return value if isinstance(value, int | float) else text
