"""The primitives that oneDNN runs in each call, from its own log, and the versions of the libraries behind MXNet."""

import contextlib
import ctypes
import os
import re
import tempfile
from collections.abc import Callable, Iterator

import mxnet as mx
from mxnet.base import _LIB

from opperf_lib.measure import onednn_log
from opperf_lib.measure.probes import process
from opperf_lib.measure.probes.calling import Caller
from opperf_lib.protocol.probes import KernelTrace, TracedCall

_VERBOSE = ("MKLDNN_VERBOSE", "DNNL_VERBOSE", "ONEDNN_VERBOSE")  # read when the first primitive is made
_WITH_CREATION = "2"
_MOST_CALLS = 200
_STDOUT = 1
_LIBC = ctypes.CDLL(None)
_OPENMP = re.compile(r"/(lib(?:gomp|omp|iomp5))[-.]")


def trace(get_ready: Callable[[], Caller], seconds: float) -> KernelTrace:
    os.environ.update(dict.fromkeys(_VERBOSE, _WITH_CREATION))
    timed = []
    with tempfile.TemporaryFile() as file:
        with _output_to(file.fileno()):
            caller = get_ready()
            for _ in caller.turns(seconds, _MOST_CALLS):
                first = _bytes_written()
                _, usage = process.watched_call(caller)
                timed.append((usage, slice(first, _bytes_written())))
            _use_onednn()
        file.seek(0)
        log = file.read()
    calls = tuple(
        TracedCall(usage.wall, usage.undisturbed, onednn_log.primitives(log[lines])) for usage, lines in timed
    )
    return KernelTrace(calls, {"oneDNN": onednn_log.version(log), "BLAS": _blas(), "OpenMP": _openmp()})


@contextlib.contextmanager
def _output_to(descriptor: int) -> Iterator[None]:
    usual = os.dup(_STDOUT)
    os.dup2(descriptor, _STDOUT)
    try:
        yield
    finally:
        _bytes_written()
        os.dup2(usual, _STDOUT)
        os.close(usual)


def _bytes_written() -> int:
    _LIBC.fflush(None)
    return os.fstat(_STDOUT).st_size


def _use_onednn() -> None:
    """It logs its version before its first primitive, and the case may have run none."""
    with contextlib.suppress(mx.MXNetError):
        image, weight = mx.nd.ones((1, 1, 4, 4), mx.cpu()), mx.nd.ones((1, 1, 1, 1), mx.cpu())
        mx.nd.Convolution(image, weight, kernel=(1, 1), num_filter=1, no_bias=True).wait_to_read()


def _blas() -> str:
    """Empty where it is linked in without its symbols."""
    if hasattr(_LIB, "openblas_get_config"):
        _LIB.openblas_get_config.restype = ctypes.c_char_p
        return str(_LIB.openblas_get_config().decode(errors="replace"))
    if hasattr(_LIB, "MKL_Get_Version_String"):
        text = ctypes.create_string_buffer(200)
        _LIB.MKL_Get_Version_String(text, len(text))
        return text.value.decode(errors="replace").strip()
    return ""


def _openmp() -> str:
    return ", ".join(sorted({match[1] for region in process.regions() if (match := _OPENMP.search(region.file))}))
