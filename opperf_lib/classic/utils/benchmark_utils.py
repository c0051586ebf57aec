"""Measures chosen operators, on the caller's inputs or on the catalogue's."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import mxnet as mx

from opperf_lib.catalog.categories.misc import CUSTOM_OP_TYPE
from opperf_lib.classic import running
from opperf_lib.classic.given_inputs import case_of
from opperf_lib.classic.options import CPU, Options, name_arguments
from opperf_lib.classic.running import Results
from opperf_lib.measure import registry

Function = Callable[..., Any]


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
        if not (registry.name_of(function) or hasattr(mx.nd, getattr(function, "__name__", ""))):
            raise ValueError(f"{getattr(function, '__name__', function)!r} is not an operator of mx.nd")
    return [
        {function.__name__: [_record(function, given, run_backward, options) for given in inputs]}
        for function in functions
    ]


def run_op_benchmarks(ops: Mapping[str, Mapping[str, Any]], dtype: Any, ctx: Any, *args: Any, **kwargs: Any) -> Results:
    """After `ctx` come `profiler`, `int64_tensor` (which may be left out), `warmup` and `runs`."""
    options = Options.of(ctx, dtype, **name_arguments(args, kwargs))
    return running.run_operators({name: bool(entry["has_backward"]) for name, entry in ops.items()}, options)


def parse_input_ndarray(input_dict: Mapping[str, Any]) -> dict[str, Any]:
    """The inputs as a record shows them, each array in a few words."""
    return {key: _in_brief(value) for key, value in input_dict.items()}


def _record(function: Function, given: Mapping[str, Any], backward: bool, options: Options) -> running.Record:
    name = registry.name_of(function)
    only_here = name is None or given.get("op_type", CUSTOM_OP_TYPE) != CUSTOM_OP_TYPE
    case = case_of(name or function.__name__, given, backward=backward)
    return running.record(function.__name__, case, options, parse_input_ndarray(given), function if only_here else None)


def _in_brief(value: Any) -> Any:
    if isinstance(value, list):
        return [_in_brief(one) for one in value]
    if getattr(value, "shape", ()) == ():
        return value
    place = f" @{value.context}" if isinstance(value, mx.nd.NDArray) else ""
    return f"<{type(value).__name__} {'x'.join(map(str, value.shape))}{place}>"
