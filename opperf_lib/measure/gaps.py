"""Tells what a build does not offer (skipped) from what it gets wrong (failed)."""

import re

from opperf_lib.records import Conditions, NoResult, Reason, Status


class Unsupported(NotImplementedError):
    """The build, the device or the machine does not offer this. asv reads it as a skip."""

    def __init__(self, *words: object, code: Reason | None = Reason.UNSUPPORTED) -> None:
        super().__init__(*words)
        self.code = code


class DoesNotFit(Unsupported):
    """The model does not take an input or a shape that it was given."""

    def __init__(self, words: str) -> None:
        super().__init__(words, code=Reason.DOES_NOT_FIT)


class Unknown(Unsupported):
    """The build has no such name. The hint is for whoever typed it."""

    def __init__(self, fact: str, hint: str, code: Reason = Reason.DOES_NOT_FIT) -> None:
        super().__init__(fact + hint, code=code)
        self.fact = fact


class KnownGap(Exception):
    """Its cause was found earlier, in another process."""

    def __init__(self, gap: NoResult) -> None:
        super().__init__(gap.reason)
        self.gap = gap


# MXNet has one exception type, so only its words tell the causes apart.
_NO_GRADIENT = re.compile(r"non-differentiable|[Cc]annot differentiate|no inputs in computation graph that require")
_NO_SUCH_FEATURE = re.compile(
    r"Cannot find argument|valid values are|Invalid Input: |only support .* for now|supported by MKL BLAS"
    r"|Provided = uint8, inferred type = int8"  # quantized layers before 1.5
)
_NOT_ON_DEVICE = re.compile(r"not implemented for|only (supported|implemented) (on|for) CPU", re.I)
_NOT_ON_CPU = re.compile(r"only (available|implemented|supported) (for|in|on) GPU|not implemented for CPU", re.I)
_NOT_FOR_DTYPE = re.compile(
    r"only supports?|not supported?|unsupported|not impl|unknown type|type enum|uniform type"
    r"|(floating|float|real|integer)[ -](point|types?|inputs?)|float(16|32|64)|fp16|dtype|data ?type"
    r"|type_flag|type inconsistent|incompatible attr",
    re.I,
)
_NO_ONEDNN_KERNEL = re.compile(r"could not create a primitive descriptor")
_OUT_OF_MEMORY = re.compile(r"Failed to allocate|bad_alloc|out of memory|cudaMalloc", re.I)
_SOURCE_POSITION = re.compile(r"(\[\d\d:\d\d:\d\d\] )?\S+\.(cc|cu|h|cuh|cpp):\d+: ")
_LONGEST_REASON = 300

custom_tracebacks: list[str] = []  # MXNet only prints what an operator in Python raises, and then fails a check


def reason_of(error: BaseException) -> str:
    """The one line of an error that matters, without MXNet's stack trace."""
    if custom_tracebacks and "kCustomOp" in str(error):
        return f"its Custom operator raised {custom_tracebacks[-1].strip().splitlines()[-1]}"[:_LONGEST_REASON]
    text = str(error).split("Stack trace")[0].rpartition("MXNetError: ")[2]
    lines = [line.strip() for line in _SOURCE_POSITION.sub("", text).splitlines()]
    said = [line for line in lines if line and not line.startswith(("Traceback", "File ", "[bt]"))]
    return (" ".join(said) or type(error).__name__)[:_LONGEST_REASON]


def gap_of(error: Exception, conditions: Conditions) -> NoResult:
    if isinstance(error, KnownGap):
        return error.gap
    reason = reason_of(error)
    if isinstance(error, MemoryError) or _OUT_OF_MEMORY.search(reason):
        return NoResult(Status.FAILED, f"out of memory: {reason}", Reason.OUT_OF_MEMORY)
    if isinstance(error, Unsupported):
        return NoResult(Status.SKIPPED, reason, error.code)
    if _NO_GRADIENT.search(reason):
        return NoResult(Status.SKIPPED, "the operator has no gradient", Reason.NO_GRADIENT)
    if lack := _what_is_lacking(reason, conditions):
        return NoResult(Status.SKIPPED, lack, Reason.UNSUPPORTED)
    return NoResult(Status.FAILED, _with_type(error, reason), Reason.RAISED)


def _with_type(error: Exception, reason: str) -> str:
    """The words of `KeyError("k")` say nothing without it. MXNet's one type adds nothing to its words."""
    name = type(error).__name__
    return reason if name == "MXNetError" or reason.startswith(name) else f"{name}: {reason}"


def _what_is_lacking(reason: str, conditions: Conditions) -> str | None:
    if _NO_SUCH_FEATURE.search(reason):
        return reason
    if (_NOT_ON_CPU if conditions.device == "cpu" else _NOT_ON_DEVICE).search(reason):
        return f"not on {conditions.device}: {reason}"
    if conditions.dtype == "bfloat16" and _NO_ONEDNN_KERNEL.search(reason):
        return "not in bfloat16: oneDNN has no kernel for it on this CPU (most need AVX-512)"
    if conditions.dtype != "float32" and _NOT_FOR_DTYPE.search(reason):
        return f"not in {conditions.dtype}: {reason}"
    return None
