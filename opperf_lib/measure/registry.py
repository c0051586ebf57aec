"""Reads the imported MXNet's operators and features, the same way on every release."""

import ctypes
import functools
import inspect
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mxnet as mx
from mxnet.base import _LIB, check_call

from opperf_lib.catalog.coverage import REAL_NUMPY, namespace_of
from opperf_lib.errors import suggestion
from opperf_lib.measure.gaps import Unknown
from opperf_lib.records import Reason

# A case file is data, so it reaches only these namespaces, and no function that touches files.
_NAMESPACES = {
    "": "nd",
    **{name: f"nd.{name}" for name in ("contrib", "image", "linalg", "random", "sparse")},
    **{name: name for name in ("np", "np.linalg", "np.random", "npx", "npx.image", "npx.random")},
}
_NOT_AN_OPERATOR = re.compile(r"save|^load|fromtxt|imread|dlpack|printoptions|waitall|^(re)?set_np")
_NOT_LISTED = re.compile(r"\.seed$|\.backward_|contrib\.uniform|copyMakeBorder")  # the last two are mere imports
_OPERATOR_MODULES = ("ndarray", "mxnet.ndarray", "mxnet.numpy")
_INTERNAL_MODULES = {
    "_npi_": "nd.numpy._internal",
    "_np_": "nd.numpy._op",
    "_npx_": "nd.numpy_extension._op",
    "_contrib_": "nd.contrib",
    "_image_": "nd.image",
    "_linalg_": "nd.linalg",
    "_sparse_": "nd.sparse",
}


@dataclass(frozen=True)
class Operator:
    name: str  # the same for all of an operator's aliases
    arguments: dict[str, str]  # MXNet's description of the type of each

    @property
    def tensors(self) -> list[str]:
        return [name for name, kind in self.arguments.items() if kind.startswith(("NDArray", "Symbol"))]

    @property
    def variadic(self) -> bool:
        return any(self.arguments[name].endswith("[]") for name in self.tensors)

    def choices(self, argument: str) -> list[str]:
        listed = re.match(r"\{(.*?)\}", self.arguments.get(argument, ""))
        return re.findall(r"'([^']*)'", listed[1]) if listed else []


@functools.cache
def registered_names() -> frozenset[str]:
    count, names = ctypes.c_uint(), ctypes.POINTER(ctypes.c_char_p)()
    check_call(_LIB.MXListAllOpNames(ctypes.byref(count), ctypes.byref(names)))
    return frozenset(names[position].decode() for position in range(count.value))


@functools.cache
def describe(name: str) -> Operator:
    handle, count = ctypes.c_void_p(), ctypes.c_uint()
    real_name, description, counter, returns = (ctypes.c_char_p() for _ in range(4))
    names, kinds, notes = (ctypes.POINTER(ctypes.c_char_p)() for _ in range(3))
    check_call(_LIB.NNGetOpHandle(name.encode(), ctypes.byref(handle)))
    answers = (real_name, description, count, names, kinds, notes, counter, returns)
    check_call(_LIB.MXSymbolGetAtomicSymbolInfo(handle, *map(ctypes.byref, answers)))
    arguments = {names[at].decode(): kinds[at].decode() for at in range(count.value)}
    return Operator((real_name.value or b"").decode(), arguments)


def public_operators() -> dict[str, str]:
    """Every public name under `mx.nd`, with the operator that it stands for."""
    return {name: describe(name).name for name in sorted(registered_names()) if name[0] != "_"}


def operators_of_all_namespaces() -> dict[str, str]:
    """The `public_operators`, and the functions of `np`, `npx`, `contrib` and `image` by their dotted names."""
    operators = public_operators()
    first_names: dict[object, str] = {}  # of a function written in Python, which may have several
    for prefix, path in _NAMESPACES.items():
        if namespace_of(f"{prefix}.") == "nd":
            continue
        for attribute, function in inspect.getmembers(_module(path), callable):
            name = f"{prefix}.{attribute}"
            if _is_real_numpy(attribute, function):
                operators[name] = REAL_NUMPY
            elif _may_be_called(attribute, function) and not _NOT_LISTED.search(name):
                registered = operator_behind(name)
                operators[name] = registered.name if registered else first_names.setdefault(function, name)
    return operators


def operator_behind(name: str) -> Operator | None:
    """A function written in Python, such as `add` or `np.einsum`, has no operator behind it."""
    registered = f"_{name.replace('.', '_')}" if "." in name else name
    return describe(registered) if registered in registered_names() and not is_numpy(name) else None


def is_numpy(name: str) -> bool:
    return name.lower().startswith(("np.", "npx.", "_npi_", "_np_", "_npx_"))


def match_name(wanted: str, names: Iterable[str]) -> str | None:
    """An exact name wins; otherwise letter case does not matter, and lower case is preferred."""
    alike = sorted(name for name in names if name.lower() == wanted.lower())
    return wanted if wanted in alike else next(reversed(alike), None)


def find_function(wanted: str) -> tuple[str, Callable[..., Any]]:
    """The build's own spelling of an operator's name, and the function that calls it."""
    if wanted in registered_names() and (function := _registered_function(wanted)):
        return wanted, function
    prefix, _, attribute = wanted.rpartition(".")
    if prefix in _NAMESPACES and _module(_NAMESPACES[prefix]) is None:
        raise Unknown(
            f'no operator "{wanted}" in MXNet {mx.__version__}, which has no mx.{prefix}.', "", Reason.UNKNOWN_OPERATOR
        )
    member: object = getattr(_module(_NAMESPACES[prefix]), attribute, None) if prefix in _NAMESPACES else None
    if callable(member) and _may_be_called(attribute, member):
        return wanted, member
    if _is_real_numpy(attribute, member):
        raise Unknown(f"{wanted} falls back to the real NumPy in MXNet {mx.__version__}.", "", Reason.UNSUPPORTED)
    functions = _all_functions()
    name = match_name(wanted, functions)
    if name is None:
        near = [known for known in functions if known.startswith(prefix if prefix in _NAMESPACES else "")]
        raise Unknown(
            f'no operator "{wanted}" in MXNet {mx.__version__}.', suggestion(wanted, near), Reason.UNKNOWN_OPERATOR
        )
    return name, functions[name]


def name_of(function: object) -> str | None:
    """The name by which `find_function` gives this very function."""
    names = [name for name, known in _all_functions().items() if known is function]
    return min(names, key=len, default=None)


def _module(path: str) -> Any:
    return functools.reduce(lambda module, name: getattr(module, name, None), path.split("."), mx)


def _registered_function(name: str) -> Any:
    if "imread" in name:
        return None
    for prefix, module in _INTERNAL_MODULES.items():
        if name.startswith(prefix):
            return getattr(_module(module), name.removeprefix(prefix), None)
    return getattr(mx.nd._internal if name[0] == "_" else mx.nd, name, None)


def _may_be_called(name: str, function: object) -> bool:
    is_mxnets = inspect.isfunction(function) and function.__module__.startswith(_OPERATOR_MODULES)
    return is_mxnets and not name.startswith("_") and not _NOT_AN_OPERATOR.search(name)


def _is_real_numpy(name: str, function: object) -> bool:
    """Whether this is NumPy's own function, or MXNet's wrapper that copies the arrays to it."""
    if name.startswith("_") or inspect.isclass(function):
        return False
    module = getattr(function, "__module__", None) or type(function).__module__
    return module.partition(".")[0] == "numpy" or module.startswith("mxnet.numpy.fallback")


@functools.cache
def _all_functions() -> dict[str, Callable[..., Any]]:
    functions = {
        f"{prefix}.{name}".lstrip("."): function
        for prefix, path in _NAMESPACES.items()
        for name, function in inspect.getmembers(_module(path), inspect.isfunction)
        if _may_be_called(name, function)
    }
    internal = {name: _registered_function(name) for name in registered_names() if name[0] == "_"}
    return functions | {name: function for name, function in internal.items() if function}


def features() -> tuple[str, ...] | None:
    """The features that are on, or None before 1.5, which cannot list them."""
    try:
        from mxnet.runtime import feature_list
    except ImportError:
        return None
    return tuple(sorted(feature.name for feature in feature_list() if feature.enabled))


def commit() -> str | None:
    """Some wheels carry the commit that they were built from."""
    record = Path(mx.__file__).with_name("COMMIT_HASH")
    return next(iter(record.read_text().split()), None) if record.is_file() else None


def library_path() -> Path:
    return Path(_LIB._name).resolve()


def count_gpus() -> int:
    try:
        return int(mx.context.num_gpus())
    except mx.MXNetError:  # a CUDA build on a machine with no driver
        return 0


def context_of(device: str) -> Any:
    kind, _, index = device.partition(":")
    return getattr(mx, kind)(int(index or 0))
