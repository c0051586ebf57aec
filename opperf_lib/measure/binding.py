"""Fits a case's inputs and attributes to a build's function, before anything is allocated."""

import contextlib
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import mxnet as mx

from opperf_lib import catalog
from opperf_lib.catalog import shapes
from opperf_lib.catalog.arguments import BY_POSITION, gathered, in_call_order
from opperf_lib.catalog.case import LARGE_ELEMENTS, Case, Tensor
from opperf_lib.errors import suggestion
from opperf_lib.measure import dtypes, quick_import, registry
from opperf_lib.measure.gaps import Unknown, Unsupported
from opperf_lib.records import Conditions
from opperf_lib.system import host

_LIST_PARAMETERS = ("seq", "arrays", "tup")  # what NumPy's functions call a list of arrays
_WORTH_CHECKING = 2**26  # bytes; the process's memory limit catches what slips past


@dataclass(frozen=True)
class Binding:
    function: Callable[..., Any]
    positional: tuple[str, ...]  # the case's inputs and attributes that go by position
    keywords: Mapping[str, str]  # the function's name for each of the other inputs
    attrs: Mapping[str, Any]
    numpy_mode: bool
    as_one_list: bool = False  # the function takes what goes by position as one list

    def arguments(self, arrays: Mapping[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        given = gathered(arrays)
        kwargs = {keyword: given[name] for name, keyword in self.keywords.items()} | dict(self.attrs)
        args: list[Any] = []
        for name in self.positional:
            value = given[name] if name in given else kwargs.pop(name)
            fills_star_args = isinstance(value, list) and not BY_POSITION.fullmatch(name)
            args += value if fills_star_args else [value]
        if self.as_one_list:
            args = [args]
        # Users pass leading tensors by position, and some wrappers accept nothing else.
        for parameter in list(quick_import.signature(self.function).parameters)[len(args) :]:
            if parameter not in self.keywords.values():
                break
            args.append(kwargs.pop(parameter))
        return args, kwargs


def bind(case: Case, conditions: Conditions, function: Callable[..., Any] | None = None) -> Binding:
    """Raises `Unsupported` where the build or the machine cannot make this call.

    `function` stands in for the one that the case names.
    """
    try:
        name, function = (case.operator, function) if function else registry.find_function(case.operator)
        binding = _fit(case, conditions, name, function)
    except Unknown as error:
        # Asked only where there is a hint to leave out, since asking loads the whole catalogue.
        needless_hint = str(error) != error.fact and catalog.is_built_in(case)
        raise (Unsupported(error.fact, code=error.code) if needless_hint else error) from None
    _check_size(case, conditions, name, binding)
    return binding


def fits(case: Case) -> bool:
    """Whether the build has this operator, with these inputs and attributes."""
    try:
        _fit(case, Conditions(), *registry.find_function(case.operator))
    except Unknown:
        return False
    return True


def _fit(case: Case, conditions: Conditions, name: str, function: Callable[..., Any]) -> Binding:
    operator = registry.operator_behind(name)
    parameters = quick_import.signature(function).parameters.values()
    named = [one.name for one in parameters if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)]
    variadic = any(one.kind is one.VAR_POSITIONAL for one in parameters)
    open_ended = operator is None and any(one.kind is one.VAR_KEYWORD for one in parameters)
    known = {*named, *(operator.arguments if operator else ())}

    passed = [given for given in gathered(case.inputs) if given != "out"]  # that one only receives the result
    positional = [
        given
        for given in passed
        if BY_POSITION.fullmatch(given) or (variadic and not registry.match_name(given, named))
    ]
    tensors = operator.tensors if operator else named
    keywords = {given: _known(given, tensors, name, "input") for given in passed if given not in positional}
    values = [given for given in case.attrs if BY_POSITION.fullmatch(given)]
    attrs = {}
    for given, value in case.attrs.items():
        is_free = open_ended or given in values
        key = registry.match_name(given, known) or (given if is_free else _known(given, known, name, "attribute"))
        choices = operator.choices(key) if operator and isinstance(value, str) else []
        attrs[key] = _known(value, [*choices, "None"], name, key) if choices else value
    if not case.inputs:  # nothing else tells the operator where to work, and in what
        context = registry.context_of(conditions.device)
        placing = {"ctx": context, "dtype": case.dtype or conditions.dtype}
        if conditions.device != "cpu":  # 2.0's name for it, which some of its functions cannot take at all
            placing["device"] = context
        attrs = {key: value for key, value in placing.items() if key in known} | attrs
    if attrs.get("dtype") == dtypes.BFLOAT16:
        attrs["dtype"] = dtypes.by_name(dtypes.BFLOAT16)
    if operator is None:  # TOML has no None, and only MXNet's own parser reads the word
        attrs = {key: None if isinstance(value, str) and value == "None" else value for key, value in attrs.items()}
    loose_arrays = not values and all(given in case.inputs for given in positional)
    takes_list = any(first in _LIST_PARAMETERS for first in named[:1])
    as_one_list = takes_list and loose_arrays and len(positional) > 1
    in_order = tuple(in_call_order([*positional, *values]))
    return Binding(function, in_order, keywords, attrs, registry.is_numpy(name), as_one_list)


def dtype_of(tensor: Tensor, case: Case, conditions: Conditions) -> str:
    return tensor.dtype or case.dtype or conditions.dtype


def _known(given: str, names: Iterable[str], operator: str, what: str) -> str:
    names = list(names)
    if found := registry.match_name(given, names):
        return found
    hint = suggestion(given, names) or f" It takes: {', '.join(sorted(names))}."
    raise Unknown(f'{operator} has no {what} "{given}" in MXNet {mx.__version__}.', hint)


def _check_size(case: Case, conditions: Conditions, name: str, binding: Binding) -> None:
    calls = shapes.sequence(case.inputs)
    tensors = [call[key] for key, one in case.inputs.items() for call in (calls if one.smallest else calls[:1])]
    needed = sum(one.size * dtypes.by_name(dtype_of(one, case, conditions)).itemsize for one in tensors)
    if max(needed, case.elements) <= _WORTH_CHECKING:
        return
    if case.elements >= LARGE_ELEMENTS and "INT64_TENSOR_SIZE" not in (registry.features() or ()):
        lack = f"{case.elements:,} elements need a build with int64 tensors (USE_INT64_TENSOR_SIZE)"
    else:
        lack = ""
    available = host.available_memory()
    if not lack and needed < available and not case.out:
        needed += _output_elements(case, name, binding) * dtypes.by_name(case.dtype or conditions.dtype).itemsize
    if conditions.device == "cpu" and needed > available:
        memory = f"needs {needed / 1e9:,.1f} GB of memory, and {available / 1e9:,.1f} GB is available"
        lack = f"{memory}; {lack}" if lack else memory
    if lack:
        raise Unsupported(lack)


def _output_elements(case: Case, name: str, binding: Binding) -> int:
    """The count is inferred from the shapes, or is that of the largest input where MXNet cannot say."""
    with contextlib.suppress(Exception):
        variables = {given: mx.sym.var(given, shape=one.shape) for given, one in case.inputs.items()}
        args, kwargs = binding.arguments(variables)
        kwargs.pop("ctx", None)
        return sum(map(math.prod, getattr(mx.sym, name)(*args, **kwargs).infer_shape()[1]))
    return case.elements
