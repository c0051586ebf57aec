"""Environment variables: which of them change MXNet's speed, and which start a series of their own."""

import os
import re
from collections.abc import Iterable, Mapping

from opperf_lib.errors import BadInput

Variables = tuple[tuple[str, str], ...]  # names and values, in the order of the names

CHECKOUT = "OPPERF_CHECKOUT"  # the files of the revision, where an application is measured
SET_BY_THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
_COUNT_THREADS = (*SET_BY_THREADS, "MXNET_OMP_MAX_THREADS", "MXNET_CPU_WORKER_NTHREADS", "MKL_DOMAIN_NUM_THREADS")
# Otherwise the engine runs many operators as one, under one name. MXNet reads some of these when it is imported.
WITHOUT_BULKING = {
    "MXNET_EXEC_BULK_EXEC_INFERENCE": "0",
    "MXNET_EXEC_BULK_EXEC_TRAIN": "0",
    "MXNET_EXEC_BULK_EXEC_MAX_NODE_TRAIN": "0",
}

_OF_A_LIBRARY = re.compile(
    r"(MXNET|G?OMP|KMP|DNNL|MKLDNN|ONEDNN|OPENBLAS|GOTO|MKL|BLIS|MALLOC|TCMALLOC|MIMALLOC)_\w+"
    r"|GLIBC_TUNABLES|LD_PRELOAD|PYTHONMALLOC"
)
# A path, or what a CI job says of its checkout or its credentials. These change no speed, and stay out of reports.
_NO_SETTING = re.compile(r"\w+_(HOME|PATH|DIR|ROOT|REPO|FILE|URL|VERSION|COMMIT|SHA|BRANCH|TOKEN|SECRET|PASSWORD)")
_LOG_LEVEL = re.compile(r"\w+_(VERBOSE|LOG|LOGGING|DISPLAY|WARNINGS?|SETTINGS)(_\w+)?")
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_OUR_OWN = re.compile(r"OPPERF_\w+|(ASV_)?PYTHONPATH|PYTHONHOME")


def is_setting(name: str) -> bool:
    return bool(_OF_A_LIBRARY.fullmatch(name)) and not _NO_SETTING.fullmatch(name)


def replaced(*, tune_malloc: bool) -> tuple[str, ...]:
    """The variables that opperf's own options set, so that an inherited value has no effect."""
    return (*SET_BY_THREADS, "GLIBC_TUNABLES") if tune_malloc else SET_BY_THREADS


def inherited(*, tune_malloc: bool) -> Variables:
    ours = replaced(tune_malloc=tune_malloc)
    return merged({name: value for name, value in os.environ.items() if is_setting(name) and name not in ours})


def merged(*layers: Mapping[str, str] | Variables) -> Variables:
    """A later layer wins, and an empty value removes the variable."""
    values = {name: value for layer in layers for name, value in dict(layer).items()}
    return tuple(sorted((name, value) for name, value in values.items() if value))


def of_a_series(variables: Variables) -> Variables:
    return tuple((name, value) for name, value in variables if not _LOG_LEVEL.fullmatch(name) and not _is_path(name))


def _is_path(name: str) -> bool:
    return bool(_OF_A_LIBRARY.fullmatch(name) and _NO_SETTING.fullmatch(name))


def overruling(variables: Variables, threads: int) -> Variables:
    """The variables that make MXNet or its BLAS use another number of threads than was asked for."""
    found = []
    for name, value in variables:
        if name == "OMP_THREAD_LIMIT":
            overrules = value.isdecimal() and int(value) < threads
        elif name == "MXNET_CPU_WORKER_NTHREADS":  # each worker has `threads` threads of its own
            overrules = value != "1"
        else:
            overrules = name in _COUNT_THREADS and value != str(threads)
        if overrules:
            found.append((name, value))
    return tuple(found)


def parse(texts: Iterable[str]) -> dict[str, str]:
    values = {}
    for text in texts:
        name, equals, value = text.partition("=")
        if not equals:
            raise BadInput(f'no variable in "{text}": write NAME=VALUE, as in MXNET_MKLDNN_ENABLED=0.')
        values[name.strip()] = value.strip()
    check(values)
    return values


def check(values: Mapping[str, str]) -> None:
    for name, value in values.items():
        if not _NAME.fullmatch(name) or not (value.isprintable()):
            raise BadInput(f'"{name}" is not a variable: its name takes letters, digits and _, and its value one line.')
        if _OUR_OWN.fullmatch(name):
            raise BadInput(f"{name} is opperf's to set, because it chooses the build.")
        if name != name.upper() and is_setting(name.upper()):
            raise BadInput(f'MXNet would not read "{name}". Did you mean "{name.upper()}"?')


def listed(variables: Variables) -> str:
    return ", ".join(f"{name}={value}" for name, value in variables)
