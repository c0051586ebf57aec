"""Loads a model's graph and its file of weights, or says in one line why this build cannot."""

import contextlib
import functools
import importlib.machinery
import json
import re
import sys
import types
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import mxnet as mx
import numpy as np

from opperf_lib.measure import registry
from opperf_lib.measure.gaps import DoesNotFit, Unsupported, custom_tracebacks, reason_of

_FLOAT32 = "0"  # MXNet's number for it, in a variable's attributes
_NAMED_OPERATORS = 3


class CannotLoad(Unsupported):
    """The build lacks something. The user has made no mistake."""

    def __init__(self, why: str) -> None:
        super().__init__(f"MXNet {mx.__version__} cannot load the graph: {why}")


def is_numpy_mode(graph: Any) -> bool:
    """In numpy mode a side of 0 is empty, and an unknown one is -1."""
    declared = graph.get("attrs", {}).get("is_np_shape") == ["int", 1]
    return declared or any(registry.is_numpy(node["op"]) for node in graph["nodes"])


@contextlib.contextmanager
def semantics(numpy_mode: bool) -> Iterator[None]:
    """The mode that a graph was exported in. MXNet 2 starts in numpy mode, so it must be turned off too."""
    switches = ("np_shape", "np_array") if numpy_mode else ("np_array", "np_shape")  # numpy arrays need numpy shapes
    with contextlib.ExitStack() as stack:
        for switch in switches:
            if hasattr(mx.util, switch):
                stack.enter_context(getattr(mx.util, switch)(numpy_mode))
        yield


def check_operators(operators: frozenset[str], numpy_mode: bool) -> None:
    if missing := sorted(operators - registry.registered_names()):
        more = f" or {len(missing) - _NAMED_OPERATORS} more" if len(missing) > _NAMED_OPERATORS else ""
        raise CannotLoad(f"it has no operator {', '.join(missing[:_NAMED_OPERATORS])}{more}")
    if numpy_mode and not hasattr(mx, "np"):
        raise CannotLoad("it has no numpy mode, in which the graph was exported")


@functools.cache
def register_operators_of(module: Path) -> None:
    """It is run as an import would run it, so what it keeps for `__main__` is left out."""
    mx.operator.print = custom_tracebacks.append
    sys.path.insert(0, str(module.parent))
    loader = importlib.machinery.SourceFileLoader(module.stem, str(module))
    imported = types.ModuleType(module.stem)
    imported.__file__ = str(module)
    sys.modules.setdefault(module.stem, imported)
    try:
        loader.exec_module(imported)
    except (Exception, SystemExit) as error:
        raise DoesNotFit(f"importing {module} raised {type(error).__name__}: {reason_of(error)}") from None


def load_symbol(text: str) -> Any:
    try:
        return (getattr(mx.sym, "load_json", None) or mx.sym.fromjson)(text)  # 2.0 renamed it
    except (mx.MXNetError, ValueError, TypeError) as error:
        if unregistered := re.search(r"Cannot find custom operator (\S+)", str(error)):
            raise DoesNotFit(
                f'nothing has registered its Custom operator "{unregistered[1]}". '
                'Name the module that does, with --import FILE or as "imports" under "models".'
            ) from None
        if unknown := re.search(r"Cannot find argument '(\w+)'(?:.*in operator (\w+)\()?", str(error), re.DOTALL):
            raise CannotLoad(f'{unknown[2] or "an operator"} has no attribute "{unknown[1]}" in it') from None
        raise CannotLoad(reason_of(error)) from None


def cast_graph(text: str, dtype: str) -> str:
    """The graph with `dtype` wherever it names float32. Its variables' types then follow from the data's."""
    graph = json.loads(text)
    for node in graph["nodes"]:
        attrs = node.get("attrs", {})
        if attrs.get("__dtype__") == _FLOAT32:
            del attrs["__dtype__"]
        if attrs.get("dtype") == "float32" or node["op"] == "Embedding":
            node["attrs"] = attrs | {"dtype": dtype}
    return json.dumps(graph)


def load_weights(path: Path) -> dict[str, Any]:
    """The arrays by variable. Call this in the graph's own shape mode, in which they were saved."""
    if not path.is_file():
        raise Unsupported(f"its weights, {path}, are not on this machine")
    try:
        saved = _load_archive(path) if zipfile.is_zipfile(path) else mx.nd.load(str(path))
    except (mx.MXNetError, ValueError, zipfile.BadZipFile) as error:
        raise Unsupported(f"MXNet {mx.__version__} cannot read {path.name}: {reason_of(error)}") from None
    if not isinstance(saved, dict):
        raise Unsupported(f"{path.name} holds arrays without names, not a model's weights")
    return {name.removeprefix("arg:").removeprefix("aux:"): array for name, array in saved.items()}


def _load_archive(path: Path) -> dict[str, Any]:
    """MXNet 2 saves numpy's format, which older builds do not read."""
    with np.load(path) as archive:
        return {name: mx.nd.array(values, dtype=values.dtype) for name, values in archive.items()}
