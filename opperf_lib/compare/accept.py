"""Slowdowns, removals and changed outputs that a maintainer has agreed to."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from opperf_lib import catalog
from opperf_lib.catalog.case import operator_of
from opperf_lib.catalog.selection import labels_for, matching, picks
from opperf_lib.compare.comparison import Comparison, Result
from opperf_lib.compare.verdicts import Verdict
from opperf_lib.errors import suggestion
from opperf_lib.records import Metric


@dataclass(frozen=True)
class Acceptance:
    case: str  # as for --op
    up_to: float | Literal["broken", "output"]
    reason: str
    metric: str = "*"

    def covers(self, result: Result, labels: Collection[str] = ()) -> bool:
        """`labels` are those of the user's own cases: one that is named exactly is not read as a glob."""
        if self.up_to == "broken":
            within = result.verdict is Verdict.BROKEN
        elif self.up_to == "output":
            within = bool(result.output_change)
        else:
            within = result.verdict is Verdict.WORSE and (result.worsening or math.inf) <= self.up_to
        return within and self.names(result, labels)

    def names(self, result: Result, labels: Collection[str] = ()) -> bool:
        return names(self.case, self.metric, result.case, result.metric, labels)


def names(cases: str, metrics: str, label: str, metric: Metric, labels: Collection[str]) -> bool:
    """Whether an entry's two patterns take a series in. One for the allocator's share of a peak takes the total too."""
    named = [Metric(name) for name in matching(metrics, Metric)]
    if metric not in (*named, *(one.total for one in named)):
        return False
    return label == cases if cases in labels else picks(cases, label)


def with_acceptance(result: Result, acceptances: Sequence[Acceptance], labels: Collection[str] = ()) -> Result:
    covering = [one for one in acceptances if one.covers(result, labels)]
    return replace(
        result,
        accepted=next((one.reason for one in covering if one.up_to != "output"), None),
        output_accepted=next((one.reason for one in covering if one.up_to == "output"), None),
    )


def apply(comparison: Comparison, acceptances: Sequence[Acceptance], labels: Collection[str] = ()) -> Comparison:
    """`labels` are those of the workspace's own cases, measured here or not."""
    labels = {*labels, *(result.case for result in comparison.results)}
    results = tuple(with_acceptance(result, acceptances, labels) for result in comparison.results)
    notes = [note for entry in acceptances if (note := unmatched(entry, labels))]
    notes += [note for result in results for note in too_tight(result, acceptances, labels)]
    return replace(comparison, results=results, notes=tuple(dict.fromkeys([*comparison.notes, *notes])))


def unmatched(entry: Acceptance, labels: Collection[str]) -> str | None:
    return no_case("accept", entry.case, labels)


def no_case(setting: str, pattern: str, labels: Collection[str]) -> str | None:
    """What to tell of an entry that names no built-in case, and none of these."""
    every = [*catalog.CASES, *labels]
    if labels_for(pattern, every):
        return None
    known = every if "/" in pattern else map(operator_of, every)
    return f'The {setting} entry "{pattern}" matches no case.{suggestion(pattern, known)}'


def too_tight(result: Result, acceptances: Sequence[Acceptance], labels: Collection[str]) -> Iterator[str]:
    """What to tell of each entry that names this alarm, and does not allow as much."""
    for entry in acceptances:
        if result.is_alarm and entry.up_to != "output" and entry.names(result, labels):
            allowed = f'The accept entry "{entry.case}" allows up to {entry.up_to}'
            without_ratio = "worse by a difference, which only Infinity allows" if result.has_size else "broken"
            found = f"{result.worsening:.5g}" if result.worsening else without_ratio
            yield f"{allowed}, and {result.case} ({result.metric}) is {found}."
