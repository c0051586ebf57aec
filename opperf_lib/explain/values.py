"""One more witness: whether a change in time stays when the case is given other values."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from opperf_lib import wording
from opperf_lib.catalog.case import Case
from opperf_lib.compare.agenda import Visit
from opperf_lib.compare.comparison import Result
from opperf_lib.compare.pairing import Pair
from opperf_lib.compare.verdicts import Rules, Verdict
from opperf_lib.explain.both import Both
from opperf_lib.protocol import messages
from opperf_lib.runner.pool import WorkerPool

RULES = Rules(threshold=0.1, most_pairs=6)

_LEAST_CHANGE = 1.25  # a screen could not tell whether a smaller one has gone
_SECONDS_OF_A_LOOK = 0.2
_SHARE_LEFT = 0.5  # of the change, as a log ratio


@dataclass(frozen=True)
class OtherValues:
    case: Case
    words: str  # they open a sentence
    about: str = ""  # a sentence on the usual values, worth saying whatever the times are


def of_case(case: Case, sides: Both[WorkerPool]) -> Iterator[OtherValues]:
    if positive := case.on_positive_inputs:
        yield OtherValues(positive, "On positive inputs")
    files = [own.checkpoint for own in case.sides]
    shares = [pool.ask(messages.FindDenormals(file)) if file else {} for pool, file in zip(sides, files, strict=True)]
    if any(shares):
        yield OtherValues(case.flushed, "With those flushed to zero", _of_denormals(*shares))


def looks_gone(case: Case, usual: Result, sides: Both[WorkerPool]) -> bool:
    """A quick look, which only decides whether fresh pairs are worth their time."""
    if not usual.ratio or max(usual.ratio, 1 / usual.ratio) < _LEAST_CHANGE:
        return False
    [seen] = Pair(*sides, (), head_first=False).visit(case, Visit([usual.metric]), _SECONDS_OF_A_LOOK)
    return seen.estimate is not None and _has_gone(math.exp(seen.estimate.log_ratio), usual.ratio)


def _of_denormals(base: dict[str, float], head: dict[str, float]) -> str:
    def listed(shares: dict[str, float]) -> str:
        ordered = sorted(shares, key=shares.__getitem__, reverse=True)
        return wording.some(f"{name} ({wording.amount(100 * shares[name], '')}%)" for name in ordered)

    if base == head:
        return f"These weights hold denormal numbers: {listed(head)}."
    sides = (("base", base), ("head", head))
    return " ".join(f"The {side}'s weights hold denormal numbers: {listed(found)}." for side, found in sides if found)


def _has_gone(ratio: float, usual: float) -> bool:
    """Whether less than half of the usual change is left."""
    return math.log(ratio) / math.log(usual) < _SHARE_LEFT


def told(other: OtherValues, timed: Result, usual: float) -> str | None:
    """`timed` is the verdict on the other values. Where they change nothing, only a checkpoint is worth a word."""
    if not (timed.ratio and timed.interval_95):
        return other.about or None
    change = timed.meter.change(1, timed.ratio)
    standing = "level with the base" if timed.verdict is Verdict.SAME else change
    if all(_has_gone(end, usual) for end in timed.interval_95):
        return f"{other.about} {other.words} the head is {standing}, so the change depends on the values.".strip()
    times = "{} on the base and {} on the head".format(*map(timed.meter.amount, (timed.base or 0, timed.head or 0)))
    return f"{other.about} {other.words} a call takes {times}." if other.about else None
