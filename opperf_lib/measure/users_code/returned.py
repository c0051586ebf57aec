"""The arrays that a benchmark returns, and the seeding that lets two builds' be compared."""

import random
from collections.abc import Iterator, Mapping
from typing import Any

import mxnet as mx
import numpy as np

from opperf_lib.measure import inputs

_DEEPEST = 4


def arrays_in(returned: object, depth: int = 0) -> Iterator[Any]:
    if isinstance(returned, mx.nd.NDArray) or (isinstance(returned, np.ndarray) and returned.dtype.kind in "biuf"):
        yield returned
    elif isinstance(returned, Mapping | list | tuple) and depth < _DEEPEST:
        parts = [returned[key] for key in sorted(returned, key=str)] if isinstance(returned, Mapping) else returned
        for part in parts:
            yield from arrays_in(part, depth + 1)


def seed_alike() -> None:
    """What `setup` draws next is the same on both sides."""
    _seed(inputs.SEED)


def seed_anew() -> None:
    """What the call itself draws then differs each time, so it counts as random, as a random operator does."""
    _seed(random.SystemRandom().randrange(2**31))


def _seed(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)
    mx.random.seed(seed)
