"""Slowdowns and removals that a maintainer has agreed to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from opperf_lib.catalog.selection import matching
from opperf_lib.compare.comparison import Comparison, Result
from opperf_lib.compare.verdicts import Verdict


@dataclass(frozen=True)
class Acceptance:
    case: str  # a pattern for labels, or without a slash for operators
    up_to: float | Literal["broken"]
    reason: str
    metric: str = "*"

    def covers(self, result: Result) -> bool:
        name = result.case if "/" in self.case else result.operator
        if not (matching(self.case, [name]) and matching(self.metric, [result.metric])):
            return False
        if self.up_to == "broken":
            return result.verdict is Verdict.BROKEN
        return result.verdict is Verdict.WORSE and result.ratio is not None and result.ratio <= self.up_to


def with_acceptance(result: Result, acceptances: Sequence[Acceptance]) -> Result:
    return replace(result, accepted=next((one.reason for one in acceptances if one.covers(result)), None))


def apply(comparison: Comparison, acceptances: Sequence[Acceptance]) -> Comparison:
    return replace(comparison, results=tuple(with_acceptance(result, acceptances) for result in comparison.results))
