"""Hears of every operator that Python asks MXNet for, through each of the doors that MXNet has."""

import contextlib
import ctypes
import functools
import importlib
import json
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Protocol

import mxnet as mx
from mxnet.base import _LIB, check_call

from opperf_lib.measure import registry

# From 2.0 on, `mx.np` and `mx.npx` go through the functions of these, which name no operator.
_PACKED_FUNCTIONS = ("mxnet.ndarray.numpy._api_internal", "mxnet.ndarray.numpy_extension._api_internal")


class Listener(Protocol):
    def on_call(self, operator: str, attrs: Mapping[str, str], inputs: list[Any], result: Any, out: Any) -> None: ...

    def on_graph(self, symbol: Any, arrays: Mapping[str, Any], *, is_training: bool) -> None: ...


class Interceptor:
    """It changes MXNet for good, so its process serves nothing afterwards."""

    def __init__(self, listener: Listener) -> None:
        self._listener = listener
        self._thread = threading.local()
        self._symbols: dict[int, Any] = {}  # by the identity of a CachedOp, which takes no attribute
        self._operators = _names_by_handle()

    def install(self) -> None:
        self._after(mx.ndarray.register, "_imperative_invoke", self._of_imperative)
        self._after(mx.nd.CachedOp, "__init__", self._of_new_graph)
        self._after(mx.nd.CachedOp, "__call__", self._of_graph)
        if hasattr(_LIB, "MXExecutorForward"):  # 2.0's executor is a CachedOp
            self._after(mx.executor.Executor, "forward", self._of_executor)
        for module in filter(None, map(sys.modules.get, _PACKED_FUNCTIONS)):
            for name, function in list(vars(module).items()):
                if type(function).__name__ == "Function":
                    self._after(module, name, functools.partial(self._of_packed, function))

    def _after(self, owner: Any, name: str, hear: Callable[..., None]) -> None:
        original = getattr(owner, name)

        def intercepted(*args: Any, **kwargs: Any) -> Any:
            result = original(*args, **kwargs)
            if not (getattr(self._thread, "is_hearing", False) or _is_only_tracing()):
                with self._hearing():
                    hear(result, *args, **kwargs)
            return result

        setattr(owner, name, intercepted)

    @contextlib.contextmanager
    def _hearing(self) -> Iterator[None]:
        """What cannot be made out must not stop the script. MXNet's profiler still shows it, so it is named later."""
        self._thread.is_hearing = True
        with contextlib.suppress(Exception):
            yield
        self._thread.is_hearing = False

    def _of_imperative(self, result: Any, handle: int, inputs: Any, keys: Any, values: Any, out: Any, *_: Any) -> None:
        attrs = {key: str(value) for key, value in zip(keys, values, strict=True)}
        self._listener.on_call(self._operators[handle], attrs, list(inputs), result, out)

    def _of_new_graph(self, _: None, cached: Any, sym: Any, *__: Any, **___: Any) -> None:
        self._symbols[id(cached)] = sym

    def _of_graph(self, _: Any, cached: Any, *arrays: Any, **__: Any) -> None:
        symbol = self._symbols[id(cached)]
        named = dict(zip(symbol.list_inputs(), arrays, strict=False))
        self._listener.on_graph(symbol, named, is_training=mx.autograd.is_recording())

    def _of_executor(self, _: Any, executor: Any, is_train: bool = False, **__: Any) -> None:
        self._listener.on_graph(executor._symbol, executor.arg_dict | executor.aux_dict, is_training=bool(is_train))

    def _of_packed(self, function: Callable[..., Any], result: Any, *args: Any) -> None:
        """The call is made again on stand-ins, traced and not computed, so that MXNet names its operator."""
        out_at = max((at for at, arg in enumerate(args) if arg is result and _is_array(arg)), default=None)
        arrays = {f"{at}": arg for at, arg in enumerate(args) if _is_array(arg) and at != out_at}
        stand_ins = {name: mx.np.empty(array.shape, array.dtype, device=array.device) for name, array in arrays.items()}
        deferred = importlib.import_module("mxnet._deferred_compute")
        variables = [mx.sym.var(name) for name in stand_ins]  # held here, or they are freed before MXNet reads them
        deferred.set_variable(list(stand_ins.values()), variables)
        with mx.autograd.pause(mx.autograd.is_training()), deferred.context():
            traced = function(*(None if at == out_at else stand_ins.get(f"{at}", arg) for at, arg in enumerate(args)))
        nodes = json.loads(deferred.get_symbol(traced if _is_array(traced) else list(traced)).tojson())["nodes"]
        [node] = [one for one in nodes if one["op"] != "null"]
        inputs = [arrays[nodes[source]["name"]] for source, *_ in node["inputs"]]
        self._listener.on_call(node["op"], node.get("attrs", {}), inputs, result, None if out_at is None else result)


def arrays_in(result: Any) -> Sequence[Any]:
    return [result] if _is_array(result) else list(result or ())


def _is_array(value: object) -> bool:
    return isinstance(value, mx.nd.NDArray)


def _is_only_tracing() -> bool:
    """From 2.0 on, a block is hybridized by calling its operators without computing them."""
    deferred = sys.modules.get("mxnet._deferred_compute")
    return bool(deferred and deferred.is_deferred_compute())


def _names_by_handle() -> dict[int | None, str]:
    names = {}
    for name in registry.registered_names():
        handle = ctypes.c_void_p()
        check_call(_LIB.NNGetOpHandle(name.encode(), ctypes.byref(handle)))
        names[handle.value] = name
    return names
