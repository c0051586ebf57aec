"""Measures chosen operators, on the caller's inputs or on the catalogue's."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import mxnet as mx

from opperf_lib.catalog.categories.misc import CUSTOM_OP_TYPE
from opperf_lib.classic import groups, running
from opperf_lib.classic.given_inputs import case_of, tensor_names
from opperf_lib.classic.options import CPU, Options, name_arguments
from opperf_lib.classic.rules.default_params import PARAMS_OF_TYPE_NDARRAY, PARAMS_OF_TYPE_NP_ARRAY
from opperf_lib.classic.running import Results
from opperf_lib.classic.utils.ndarray_utils import get_mx_np_ndarray as get_mx_np_ndarray
from opperf_lib.classic.utils.op_registry_utils import prepare_op_inputs as prepare_op_inputs
from opperf_lib.measure import registry

Function = Callable[..., Any]

no_backward = groups.NEVER_BACKWARD

_MODULES = {"nd": "mxnet.ndarray", "np": "mxnet.numpy", "npx": "mxnet.numpy_extension"}


def run_performance_test(
    ops: Function | Sequence[Function],
    inputs: Sequence[Mapping[str, Any]],
    run_backward: bool = True,
    dtype: Any = "float32",
    ctx: Any = CPU,
    profiler: str = "native",
    warmup: int = 10,
    runs: int = 50,
) -> list[Results]:
    """One `{name: [record]}` for each operator, with a record for each of `inputs`."""
    options = Options.of(ctx, dtype, profiler, "off", warmup, runs)
    functions = list(ops) if isinstance(ops, Sequence) else [ops]
    for function in functions:
        if not (registry.name_of(function) or _namespace_of(function)):
            raise ValueError(f"{getattr(function, '__name__', function)!r} is not an operator of mx.nd, np or npx")
    return [
        {function.__name__: [_record(function, given, run_backward, options) for given in inputs]}
        for function in functions
    ]


def run_benchmark_operator(
    name: str,
    size: tuple[int, ...] = (128, 128),
    additional_inputs: Mapping[str, Any] | None = None,
    dtype: Any = "float32",
    run_backward: bool = False,
    ctx: Any = CPU,
    warmup: int = 10,
    runs: int = 50,
    profiler: str = "native",
) -> None:
    """Prints the records of one operator in `mx.nd`, `mx.np` and `mx.npx`.

    Each array has the shape `size`. Each function takes those of `additional_inputs` that it has a parameter for.
    """
    for namespace, title in _MODULES.items():
        module = getattr(mx, namespace, None)
        own_name = adjust_op_name(module, name)
        print(title)
        if function := getattr(module, own_name, None):
            inputs = _inputs_of_size(function, size, additional_inputs or {})
            print(run_performance_test(function, [inputs], run_backward, dtype, ctx, profiler, warmup, runs))
        else:
            print(f"{title} does not have operator {own_name}")


def adjust_op_name(module: Any, name: str) -> str:
    """The module's own spelling of a layer: `BatchNorm` in `mx.nd`, and `batch_norm` in `mx.np` and `mx.npx`."""
    if module is mx.nd:
        camel_case = name.title().replace("_", "")
        return camel_case if not hasattr(mx.nd, name) and hasattr(mx.nd, camel_case) else name
    snake_case = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()
    return snake_case if hasattr(getattr(mx, "npx", None), snake_case) else name


def run_op_benchmarks(ops: Mapping[str, Mapping[str, Any]], dtype: Any, ctx: Any, *args: Any, **kwargs: Any) -> Results:
    """After `ctx` come `profiler`, `int64_tensor` (which may be left out), `warmup` and `runs`."""
    options = Options.of(ctx, dtype, **name_arguments(args, kwargs))
    backward = {name: bool(entry["has_backward"]) and name not in no_backward for name, entry in ops.items()}
    return running.run_operators(backward, options)


def parse_input_ndarray(input_dict: Mapping[str, Any]) -> dict[str, Any]:
    """The inputs as a record shows them, each array in a few words."""
    return {key: _in_brief(value) for key, value in input_dict.items()}


def _namespace_of(function: Function) -> str | None:
    """The namespace of a function that is no operator: a fallback to NumPy, or the caller's own."""
    name = getattr(function, "__name__", "")
    having = [namespace for namespace in _MODULES if hasattr(getattr(mx, namespace, None), name)]
    own = [namespace for namespace in having if getattr(getattr(mx, namespace), name) is function]
    return next(iter(own or having), None)


def _full_name(function: Function) -> str:
    return registry.name_of(function) or f"{_namespace_of(function)}.{function.__name__}".removeprefix("nd.")


def _inputs_of_size(function: Function, size: tuple[int, ...], additional: Mapping[str, Any]) -> dict[str, Any]:
    parameters = inspect.signature(function).parameters
    usual = {*PARAMS_OF_TYPE_NDARRAY, *PARAMS_OF_TYPE_NP_ARRAY, *list(parameters)[:1]}  # not, say, softmax's `length`
    tensors = usual.intersection(tensor_names(_full_name(function)))
    return {
        name: additional.get(name, size)
        for name, parameter in parameters.items()
        if name in additional or (name in tensors and parameter.default in (None, parameter.empty))
    }


def _record(function: Function, given: Mapping[str, Any], backward: bool, options: Options) -> running.Record:
    name = registry.name_of(function)
    only_here = name is None or given.get("op_type", CUSTOM_OP_TYPE) != CUSTOM_OP_TYPE
    shown, full_name = parse_input_ndarray(given), _full_name(function)
    # What `prepare_op_inputs` returns cannot say which inputs are indices or receive the result. Its case can.
    prepared = [
        case
        for case in groups.cases_for(full_name, backward=backward, large=False)
        if running.inputs_of(case) == shown and all(one.storage == "default" for one in case.inputs.values())
    ]
    case = prepared[0] if prepared else case_of(full_name, given, backward=backward)
    return running.record(function.__name__, case, options, shown, function if only_here else None)


def _in_brief(value: Any) -> Any:
    if isinstance(value, list):
        return [_in_brief(one) for one in value]
    if getattr(value, "shape", ()) == ():
        return value
    place = f" @{value.context}" if isinstance(value, mx.nd.NDArray) else ""
    return f"<{type(value).__name__} {'x'.join(map(str, value.shape))}{place}>"
