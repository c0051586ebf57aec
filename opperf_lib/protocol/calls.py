"""Questions about single calls: those that timing has made anyway, and those of a long run."""

from dataclasses import dataclass

from opperf_lib.catalog.case import Case
from opperf_lib.protocol.messages import Request
from opperf_lib.records import Conditions


@dataclass(frozen=True)
class Calls:
    """Of the calls that one process has timed."""

    count: int
    hidden: float  # what its slow calls cost beyond the median, as a share of all calls at the median
    inflated: float  # the share of their time that may be other processes'


@dataclass(frozen=True)
class TellCalls(Request[Calls]):
    """If fewer than `least` calls have been timed, the rest are made first."""

    least: int = 0


@dataclass(frozen=True)
class BeginLongRun(Request[float | None]):
    """Like `Warm`, and prepares a long run of that pass. The answer is None if the build has no such pass."""

    case: Case
    conditions: Conditions
    backward: bool


@dataclass(frozen=True)
class Stretch:
    timed: float  # seconds
    elapsed: float  # with the untimed steps
    is_too_large: bool  # the process has grown so much that it must not go on


@dataclass(frozen=True)
class RunOn(Request[Stretch]):
    calls: int
    lead_in: int  # untimed calls before them, which fill the caches that the other side has emptied


@dataclass(frozen=True)
class Course:
    """How one side's long run went."""

    numbers: tuple[int, ...]  # of each timed call, among all that the process has made
    seconds: tuple[float, ...]
    in_collector: float = 0.0  # seconds a call, on average
    in_reading: float = 0.0  # the seconds in which a typical call reads its result
    busy_when_idle: float = 0.0  # the share of a core that the process took while no call was made
    disturbed: float = 0.0  # the share of the calls that other processes interrupted
    inflated: float = 0.0  # as for `Calls`
    strays: int = 0  # calls whose result was not that of the first call on the same input


@dataclass(frozen=True)
class EndLongRun(Request[Course]):
    """`Read` then gives the metrics of this run, and the requests that follow `Warm` apply to its pass."""

    closely: bool  # it also times the reading of a result, and watches the process while it is idle
