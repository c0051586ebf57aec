"""What a driver asks of processes that make their calls at the same time. Both follow `Warm`."""

from dataclasses import dataclass

from opperf_lib.protocol.messages import Request


@dataclass(frozen=True)
class KeepCalling(Request[None]):
    """Whether the process makes untimed calls while it waits for a request, so that the others are never alone."""

    is_on: bool


@dataclass(frozen=True)
class TimeMean(Request[float]):
    """The mean call over about this many seconds. A median would hide the waits of a process that a lock starves."""

    seconds: float
