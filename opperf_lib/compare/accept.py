"""Slowdowns and removals that a maintainer has agreed to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from opperf_lib.catalog.selection import matching, picks
from opperf_lib.compare.comparison import Comparison, Result
from opperf_lib.compare.verdicts import Verdict


@dataclass(frozen=True)
class Acceptance:
    case: str  # as for --op
    up_to: float | Literal["broken"]
    reason: str
    metric: str = "*"

    def covers(self, result: Result) -> bool:
        if self.up_to == "broken":
            within = result.verdict is Verdict.BROKEN
        else:
            within = result.verdict is Verdict.WORSE and result.ratio is not None and result.ratio <= self.up_to
        return within and bool(matching(self.metric, [result.metric])) and picks(self.case, result.case)


def with_acceptance(result: Result, acceptances: Sequence[Acceptance]) -> Result:
    return replace(result, accepted=next((one.reason for one in acceptances if one.covers(result)), None))


def apply(comparison: Comparison, acceptances: Sequence[Acceptance]) -> Comparison:
    return replace(comparison, results=tuple(with_acceptance(result, acceptances) for result in comparison.results))
