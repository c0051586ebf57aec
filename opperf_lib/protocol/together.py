"""What a driver asks of processes that make their calls at the same time. Both follow `Warm`."""

from dataclasses import dataclass

from opperf_lib.protocol.messages import Request


@dataclass(frozen=True)
class KeepCalling(Request[None]):
    """The process makes untimed calls until its next request, but for at most these seconds.

    Without the limit, one that never lets go of an unfair lock would starve the process that is being measured.
    """

    seconds: float


@dataclass(frozen=True)
class TimeMean(Request[tuple[float, int]]):
    """The mean call over about this many seconds, and the number of calls. A median would hide the long waits."""

    seconds: float
