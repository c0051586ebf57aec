"""What a driver asks about the values that a bound case computes: for every sample, and layer by layer."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from opperf_lib.catalog.case import Shape
from opperf_lib.protocol.messages import Answer, Request


@dataclass(frozen=True)
class Values:
    """An array as bytes, since the driver has another numpy."""

    shape: Shape
    dtype: str
    data: bytes

    @property
    def array(self) -> NDArray[np.generic]:
        return np.frombuffer(self.data, self.dtype).reshape(self.shape)


class Question(Request[Answer]):
    """It applies to the pass that is warm."""


@dataclass(frozen=True)
class Batch:
    outputs: tuple[Values, ...]  # without the rows of samples that only fill the batch up
    is_last: bool


@dataclass(frozen=True)
class AnswerBatch(Question[Batch]):
    number: int


@dataclass(frozen=True)
class Part:
    """A layer's output or, of a backward pass, the size of a weight's gradient."""

    name: str
    operator: str  # empty for a weight
    checksum: int


@dataclass(frozen=True)
class ListParts(Question[tuple[Part, ...]]):
    """In the order in which the pass computes them. A case that is no graph has none."""

    backward: bool


@dataclass(frozen=True)
class FetchParts(Question[tuple[Values, ...]]):
    """Of those that were last listed."""

    positions: tuple[int, ...]
