"""Tells a wrong output from rounding, which grows with the number of terms that an element adds up."""

import math

import numpy as np

from opperf_lib.catalog.case import Case
from opperf_lib.protocol import elements
from opperf_lib.protocol.elements import Elements

_LAST_BIT = {"float16": 2.0**-10, "bfloat16": 2.0**-7, "float32": 2.0**-23}
_AS_INEXACT = 8  # times the base's own error


def differ(case: Case, base: Elements, head: Elements, dtype: str, truth: Elements | None = None) -> bool:
    """`truth` is the base's answer in float64. With it, a head about as near to that as the base was is not wrong."""
    if base.size != head.size or not base.size:
        return base.size != head.size
    if "float" not in dtype:
        return not np.array_equal(base, head)
    sides = (side for tensor in case.inputs.values() for side in tensor.shape)
    terms = max(case.elements / base.size, *sides, 1)
    # A running sum's errors lean one way once it is far larger than its terms, and so grow faster than by chance.
    share = max(elements.tolerance(dtype), _LAST_BIT.get(dtype, 0) * max(4 * math.sqrt(terms), terms / 16))
    expected = base if truth is None or truth.size != base.size else truth
    size = np.abs(expected, dtype=np.result_type(expected, np.float32))
    allowed = share * np.maximum(size, size.mean())
    if expected is not base:
        allowed = np.maximum(allowed, _AS_INEXACT * np.abs(np.subtract(base, expected)).max())
    return not (np.abs(np.subtract(head, expected, dtype=size.dtype)) <= allowed).all()
