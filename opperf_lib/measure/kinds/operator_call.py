"""One call of one operator, on seeded inputs."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import mxnet as mx
from numpy.typing import NDArray

from opperf_lib.catalog import shapes
from opperf_lib.catalog.case import Case, Tensor
from opperf_lib.measure import binding, custom, dtypes, inputs, registry
from opperf_lib.measure.changing import Succession
from opperf_lib.measure.workload import Workload, shape_semantics
from opperf_lib.records import Conditions


@dataclass(frozen=True)
class _Input:
    array: Any  # as the function takes it
    original: tuple[Any, NDArray[Any]] | None  # the array and its first values, where they can be put back
    differentiable: bool


def check(case: Case, conditions: Conditions) -> None:
    binding.bind(case, conditions)


def bind(case: Case, conditions: Conditions, function: Callable[..., Any] | None = None) -> Workload:
    custom.provide_for(case)
    bound = binding.bind(case, conditions, function)

    def make(name: str, tensor: Tensor) -> _Input:
        dtype = binding.dtype_of(tensor, case, conditions)
        values = inputs.host_values(tensor, dtype, position=list(case.inputs).index(name))
        array = inputs.on_device(tensor, values, registry.context_of(conditions.device))
        return _Input(
            array.as_np_ndarray() if bound.numpy_mode else array,
            (array, values) if tensor.storage == "default" and not inputs.is_repeated(tensor) else None,
            case.backward and tensor.gradient and dtypes.is_floating(dtype),
        )

    with shape_semantics(bound.numpy_mode):
        fixed = {name: make(name, tensor) for name, tensor in case.inputs.items() if not tensor.smallest}
        calls = [
            {name: fixed.get(name) or make(name, tensor) for name, tensor in tensors.items()}
            for tensors in shapes.sequence(case.inputs)
        ]
    mx.nd.waitall()
    return Succession.of_workloads([_workload(case, bound, given) for given in calls])


def _without_result(call: Callable[[], Any]) -> None:
    call()


def _workload(case: Case, bound: binding.Binding, given: Mapping[str, _Input]) -> Workload:
    args, kwargs = bound.arguments({name: one.array for name, one in given.items()})
    if case.out:
        targets = [given[name].array for name in case.out]
        kwargs["out"] = targets if len(targets) > 1 else targets[0]
    call = functools.partial(bound.function, *args, **kwargs)
    first = next(iter(case.inputs), None)
    return Workload(
        call if case.check_outputs else functools.partial(_without_result, call),
        [one.array for one in given.values() if one.differentiable],
        [one.original for one in given.values() if one.original],
        case.train,
        bound.numpy_mode,
        data=(given[first].array, case.inputs[first]) if first and inputs.can_be_redrawn(case.inputs[first]) else None,
    )
