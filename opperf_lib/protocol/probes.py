"""What a driver asks of a measuring process to explain a change. No answer here is ever a sample."""

from dataclasses import dataclass

from opperf_lib.catalog.case import Case
from opperf_lib.protocol.messages import Answer, Request
from opperf_lib.records import Conditions, Metric

MARKER = "getpgrp"  # a function of libc that MXNet never calls, so that a tool can tell where a call starts and ends
NO_OPERATOR = "outside any operator"

Span = tuple[float, float]  # a start and an end


@dataclass(frozen=True)
class Target:
    """The call that a metric reads."""

    case: Case
    conditions: Conditions
    metric: Metric


@dataclass(frozen=True)
class Probe(Request[Answer]):
    """The first of a session binds its target. A target that is a first call can be called only once."""

    target: Target


@dataclass(frozen=True)
class Readiness:
    pid: int
    call_seconds: float  # of a warm call with its preparation; 0 for a first call


@dataclass(frozen=True)
class GetReady(Probe[Readiness]):
    """Do all that comes before the calls, and let the driver's profilers attach."""


@dataclass(frozen=True)
class Region:
    start: int
    end: int
    file: str  # empty for anonymous memory


@dataclass(frozen=True)
class Calls:
    spans: tuple[Span, ...]  # on CLOCK_MONOTONIC
    regions: tuple[Region, ...]  # of the process's memory


@dataclass(frozen=True)
class CallFor(Probe[Calls]):
    seconds: float


@dataclass(frozen=True)
class CallTimes(Probe[None]):
    """Each call lies between two calls of `MARKER`."""

    times: int
    only_prepare: bool = False


@dataclass(frozen=True)
class Usage:
    """What one call uses, in counts and seconds."""

    wall: float
    cpu: float
    in_system: float
    queued: float  # ready to run, but without a core
    page_faults: float
    context_switches: float
    in_children: float  # the part of `cpu` that other processes spent for it
    in_caller: float  # and the part that the calling thread spent
    busy_cores: float  # CPU time over wall time

    @property
    def asleep(self) -> float:
        """At least this long, no thread ran or wanted to."""
        return 0 if self.in_children else max(self.wall - self.cpu - self.queued, 0)

    @property
    def undisturbed(self) -> float:
        return min(self.wall, self.cpu + self.asleep)


@dataclass(frozen=True)
class ReadUsage(Probe[Usage]):
    seconds: float


@dataclass(frozen=True)
class Event:
    name: str
    amount: float  # seconds or bytes
    detail: str = ""


@dataclass(frozen=True)
class TracedCall:
    seconds: float
    undisturbed: float  # what it would have taken, had no other process had its core
    events: tuple[Event, ...]  # in the order in which they began
    outside: float | None = None  # the least time that must lie outside the events, where that is known


@dataclass(frozen=True)
class OperatorTrace:
    calls: tuple[TracedCall, ...]
    nodes: tuple[tuple[str, str], ...]  # of a graph, in order: each one's name and operator


@dataclass(frozen=True)
class TraceOperators(Probe[OperatorTrace]):
    seconds: float


@dataclass(frozen=True)
class KernelTrace:
    calls: tuple[TracedCall, ...]  # an event is a primitive, and its detail the implementation and layout
    libraries: dict[str, str]  # the version of each


@dataclass(frozen=True)
class TraceKernels(Probe[KernelTrace]):
    seconds: float


@dataclass(frozen=True)
class TracePeak(Probe[tuple[Event, ...]]):
    """Each block that MXNet's allocator holds at its peak, named after the operator that asked for it."""


@dataclass(frozen=True)
class Leftovers:
    """What each call leaves allocated, in bytes."""

    by_operator: tuple[Event, ...]
    by_python_line: tuple[Event, ...]


@dataclass(frozen=True)
class TraceLeftovers(Probe[Leftovers]):
    pass
