"""Which draws `compare` is asked about, and what is left of a region once it has answered. No process, no clock."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from opperf_lib.catalog.case import Case
from opperf_lib.compare.comparison import Result
from opperf_lib.compare.intervals import PAIRS_TO_ALARM
from opperf_lib.compare.verdicts import Verdict
from opperf_lib.records import Metric
from opperf_lib.sweeping.fitting import LEAST_DRAWS
from opperf_lib.sweeping.screen import BEYOND_NOISE, Look
from opperf_lib.sweeping.sweep import Change, Region

Key = tuple[str, Metric]


@dataclass(frozen=True)
class Nominee:
    """A region, with what the screen saw of its two draws."""

    region: Region
    worst: Look
    simplest: Look


@dataclass(frozen=True)
class Question:
    """One pass of one draw, for `compare` to judge."""

    case: Case
    metric: Metric
    call_seconds: float  # of both sides together

    @property
    def key(self) -> Key:
        return self.case.label, self.metric


def questions(nominees: Sequence[Nominee]) -> list[Question]:
    """The gravest come first, and every operator's first region before any one's second."""
    bad = _in_turn([one for one in nominees if one.region.verdict is not Change.BETTER])
    good = _in_turn([one for one in nominees if one.region.verdict is Change.BETTER])
    firsts = len({one.region.operator for one in bad})
    wanted = itertools.chain(
        ((one, one.worst) for one in bad),
        ((one, one.simplest) for one in bad[:firsts]),
        ((one, one.worst) for one in good),
        ((one, one.simplest) for one in (*bad, *good)),
    )
    every = (Question(look.case, one.region.metric, look.base * (1 + (look.ratio or 0))) for one, look in wanted)
    return list({question.key: question for question in every}.values())


def _in_turn(nominees: Sequence[Nominee]) -> list[Nominee]:
    by_operator: dict[str, list[Nominee]] = {}
    for nominee in sorted(nominees, key=_gravity):
        by_operator.setdefault(nominee.region.operator, []).append(nominee)
    return [one for turn in itertools.zip_longest(*by_operator.values()) for one in turn if one]


def settled(nominees: Sequence[Nominee], results: Sequence[Result]) -> tuple[list[Region], list[Result]]:
    """The confirmed regions, and the results to report: their draws', and an unsure one for each open suspect."""
    wrong = {
        (look.case.label, one.region.metric)
        for one in nominees
        for look in (one.worst, one.simplest)
        if look.change in (Change.WRONG, Change.BROKEN)
    }
    # `compare` does not allow for rounding that grows with the shape, so the screen must have seen a change too.
    judged = {
        (one.case, one.metric): one if (one.case, one.metric) in wrong else replace(one, output_change=None)
        for one in results
    }
    regions, kept = [], dict[Key, Result]()
    for nominee in sorted(nominees, key=_gravity):
        region = nominee.region
        answers = [judged[key] for label in region.labels if (key := (label, region.metric)) in judged]
        if shown := [one for one in answers if _shows(one, region.verdict)]:
            regions.append(_confirmed(region, shown))
        elif region.verdict is not Change.BETTER:
            shown = [one for one in answers if _is_open(one, region)] if answers else [_unasked(nominee)]
        kept |= {(one.case, one.metric): one for one in (*shown, *(one for one in answers if one.is_alarm))}
    return sorted(regions, key=lambda one: one.weight), list(kept.values())


def is_cut_short(nominees: Sequence[Nominee], results: Sequence[Result]) -> bool:
    """Among thousands of draws a few look slower by chance, so only a suspect that noise could not make counts."""
    unjudged = {
        (one.case, one.metric)
        for one in results
        if one.verdict is Verdict.UNSURE and one.pairs < PAIRS_TO_ALARM and not one.output_change
    }
    return any(
        one.region.verdict is not Change.WORSE
        or one.region.held >= LEAST_DRAWS
        or (one.worst.ratio or 0) > BEYOND_NOISE
        for one in nominees
        if (one.region.case, one.region.metric) in unjudged
    )


def _gravity(nominee: Nominee) -> tuple[int, bool, float]:
    kind, size = replace(nominee.region, ratio=nominee.worst.ratio).weight
    return kind, nominee.region.rule is None, size


def _shows(result: Result, change: Change) -> bool:
    return bool(result.output_change) if change is Change.WRONG else result.verdict == change.value


def _is_open(result: Result, region: Region) -> bool:
    """A draw that has had its pairs and shows less than its region needs is dismissed."""
    is_level = result.ratio is not None and (result.ratio <= 1 or region.verdict is not Change.WORSE)
    return result.verdict is Verdict.UNSURE and not is_level


def _confirmed(region: Region, shown: Sequence[Result]) -> Region:
    by_label: Mapping[str, Result] = {one.case: one for one in shown}
    worst = by_label.get(region.case, shown[0])
    simplest = region.simplest if region.simplest in by_label else None
    return replace(region, case=worst.case, ratio=worst.ratio, simplest=simplest)


def _unasked(nominee: Nominee) -> Result:
    case, region = nominee.worst.case, nominee.region
    return Result(
        operator=region.operator, case=case.label, metric=region.metric, verdict=Verdict.UNSURE, elements=case.elements
    )
