"""From what the screen saw of one pass of one operator to the regions worth confirming. No process, no clock."""

import math
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from opperf_lib.catalog.case import ANY, Layout, operator_of
from opperf_lib.records import Metric
from opperf_lib.sweeping import fitting, quantities
from opperf_lib.sweeping.drawing.drawer import Draw
from opperf_lib.sweeping.quantities import ELEMENTS, Quantity, Values
from opperf_lib.sweeping.screen import Look
from opperf_lib.sweeping.sweep import Change, Region, Rule, Scatter

_MOST_RULES = {Change.BROKEN: 2, Change.WRONG: 2, Change.WORSE: 3, Change.BETTER: 1}
_MOST_POINTS = 200  # of a plot, on either side of the rule
_MOST_WORTH = 2
_MIDDLING = 4096  # elements
_ALIKE = math.log(1.15)  # the screen cannot tell ratios apart that are nearer than this


@dataclass(frozen=True, eq=False)
class Seen:
    draw: Draw
    look: Look
    values: Values

    @property
    def size(self) -> float:
        """How far its time moved, either way."""
        return abs(math.log(self.look.ratio or 1))

    def shows(self, change: Change, threshold: float) -> bool:
        """Half the threshold is enough for a fresh draw to bear a rule out."""
        if change in (Change.BROKEN, Change.WRONG) or not self.look.ratio:
            return self.look.change is change
        return self.size > math.log1p(threshold) / 2 and (self.look.ratio > 1) == (change is Change.WORSE)


@dataclass
class Suspect:
    """A region that only the screen has seen so far."""

    metric: Metric
    change: Change
    rule: Rule | None
    members: list[Seen]  # the changed draws that it holds, and no earlier rule does
    fresh: list[Seen] = field(default_factory=list)  # drawn inside the rule after it was fitted

    @property
    def worst(self) -> Seen:
        """Of those that are about as bad, the quickest to confirm. A failure or a wrong output has no size."""
        if self.change in (Change.BROKEN, Change.WRONG):
            return min(self.members, key=lambda one: (_oddities(one), abs(one.look.case.elements - _MIDDLING)))
        largest = max(one.size for one in self.members)
        return min((one for one in self.members if one.size >= largest - _ALIKE), key=lambda one: one.look.base)

    @property
    def simplest(self) -> Seen:
        """It is taken from the more changed half, so that it is not lost at the threshold."""
        middle = statistics.median(one.size for one in self.members) if self.change is Change.WORSE else 0
        return min((one for one in self.members if one.size >= middle), key=_complexity)


def suspects_in(seen: Sequence[Seen], metric: Metric, threshold: float) -> list[Suspect]:
    suspects = []
    for change in Change:
        left = changed(seen, change)
        # A draw that fails, or is wrong, says nothing of speed.
        known = [one for one in seen if one.look.change in (change, Change.WORSE, Change.BETTER, None)]
        worth = [_worth(one, change, threshold) for one in known]
        rules = fitting.fit([one.values for one in known], worth, _MOST_RULES[change]) if left else []
        for rule in rules:
            members = [one for one in left if quantities.holds(rule, one.values)]
            left = [one for one in left if one not in members]
            suspects += [Suspect(metric, change, rule, members)] if members else []
        if rules and change is Change.WORSE:  # the edge of a region is no finding of its own
            left = [one for one in left if one.size > 3 * math.log1p(threshold)]
        if left and change is not Change.BETTER:
            suspects.append(Suspect(metric, change, None, left))
    return suspects


def changed(seen: Sequence[Seen], change: Change) -> list[Seen]:
    """A random operator may repeat itself by chance, so a case that is mostly random has no wrong draws."""
    found = [one for one in seen if one.look.change is change]
    if change is not Change.WRONG:
        return found
    wrong, random = (
        Counter(one.draw.seed for one in found),
        Counter(one.draw.seed for one in seen if one.look.is_random),
    )
    return [one for one in found if wrong[one.draw.seed] > random[one.draw.seed]]


def region_of(suspect: Suspect, others: Sequence[Suspect], seen: Sequence[Seen], threshold: float) -> Region:
    """`others` are all the suspects of its pass. Its labels and its ratio are still to be confirmed."""
    borne_out = sum(one.shows(suspect.change, threshold) for one in suspect.fresh)
    if len(suspect.fresh) >= fitting.LEAST_DRAWS and borne_out < len(suspect.fresh) / 2:  # its rule was luck
        suspect = replace(suspect, rule=None, fresh=[])
    rule, known = suspect.rule, fitting.quantities_in([one.values for one in seen if one not in suspect.fresh])
    known += [one for each in seen for one in each.values if one not in known]
    rules = [one.rule for one in others if one.change is suspect.change and one.rule is not None]
    outside = [one for one in seen if not any(quantities.holds(each, one.values) for each in rules)]
    held = [one for one in suspect.fresh if one.shows(suspect.change, threshold)]
    return Region(
        operator=operator_of(suspect.worst.look.case.label),
        metric=suspect.metric,
        verdict=suspect.change,
        where=_where(suspect, known, len(seen)),
        rule=rule,
        case=suspect.worst.look.case.label,
        simplest=suspect.simplest.look.case.label,
        draws=len(suspect.members),
        checked=len(suspect.fresh),
        held=len(held),
        typical=_deciles(held),
        elsewhere=_deciles(outside) if rule else None,
        scatters=_scatters(suspect, known, seen) if suspect.change in (Change.WORSE, Change.BETTER) else (),
    )


def _where(suspect: Suspect, known: Sequence[Quantity], draws: int) -> str:
    if suspect.rule is None:
        return f"in {len(suspect.members)} of {draws} draws, which no rule describes"
    return f"where {quantities.in_words(suspect.rule, known)}" if suspect.rule else "throughout"


def _worth(one: Seen, change: Change, threshold: float) -> float:
    if one.look.change is not change:
        return 0 if one.shows(change, threshold) else -1
    return min(one.size / math.log1p(threshold), _MOST_WORTH) if change in (Change.WORSE, Change.BETTER) else 1


def _oddities(one: Seen) -> int:
    case = one.look.case
    return bool(case.dtype) + any(
        each.domain != ANY or each.layout is not Layout.PLAIN for each in case.inputs.values()
    )


def _complexity(one: Seen) -> tuple[int, int]:
    case = one.look.case
    sides = [side for tensor in case.inputs.values() for side in tensor.shape]
    flags = sum(value is True or isinstance(value, tuple) for value in case.attrs.values())
    return 3 * _oddities(one) + len(sides) + flags, case.elements


def _deciles(seen: Sequence[Seen]) -> tuple[float, float] | None:
    ratios = sorted(one.look.ratio for one in seen if one.look.ratio)
    return (ratios[len(ratios) // 10], ratios[-1 - len(ratios) // 10]) if ratios else None


def _scatters(suspect: Suspect, known: Sequence[Quantity], seen: Sequence[Seen]) -> tuple[Scatter, ...]:
    named = {bound.quantity for bound in suspect.rule or ()}
    deciding = [one for one in known if one.noun and one.name in named][:2] or [ELEMENTS]

    def points(quantity: Quantity, is_inside: bool) -> tuple[tuple[float, float], ...]:
        found = [
            (one.values[quantity], float(f"{one.look.ratio:.3g}"))
            for one in seen
            if one.look.ratio and quantity in one.values and _is_inside(one, suspect) == is_inside
        ]
        return tuple(found[:: math.ceil(len(found) / _MOST_POINTS) or 1])

    return tuple(Scatter(one.noun, points(one, True), points(one, False)) for one in deciding)


def _is_inside(one: Seen, suspect: Suspect) -> bool:
    return one in suspect.members if suspect.rule is None else quantities.holds(suspect.rule, one.values)
