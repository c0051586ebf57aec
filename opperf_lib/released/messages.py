"""The requests that opperf itself no longer sends, and how a measuring process still answers them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from opperf_lib.catalog.case import Case
from opperf_lib.protocol.messages import FindGaps, Read, Request
from opperf_lib.records import Conditions, Metric, OutputSummary


@dataclass(frozen=True)
class FindFaults(Request[dict[str, str]]):
    """By label, what keeps each of these cases from being called at all."""

    cases: tuple[Case, ...]
    conditions: Conditions


@dataclass(frozen=True)
class Peak(Request[int]):
    case: Case
    conditions: Conditions
    backward: bool


@dataclass(frozen=True)
class Summarize(Request[tuple[OutputSummary, ...] | None]):
    """The outputs in brief, or None where they differ from call to call."""


def answer(request: Request[Any], ask: Callable[[Any], Any], summarize: Callable[[], object]) -> object:
    match request:
        case FindFaults(cases, conditions):
            return {label: gap.reason for label, gap in ask(FindGaps(cases, conditions)).items()}
        case Peak(case, conditions, backward):
            metric = Metric.PEAKMEM_BACKWARD if backward else Metric.PEAKMEM_FORWARD
            return ask(Read(case, conditions, (metric,)))[metric]
    return summarize()
