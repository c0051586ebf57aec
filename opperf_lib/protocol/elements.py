"""Sets two outputs side by side, element by element. Drivers and measuring processes both do so."""

import numpy as np
from numpy.typing import NDArray

Elements = NDArray[np.generic]  # flat

_TOLERANCES = {"float16": 2e-2, "bfloat16": 5e-2}
_USUAL_TOLERANCE = 1e-3
_WIDE_LEEWAY = 10  # a small result of large terms keeps their rounding
_AT_A_TIME = 2**22  # elements, so that the work needs little memory of its own


def tolerance(dtype: str) -> float:
    """The share of an element's size that rounding may explain."""
    return _TOLERANCES.get(dtype, _USUAL_TOLERANCE) if "float" in dtype else 0.0


def beyond_rounding(
    before: Elements, after: Elements, dtype: str, typical: float, leeway: float = 1
) -> tuple[int, float]:
    """How many elements differ, and the largest difference as a share of its element's size.

    An element near zero counts as being of the `typical` size. One that was not finite does not count.
    """
    count, largest = 0, 0.0
    for start in range(0, before.size, _AT_A_TIME):
        old, new = (side[start : start + _AT_A_TIME].astype(float) for side in (before, after))
        finite = np.isfinite(old)
        shares = np.abs(new[finite] - old[finite]) / np.maximum(np.abs(old[finite]), max(typical, 1e-30))
        shares = np.nan_to_num(shares, nan=np.inf)
        count += int((shares > tolerance(dtype) * leeway).sum())
        largest = max(largest, float(shares.max(initial=0)))
    return count, largest


def beyond_overflow(before: Elements, after: Elements, dtype: str) -> tuple[int, float]:
    """As `beyond_rounding`, but an element that either side may have overflowed in does not count."""
    if before.dtype.kind != "f":
        return beyond_rounding(before, after, dtype, 0)
    is_moderate = (np.abs(before) < np.sqrt(np.finfo(before.dtype.name).max)) & ~np.isinf(after)
    old, new = before[is_moderate], after[is_moderate]
    return beyond_rounding(old, new, dtype, float(np.abs(old).mean(dtype=float)) if old.size else 0, _WIDE_LEEWAY)


def newly_not_finite(before: Elements, after: Elements) -> bool:
    return bool((np.isfinite(before) & ~np.isfinite(after)).any())
