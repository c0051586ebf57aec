"""Imports MXNet in less than half the time, which matters where every pair of processes starts anew.

Most of an import goes into writing and compiling a Python function for each of some 2,000
operators. Here each is made on first use instead, by the build's own generator, and its code
then moves into the placeholder, so a timed call runs exactly what a plain import would give it.
"""

import functools
import gc
import importlib.util
import inspect
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import FunctionType, ModuleType
from typing import Any

Maker = Callable[[object, str, str], Any]  # from an operator's handle, its name and its function's name

_REGISTRARS = ("_init_op_module", "_init_np_op_module")
_MAKER_PARAMETER = "make_op_func"
# Slow to import, and they define no operator.
_LOADED_ON_USE = ("mxnet.test_utils", "mxnet.onnx", "mxnet.contrib.onnx", "requests")


def import_mxnet() -> None:
    finder = _Finder()
    sys.meta_path.insert(0, finder)
    gc.disable()
    try:
        importlib.import_module("mxnet")
    finally:
        gc.freeze()  # or the next collection would go through all of it
        gc.enable()
        sys.meta_path.remove(finder)


def signature(function: Callable[..., Any]) -> inspect.Signature:
    """Stands in for `inspect.signature`, which by itself would describe the placeholder."""
    inner = inspect.unwrap(function)
    if getattr(inner, "__code__", None) is _placeholder.__code__:
        inner.__kwdefaults__["_make"]()
    return inspect.signature(function)


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if name == "mxnet.ndarray":  # no operator is registered before it
            _defer_in(importlib.import_module("mxnet.base"))
        if name in _LOADED_ON_USE and (spec := PathFinder.find_spec(name, path)) and spec.loader:
            spec.loader = importlib.util.LazyLoader(spec.loader)
            return spec
        return None


def _defer_in(base: ModuleType) -> None:
    """A build that registers its operators in another way is left to do so."""
    for name in _REGISTRARS:
        register = getattr(base, name, None)
        if register and _MAKER_PARAMETER in inspect.signature(register).parameters:
            setattr(base, name, functools.partial(_register_placeholders, register))


def _register_placeholders(register: Callable[..., object], *args: object, **kwargs: object) -> None:
    call = inspect.signature(register).bind(*args, **kwargs)
    if inspect.isfunction(maker := call.arguments[_MAKER_PARAMETER]):
        call.arguments[_MAKER_PARAMETER] = functools.partial(_new_placeholder, maker)
    register(*call.args, **call.kwargs)


def _placeholder(*args: object, _make: Callable[[], Callable[..., object]], **kwargs: object) -> object:
    return _make()(*args, **kwargs)


def _new_placeholder(maker: Maker, handle: object, name: str, function_name: str) -> FunctionType:
    function = FunctionType(_placeholder.__code__, maker.__globals__, function_name)
    function.__doc__ = ""  # MXNet edits it
    function.__kwdefaults__ = {"_make": lambda: _fill(function, maker(handle, name, function_name))}
    return function


def _fill(function: FunctionType, real: Any) -> Any:
    if inspect.isfunction(real) and real.__globals__ is function.__globals__ and not real.__closure__:
        function.__code__, function.__defaults__ = real.__code__, real.__defaults__
        function.__kwdefaults__ = real.__kwdefaults__
    else:  # a fork's own kind of function, whose code cannot move
        function.__kwdefaults__ = {"_make": lambda: real}
        vars(function)["__wrapped__"] = real
    return real
