"""What a comparison says of a candidate: whether it gains, whether it may be advised, and what it costs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from opperf_lib.compare.comparison import Comparison, Result
from opperf_lib.compare.values.agreement import Agreement
from opperf_lib.compare.verdicts import Verdict

_LEAST_COSINE = 1 - 1e-6  # between a graph and its rewritten form; rounding leaves about 1e-12
_NOTABLE = 1.25  # a cost that few pairs cannot confirm is still named from this ratio on


@dataclass(frozen=True)
class Outcome:
    """Of one candidate against another. Ratios are of the time for each call that all its processes get through."""

    ratio: float | None = None
    interval_95: tuple[float, float] | None = None
    gains: bool = False
    is_unsure: bool = False
    objection: str | None = None  # why it must not be advised, however fast
    comparison: Comparison | None = None


def outcome_of(comparison: Comparison) -> Outcome:
    """The first result is the time that is being tuned."""
    timed, scale = comparison.results[0], comparison.base.processes / comparison.head.processes
    objection = next(filter(None, map(_objection_to, comparison.results)), None)
    if objection or not (timed.ratio and timed.interval_95):
        return Outcome(objection=objection or f"gave no time: {timed.reason}", comparison=comparison)
    ratio, low, high = (scale * value for value in (timed.ratio, *timed.interval_95))
    looks_faster = ratio * (1 + comparison.threshold) < 1
    # With another number of processes, the verdict is on the time of one call, which is not the question.
    gains = timed.verdict is Verdict.BETTER if scale == 1 else looks_faster and high < 1
    return Outcome(ratio, (low, high), gains, is_unsure=looks_faster and not gains, comparison=comparison)


def changed_answer(output_change: str | None, agreement: Agreement | None) -> str | None:
    if output_change:
        return f"changes the answer: {output_change}"
    if agreement and agreement.cosine is None:
        return f"may change the answer: {agreement.reason}"
    if agreement and (agreement.cosine or 0) < _LEAST_COSINE:
        return f"changes the answer: its values differ by up to {agreement.largest_difference:.3g}"
    return None


def _objection_to(result: Result) -> str | None:
    if result.verdict is Verdict.BROKEN or result.intermittent:
        return f"fails: {result.intermittent or result.reason}"
    return changed_answer(result.output_change, result.agreement)


def costs_in(results: Sequence[Result]) -> Iterator[str]:
    for result in results:
        if result.base is None or result.head is None:
            yield f"Its {result.words} is not checked: {result.reason}."
        elif result.verdict is Verdict.WORSE:
            yield f"It costs {result.words}: {result.meter.from_to(result.base, result.head)}."
        elif result.verdict is Verdict.UNSURE and (result.worsening or 0) > _NOTABLE:
            yield f"It may cost {result.words}: {result.meter.from_to(result.base, result.head)}, not confirmed."
