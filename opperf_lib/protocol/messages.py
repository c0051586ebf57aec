"""What a driver asks of a measuring process. Each request names the type of its answer."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from opperf_lib.catalog.case import Case, Shape
from opperf_lib.catalog.code import CodeCase
from opperf_lib.records import Conditions, Metric, NoResult, OutputSummary

Answer = TypeVar("Answer")


class Request(Generic[Answer]):
    """Answered with its `Answer`, or with a `NoResult`."""


@dataclass(frozen=True)
class Identity:
    version: str
    features: tuple[str, ...] | None
    commit: str | None
    gpus: int
    fingerprint: str | None = None
    python: str | None = None
    packages: Mapping[str, str] | None = None


@dataclass(frozen=True)
class Identify(Request[Identity]):
    with_fingerprint: bool = False  # it means reading the whole build


@dataclass(frozen=True)
class ListOperators(Request[dict[str, str]]):
    """Every public name, with the operator that it stands for."""


@dataclass(frozen=True)
class FindGaps(Request[dict[str, NoResult]]):
    """What keeps each of these cases from being called at all, by label."""

    cases: tuple[Case, ...]
    conditions: Conditions


@dataclass(frozen=True)
class ModelCalls:
    cases: tuple[Case, ...]
    left_out: tuple[str, ...]  # each names a node and the reason


@dataclass(frozen=True)
class ReadModel(Request[ModelCalls]):
    graph: str
    shapes: Mapping[str, Shape]
    imports: tuple[Path, ...] = ()


@dataclass(frozen=True)
class FindDenormals(Request[dict[str, float]]):
    """The arrays of a file of weights that hold denormal numbers, with the share of their elements that are."""

    file: Path


@dataclass(frozen=True)
class ListBenchmarks(Request[tuple[CodeCase, ...]]):
    """The user's own asv benchmarks in this folder, or in one of its modules."""

    folder: Path
    module: str | None = None


@dataclass(frozen=True)
class Read(Request[dict[Metric, float | NoResult]]):
    """Bind a case, and read these metrics of one pass. Their meters must all sample in the same way."""

    case: Case
    conditions: Conditions
    metrics: tuple[Metric, ...]


@dataclass(frozen=True)
class ReadGeneratedCode(Request[int]):
    """The bytes of machine code that the process has made for itself, as oneDNN does for its kernels."""


@dataclass(frozen=True)
class CopyCode(Request[None]):
    """Moves the code that has run so far to pages of the process's own."""


@dataclass(frozen=True)
class Unbind(Request[None]):
    """Drop what is bound, so that another case can be."""


@dataclass(frozen=True)
class IsAsNew(Request[bool]):
    """Drop what is bound, and say whether MXNet's allocator is back where it started on this device."""

    device: str


@dataclass(frozen=True)
class Warm(Request[float]):
    """Bind a case and warm one pass up. The requests below then apply to that pass.

    The answer is how long the last call took, with its untimed step.
    """

    case: Case
    conditions: Conditions
    backward: bool


@dataclass(frozen=True)
class Screened:
    seconds: float = 0.0  # the best of a few calls
    outputs: tuple[tuple[Shape, str, int], ...] = ()  # the shape, type and checksum of each
    is_finite: bool = True
    refusal: NoResult | None = None


@dataclass(frozen=True)
class Screen(Request[Screened]):
    """As `Warm` and `InspectOutputs` in one, at the least cost, in place of whatever was bound."""

    case: Case
    conditions: Conditions
    backward: bool
    on_dirty_memory: bool = False


@dataclass(frozen=True)
class TimeBlock(Request[float]):
    """The time of one call or, with `drop_first`, the typical time over about this many seconds of calls."""

    seconds: float
    drop_first: bool


@dataclass(frozen=True)
class TellLastCall(Request[float]):
    """The time of the warm-up's last call without page faults, or 0 if all had some."""


@dataclass(frozen=True)
class PlaceThreads(Request[bool]):
    """Gives the threads of the warm pass fixed cores, until the session ends, and says whether it could."""


@dataclass(frozen=True)
class ReleaseThreads(Request[None]):
    pass


@dataclass(frozen=True)
class TimeSteadily(Request[list[float]]):
    """Samples that can be set beside those of another time, taken in about this many seconds."""

    samples: int
    seconds: float


@dataclass(frozen=True)
class Widen(Request[bool]):
    """Gives the data wide values, and says whether it could. A backward pass gets no zero, where slopes tie."""

    backward: bool


@dataclass(frozen=True)
class CheckFinite(Request[bool]):
    pass


@dataclass(frozen=True)
class Outputs:
    summaries: tuple[OutputSummary, ...]  # of one call
    repeat: bool  # whether further calls gave the same, but for rounding


@dataclass(frozen=True)
class ChecksumOutputs(Request[list[tuple[Shape, str, int]]]):
    """The shape, type and checksum of each output of one call."""


@dataclass(frozen=True)
class InspectOutputs(Request[Outputs]):
    pass


@dataclass(frozen=True)
class FetchOutput(Request[tuple[bytes, str]]):
    """Every element of one inspected output, and their numpy type. Not an array: the driver has another numpy."""

    position: int


@dataclass(frozen=True)
class CountSensitive(Request[list[int]]):
    """In each inspected output, the elements that change beyond rounding when the inputs move by their last bit."""
