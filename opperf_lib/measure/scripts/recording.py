"""Runs a script once, and makes a case of each distinct call. MXNet's own profiler shows what that has missed."""

import os
import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import mxnet as mx
import numpy as np
from mxnet.base import _LIB

from opperf_lib.catalog.case import ANY, POSITIVE, Case, Domain, Structure, Tensor
from opperf_lib.catalog.labels import content_label
from opperf_lib.measure import graph, mxnet_trace, profiler, registry
from opperf_lib.measure.gaps import Unsupported
from opperf_lib.measure.scripts.intercepting import Interceptor, arrays_in
from opperf_lib.protocol.messages import ModelCalls

_MOST_VARIANTS = 3  # of one call that differ only in a number. With more, it is one that changes, as a rate does
_COUNTERS = ("t", "begin", "end", "start", "stop", "scalar")  # whole numbers that a loop changes
_FRACTION = re.compile(r"\d\.\d|\de-?\d")
_BACKWARD_FUNCTIONS = ("MXAutogradBackwardEx", "MXExecutorBackwardEx")


@dataclass
class _Family:
    """The calls that are alike but for numbers that may change from step to step."""

    variants: dict[Hashable, Case] = field(default_factory=dict)
    counts: Counter[Hashable] = field(default_factory=Counter)

    def cases(self) -> Iterator[Case]:
        if len(self.variants) > _MOST_VARIANTS:
            yield replace(next(iter(self.variants.values())), calls=self.counts.total())
        else:
            yield from (replace(case, calls=self.counts[key]) for key, case in self.variants.items())


class _Tally:
    def __init__(self) -> None:
        self._families: dict[Hashable, _Family] = {}
        self._graphs: dict[
            Hashable, tuple[Any, list[Case]]
        ] = {}  # the symbol is kept so that its identity stays its own
        self._graph_calls: Counter[Hashable] = Counter()
        self.left_out: dict[str, str] = {}  # a reason for each operator

    def on_call(self, operator: str, attrs: Mapping[str, str], inputs: list[Any], result: Any, out: Any) -> None:
        attrs = {key: text for key, text in attrs.items() if key != "ctx"}
        fixed = {key: "" if key in _COUNTERS or _FRACTION.search(text) else text for key, text in attrs.items()}
        modes = mx.autograd.is_recording(), mx.autograd.is_training(), out is None
        alike = operator, *fixed.items(), *map(_form, (*inputs, *arrays_in(result))), *modes
        family, variant = self._families.setdefault(alike, _Family()), tuple(attrs.values())
        if variant not in family.variants and len(family.variants) <= _MOST_VARIANTS:
            try:
                family.variants[variant] = _case_of(operator, attrs, inputs, arrays_in(out))
            except Unsupported as error:
                self.left_out[registry.describe(operator).name] = str(error)
        family.counts[variant if variant in family.variants else None] += 1

    def on_graph(self, symbol: Any, arrays: Mapping[str, Any], *, is_training: bool) -> None:
        key = id(symbol), is_training, *map(_form, arrays.values())
        if key not in self._graphs:
            shapes, dtypes = ({name: getattr(one, what) for name, one in arrays.items()} for what in ("shape", "dtype"))
            found = graph.calls_in(symbol, shapes, dtypes)
            cases = [replace(case, backward=case.backward and is_training, train=is_training) for case in found.cases]
            self._graphs[key] = symbol, cases
        self._graph_calls[key] += 1

    def cases(self) -> list[Case]:
        """Calls that come to the same case are added up."""
        found = [case for family in self._families.values() for case in family.cases()]
        for key, count in self._graph_calls.items():
            found += [replace(case, calls=(case.calls or 1) * count) for case in self._graphs[key][1]]
        merged: dict[str, Case] = {}
        for case in found:
            label = content_label(case)
            earlier = merged.get(label) or replace(case, calls=0)
            calls, backward = (earlier.calls or 0) + (case.calls or 0), earlier.backward or case.backward
            merged[label] = replace(earlier, label=label, calls=calls, backward=backward)
        return list(merged.values())


def record(run: Callable[[], None]) -> ModelCalls:
    tally, forks = _Tally(), list[None]()
    mxnet_trace.run_graphs_by_node()
    Interceptor(tally).install()
    _hide_gradients_from_the_profiler()
    os.register_at_fork(after_in_parent=lambda: forks.append(None))
    profiled = profiler.profile(run, memory=False, graphs=True)
    cases = tally.cases()
    seen = {registry.describe(case.operator).name for case in cases if case.operator in registry.registered_names()}
    ran = {mxnet_trace.operator_in(name) for name in profiled} & registry.registered_names()
    left_out = dict.fromkeys(sorted(ran - seen), "MXNet's profiler shows it, and it cannot be made into a call")
    notes = [f"{name}: {why}" for name, why in (left_out | tally.left_out).items()]
    return ModelCalls(tuple(cases), (*notes, *(["whatever its child processes call"] if forks else [])))


def _hide_gradients_from_the_profiler() -> None:
    """A gradient may run forward operators too. A case's backward pass stands for those."""

    def unprofiled(backward: Callable[..., int]) -> Callable[..., int]:
        def call(*arguments: object) -> int:
            mx.nd.waitall()
            mx.profiler.pause()
            if not (status := backward(*arguments)):
                mx.nd.waitall()
                mx.profiler.resume()
            return status

        return call

    for name in _BACKWARD_FUNCTIONS:
        if hasattr(_LIB, name):
            setattr(_LIB, name, unprofiled(getattr(_LIB, name)))


def _form(array: Any) -> Hashable:
    return array.shape, array.dtype, array.stype


def _case_of(operator: str, attrs: Mapping[str, str], arrays: list[Any], outs: Any) -> Case:
    node = {"op": registry.describe(operator).name, "attrs": attrs}
    case = graph.case_of(node, [(tuple(array.shape), np.dtype(array.dtype).name) for array in arrays])
    given = dict(zip(case.inputs, arrays, strict=True))
    inputs = {name: _as_seen(case.inputs[name], array) for name, array in given.items()}
    out = [name for target in outs for name in [name for name, array in given.items() if array is target][:1]]
    if len(outs) == 1 and not out:  # an array of its own receives the result
        inputs, out = inputs | {"out": _as_seen(Tensor(tuple(outs[0].shape)), outs[0])}, ["out"]
    return replace(
        case,
        inputs=inputs,
        out=tuple(out) if len(out) == len(outs) else (),
        backward=mx.autograd.is_recording() and not out and any(tensor.gradient for tensor in inputs.values()),
        train=mx.autograd.is_training(),
    )


def _as_seen(tensor: Tensor, array: Any) -> Tensor:
    """Indices keep the range that the script gave them, and what was positive stays so."""
    values, dtype = array.asnumpy(), np.dtype(array.dtype)
    low, high = (float(values.min()), float(values.max())) if values.size else (0.0, 0.0)
    tensor = replace(tensor, dtype=None if dtype == np.float32 else dtype.name)
    if array.stype != "default":
        return replace(
            tensor, storage=array.stype, density=max(round(float((values != 0).mean()), 2), 0.01), gradient=False
        )
    is_index = tensor.domain.whole and tensor.domain.structure is Structure.NONE and not (values % 1).any()
    if dtype.kind in "biu" or is_index:
        return replace(tensor, domain=Domain(int(low), int(high), whole=True), gradient=False)
    return replace(tensor, domain=POSITIVE) if tensor.domain == ANY and low > 0 else tensor
