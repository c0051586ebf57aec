"""Infers the shapes in a graph, and tells a shape that is missing from one that is wrong."""

import bisect
import contextlib
import json
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import mxnet as mx

from opperf_lib.catalog.case import Shape
from opperf_lib.measure import registry
from opperf_lib.measure.gaps import DoesNotFit, reason_of

_REFUSALS = (mx.MXNetError, ValueError, TypeError)
_WEIGHTS = ("weight", "bias", "gamma", "beta", "_mean", "_var", "parameters", "_quantize", "_min", "_max")
_INFERRED_ARGUMENTS = (*_WEIGHTS, "label", "state", "state_cell")  # an operator works these out from its data
# These hand on their first input's values, so an index is still one after them.
_KEEP_VALUES = {
    "blockgrad", "cast", "copy", "expand_dims", "flatten", "identity", "reshape", "slice", "slice_axis",
    "slicechannel", "split", "split_v2", "squeeze", "stop_gradient", "swapaxes", "swapaxis", "transpose",
}  # fmt: skip


@dataclass(frozen=True)
class Use:
    """A node that consumes a variable."""

    operator: str
    argument: str  # the operator's name for that input
    attrs: Mapping[str, str]
    first_shape: Shape  # of the node's first input; empty where unknown


class Graph:
    def __init__(self, symbol: Any, shapes: Mapping[str, Shape]) -> None:
        """`given` holds those `shapes`, and those of the labels that MXNet cannot infer by itself."""
        self._internals = symbol.get_internals()
        listing = json.loads(self._internals.tojson())
        self._nodes, self._arrays = listing["nodes"], [(number, output) for number, output, *_ in listing["heads"]]
        self._numbers = {node["name"]: number for number, node in enumerate(self._nodes) if node["op"] == "null"}
        self._consumers = defaultdict(list)
        for number, node in enumerate(self._nodes):
            for position, (source, *_) in enumerate(node["inputs"]):
                self._consumers[source].append((number, position))
        self.given = dict(shapes)
        self._infer()
        for name in self._numbers:
            if self.shape_of(name) is None:
                self._try_as_label(name)
        if self._refusal:
            lacking = self._lacking_before(self._refusing_node)
            raise self.asking_for(lacking) if lacking else DoesNotFit(self._refusal)

    def shape_of(self, name: str) -> Shape | None:
        return self.given.get(name) or self._shapes.get((self._numbers[name], 0))

    def uses_of(self, name: str) -> Iterator[Use]:
        sources = [self._numbers[name]]
        while sources:
            for number, position in self._consumers[sources.pop()]:
                node = self._nodes[number]
                operator = node["op"].lower().removeprefix("_npi").removeprefix("_npx").removeprefix("_np").lstrip("_")
                if operator in _KEEP_VALUES and position == 0:
                    sources.append(number)
                    continue
                first, output, *_ = node["inputs"][0]
                first_shape = self._shapes.get((first, output), ())
                yield Use(operator, _argument(node, position), node.get("attrs", {}), first_shape)

    def asking_for(self, name: str) -> DoesNotFit:
        return DoesNotFit(
            f'the shape of "{name}" does not follow from the others. Give it too, as in --shape {name}=SIDE,SIDE.'
        )

    def _infer(self) -> None:
        """Where MXNet refuses, the shapes are those before the first node that it refuses."""
        self._refusal, self._refusing_node = "", len(self._nodes)
        try:
            found = self._infer_first(len(self._arrays))
        except _REFUSALS as error:
            self._refusal = f"the shapes do not fit the graph or its weights: {reason_of(error)}"
            sound = bisect.bisect_left(range(1, len(self._arrays)), True, key=self._refuses_first)
            found, self._refusing_node = self._infer_first(sound), self._arrays[sound][0]
        self._shapes = {at: tuple(shape) for at, shape in zip(self._arrays, found, strict=False) if is_known(shape)}

    def _infer_first(self, count: int) -> list[Shape]:
        if not count:
            return []
        is_whole = count == len(self._arrays)
        part = self._internals if is_whole else mx.sym.Group([self._internals[at] for at in range(count)])
        names = set(part.list_inputs())
        return part.infer_shape_partial(**{name: one for name, one in self.given.items() if name in names})[1] or []

    def _refuses_first(self, count: int) -> bool:
        with contextlib.suppress(*_REFUSALS):
            self._infer_first(count)
            return False
        return True

    def _try_as_label(self, name: str) -> None:
        """A label has a value for each row of scores, or for each score. It is most often laid out as the data is."""
        heads = [use.first_shape for use in self.uses_of(name) if use.argument == "label" and use.first_shape]
        wanted = [shape for scores in heads for shape in (scores[:-1], (scores[0], *scores[2:]), scores) if shape]
        if not wanted:
            return
        data = [shape for key, shape in self.given.items() if not key.endswith(_WEIGHTS)]
        refusing = self._refusing_node
        for shape in wanted:
            for candidate in [*(one for one in data if math.prod(one) == math.prod(shape)), shape]:
                self.given[name] = candidate
                self._infer()
                if not self._refusal or self._refusing_node > refusing:
                    return
        if self.given.pop(name, None):
            self._infer()

    def _lacking_before(self, number: int) -> str | None:
        """A variable that feeds this node, whose shape neither the user nor any operator has supplied."""
        node = self._nodes[number]
        sources = [
            source
            for position, (source, *_) in enumerate(node["inputs"])
            if self._nodes[source]["op"] != "null" or not _argument(node, position).endswith(_INFERRED_ARGUMENTS)
        ]
        seen = set(sources)
        while sources:
            earlier = {source for source, *_ in self._nodes[sources.pop()]["inputs"]} - seen
            seen |= earlier
            sources += earlier
        variables = (name for name, at in self._numbers.items() if at in seen and not name.endswith(_WEIGHTS))
        return next((name for name in variables if self.shape_of(name) is None), None)


def is_known(shape: Shape | None) -> bool:
    """Outside numpy mode, an empty shape means an unknown one."""
    scalars_exist = hasattr(mx, "is_np_shape") and bool(mx.is_np_shape())
    return shape is not None and (len(shape) > 0 or scalars_exist) and all(side > 0 for side in shape)


def _argument(node: Any, position: int) -> str:
    arguments = registry.describe(node["op"]).tensors
    return arguments[position] if position < len(arguments) else ""
