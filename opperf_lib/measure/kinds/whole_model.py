"""A whole graph, run as a hybridized Gluon block with static allocation."""

import contextlib
import functools
import json
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import mxnet as mx
import numpy as np

from opperf_lib.catalog.case import Static, Tensor
from opperf_lib.catalog.model import Form, ModelCase
from opperf_lib.catalog.shapes import sequence
from opperf_lib.measure import custom, inputs, mxnet_trace, registry
from opperf_lib.measure.changing import Succession
from opperf_lib.measure.gaps import DoesNotFit, Unsupported
from opperf_lib.measure.models import backends, denormals, layer_outputs, loading, variables
from opperf_lib.measure.models.feeding import Feeder
from opperf_lib.measure.models.hybridizing import hybridize
from opperf_lib.measure.workload import Pass, Workload
from opperf_lib.records import Conditions

_MOST_SHAPES = 8  # where a side is a range


@dataclass(frozen=True)
class _LoadedModel:
    symbol: Any
    calls: list[dict[str, Tensor]]  # every variable, for each shape that the inputs take in turn
    saved: dict[str, Any]  # the arrays of the file of weights
    numpy_mode: bool


@dataclass(frozen=True, kw_only=True)
class _ModelWorkload(Workload):
    with_sparse_gradient: Collection[int]  # the identities of arrays
    feeder: Feeder
    trained: Sequence[str]  # the names of the `differentiable`
    layers: Sequence[Callable[[], list[tuple[str, str, Any]]]]  # one for each shape that the inputs take

    @property
    def batches(self) -> int:
        return self.feeder.batches

    def outputs_for(self, batch: int, timed: Pass) -> list[Any]:
        self.feeder.feed(batch)
        return [self.feeder.without_filling(output) for output in self.forward_once()]

    def parts(self, timed: Pass, *, backward: bool) -> list[tuple[str, str, Any]]:
        if backward:
            [sizes] = timed.results()
            return [(name, "", sizes[at : at + 1]) for at, name in reversed(list(enumerate(self.trained)))]
        self.feeder.feed(0)
        return [layer for run in self.layers for layer in run()]

    def forward(self) -> Pass:
        """Each call has the next batch. Its results are those of the first, so that they repeat."""
        step = super().forward()
        if self.batches == 1:
            return step

        def results() -> list[Any]:
            self.feeder.feed(0)
            return step.results()

        return replace(step, prepare=self.feeder.feed_next, results=results)

    def _attach_gradients(self) -> list[Any]:
        """With static shapes a graph goes on writing to its first gradients, so any later ones would stay zero."""
        attached = [array.grad for array in self.differentiable]
        return attached if attached and all(one is not None for one in attached) else super()._attach_gradients()

    def _gradient_storage(self, array: Any) -> dict[str, str]:
        return {"stype": "row_sparse"} if id(array) in self.with_sparse_gradient else {}

    @contextlib.contextmanager
    def mode(self) -> Iterator[None]:
        with mx.autograd.predict_mode(), loading.semantics(self.numpy_mode):
            yield

    def backward(self) -> Pass:
        """Its result is one array, of each gradient's size.

        Some gradients are nothing but rounding error, as that of a bias before a BatchNorm is.
        Judged by itself, such a one would differ between any two builds.
        """
        step = super().backward()

        def sizes() -> list[Any]:
            means = [np.abs(gradient.asnumpy()).mean(dtype=float) for gradient in step.results()]
            return [mx.nd.array(means, dtype=self.differentiable[0].dtype)]

        return replace(step, results=sizes)


def check(case: ModelCase, conditions: Conditions) -> None:
    """Finds the user's mistakes, such as a wrong name or shape. What only the build lacks is a skip."""
    for side in case.sides if case.base_model else [case]:
        with contextlib.suppress(loading.CannotLoad):
            try:
                _load(side, "float32")
            except Unsupported as error:
                if side is not case.base_model or isinstance(error, loading.CannotLoad):
                    raise
                raise Unsupported(f"in the base's model, {side.origin}: {error}", code=error.code) from None


def bind(case: ModelCase, conditions: Conditions) -> Workload:
    if refusal := case.refusal_of(conditions.dtype):
        raise Unsupported(refusal)
    if "Custom" in case.operators:
        custom.check_python_operators()
    backend = "" if case.form is Form.PLAIN else backends.backend_name(conditions.device)
    context = registry.context_of(conditions.device)
    model = _load(case, conditions.dtype)
    with loading.semantics(model.numpy_mode):
        symbol, arrays = model.symbol, _arrays(case, model.calls[0], model.saved, context)
        feeder = Feeder(case.samples, arrays)
        if case.form is Form.FUSED:
            symbol = backends.fuse(symbol, backend)
        elif case.form is Form.INT8:
            weights = {name: array for name, array in arrays.items() if name not in case.inputs}
            symbol, weights = backends.quantize(symbol, backend, weights)
            arrays |= weights
        static = case.hybridizing.static
        static = Static.ALLOC if static is Static.SHAPE and mxnet_trace.forbids_static_shapes() else static
        as_taken = functools.partial(_as_numpy, model.numpy_mode)
        graph = symbol.as_np_ndarray() if model.numpy_mode else symbol
        data = _given_in_each_call(case, model, symbol)
        network = hybridize(graph, as_taken(arrays), data, context, static)
        members, layers = [], []
        for tensors in model.calls:
            unchanged = {name: arrays[name] for name, tensor in tensors.items() if tensor == model.calls[0][name]}
            own = as_taken(arrays | _arrays(case, tensors, unchanged, context)) | dict(network.weights)
            call = functools.partial(network.run, *(own[name] for name in network.arguments))
            trained = [name for name, tensor in tensors.items() if case.backward and tensor.gradient]
            members.append(Workload(call, [own[name] for name in trained], originals=()))
            layers.append(functools.partial(layer_outputs.of, symbol, own, context))
    mx.nd.waitall()
    whole = Succession.of_workloads(members)
    sparse = {id(own[name]) for name in variables.with_sparse_gradient(model.symbol) if name in own}
    drawn = [name for name in data if name in case.inputs and inputs.can_be_redrawn(tensors[name])]
    return _ModelWorkload(
        whole.call,
        whole.differentiable,
        (),
        numpy_mode=model.numpy_mode,
        symbol=symbol,
        data=(own[drawn[0]], tensors[drawn[0]]) if drawn and len(members) == 1 and not case.samples else None,
        with_sparse_gradient=sparse,
        feeder=feeder,
        trained=trained,
        layers=layers,
    )


def _load(case: ModelCase, dtype: str) -> _LoadedModel:
    numpy_mode = loading.is_numpy_mode(json.loads(case.graph))
    for module in case.imports:
        loading.register_operators_of(module)
    loading.check_operators(case.operators, numpy_mode)
    with loading.semantics(numpy_mode):
        symbol = loading.load_symbol(case.graph if dtype == "float32" else loading.cast_graph(case.graph, dtype))
        in_file = loading.load_weights(case.weights) if case.weights else {}
        saved = {name: in_file[name] for name in symbol.list_inputs() if name in in_file and name not in case.inputs}
        if case.flushes_denormals:
            saved = {name: denormals.flushed(array) for name, array in saved.items()}
        if case.weights and not saved:
            raise Unsupported(f"{case.weights.name} holds none of this graph's weights. Replace it, or move it away.")
        calls = [variables.describe(symbol, given, saved, dtype) for given in sequence(case.inputs, _MOST_SHAPES)]
    for name, tensor in calls[0].items():
        if tensor.gradient and any(other[name].shape != tensor.shape for other in calls):
            raise DoesNotFit(f'that side takes no range: the shape of the weight "{name}" depends on it.')
    return _LoadedModel(symbol, calls, saved, numpy_mode)


def _arrays(case: ModelCase, tensors: Mapping[str, Tensor], ready: Mapping[str, Any], context: Any) -> dict[str, Any]:
    """Draws those that are not `ready`. A variable's seed is its place among the sorted names, on every build."""
    arrays = {}
    for position, (name, tensor) in enumerate(sorted(tensors.items())):
        if name in ready:
            arrays[name] = ready[name].astype(tensor.dtype, copy=False).as_in_context(context)
        else:
            seed = zlib.crc32(name.encode()) if case.has_rival else position
            arrays[name] = inputs.on_device(tensor, inputs.host_values(tensor, str(tensor.dtype), seed), context)
    return arrays


def _given_in_each_call(case: ModelCase, model: _LoadedModel, symbol: Any) -> list[str]:
    """The inputs, and what changes shape with them, such as labels."""
    changing = {name for tensors in model.calls for name, tensor in tensors.items() if tensor != model.calls[0][name]}
    return [name for name in dict.fromkeys(symbol.list_inputs()) if name in case.inputs or name in changing]


def _as_numpy(numpy_mode: bool, arrays: dict[str, Any]) -> dict[str, Any]:
    return {name: array.as_np_ndarray() for name, array in arrays.items()} if numpy_mode else arrays
