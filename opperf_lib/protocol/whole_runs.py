"""What a driver asks of a case that is one whole run."""

from dataclasses import dataclass

from opperf_lib.catalog.case import Case
from opperf_lib.protocol.messages import ModelCalls, Request
from opperf_lib.records import Conditions, Metric


@dataclass(frozen=True)
class RunSoFar:
    seconds: float
    cpu: float
    peak: int  # bytes
    has_ended: bool

    def reading(self, metric: Metric) -> float:
        if metric.meter.unit == "bytes":
            return self.peak
        return self.seconds if metric.meter.takes_turns else self.cpu


@dataclass(frozen=True)
class Advance(Request[RunSoFar]):
    """Let the run go on for about this long. The first of a session starts it."""

    case: Case
    conditions: Conditions
    seconds: float


@dataclass(frozen=True)
class RecordCalls(Request[ModelCalls]):
    """Make the run in this process, which serves nothing afterwards, and list the operators' calls in it."""

    case: Case
    conditions: Conditions
