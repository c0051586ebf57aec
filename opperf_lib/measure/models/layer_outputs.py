"""Runs a graph so that it keeps the output of every layer."""

import json
from collections.abc import Mapping
from typing import Any

import mxnet as mx

from opperf_lib.measure.models.hybridizing import cached_op


def of(symbol: Any, arrays: Mapping[str, Any], context: Any) -> list[tuple[str, str, Any]]:
    """Each output with its node's name and operator. A node comes after all that feed it."""
    internals = symbol.get_internals()
    listing = json.loads(internals.tojson())
    nodes = {at: listing["nodes"][number] for at, (number, *_) in enumerate(listing["heads"])}
    layers = {at: node for at, node in nodes.items() if node["op"] != "null"}
    every = mx.sym.Group([internals[at] for at in layers])
    classic = (_as_classic(arrays[name]) for name in every.list_inputs())
    outputs = cached_op(every, (), context, {})(*classic)
    outputs = outputs if isinstance(outputs, list | tuple) else [outputs]
    return [(node["name"], node["op"], output) for node, output in zip(layers.values(), outputs, strict=True)]


def _as_classic(array: Any) -> Any:
    return array.as_nd_ndarray() if hasattr(array, "as_nd_ndarray") else array
