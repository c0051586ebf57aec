"""Draws a call with no declaration, by varying together the sides that are equal in one of its cases.

Which sides must agree is a guess. The base refuses most wrong ones, and the screen trusts no output that the
base does not repeat.
"""

import math
from collections.abc import Mapping
from dataclasses import replace

from opperf_lib import catalog
from opperf_lib.catalog.case import Case, Shape, Structure, Tensor
from opperf_lib.sweeping.drawing.dice import Dice

Tie = tuple[int, int]  # a side's value, and its axis from the end, or 0 where that does not matter

_LEAST_IN_ATTRIBUTES = 8  # a smaller number that equals a side most likely does so by chance
_SMALL_SIDE = 32
_FIXED_BY_MEANING = range(2, 7)  # in the catalogue such a side counts a window's width, colours or coordinates
_SQUARE = (Structure.POSITIVE_DEFINITE, Structure.TRIANGULAR)
_MOST_GROWTH = 4  # of the product of all sides, since a result or the work may grow as that does


def draw(seed: Case, dice: Dice, most_elements: int) -> Case | None:
    """None where the call would be too large."""
    is_square = any(one.domain.structure in _SQUARE for one in seed.inputs.values())
    by_axis = not is_square and dice.one_in("tied by axis", 2)
    shapes = [one.shape for one in seed.inputs.values() if _may_vary(one, seed)] or _shapes_in_attributes(seed)
    ties = list(dict.fromkeys(tie for shape in shapes for tie in _ties(shape, by_axis)))
    if catalog.is_built_in(seed):
        ties = [tie for tie in ties if tie[0] not in _FIXED_BY_MEANING]
    if not ties:
        return seed
    surely, one_in = dice.pick("tie", ties), dice.pick("share of ties", (1, 3, 100))
    sides = {
        tie: _side(tie, seed, dice) if tie == surely or dice.one_in(f"vary {tie}", one_in) else tie[0] for tie in ties
    }
    growth = math.prod(max(side, 8) / max(tie[0], 8) for tie, side in sides.items())
    inputs = {
        name: _within(replace(one, shape=_varied(one.shape, sides)) if _may_vary(one, seed) else one, sides)
        for name, one in seed.inputs.items()
    }
    case = replace(seed, inputs=inputs, attrs={name: _attribute(value, sides) for name, value in seed.attrs.items()})
    return case if case.elements <= most_elements and growth <= _MOST_GROWTH else None


def _may_vary(tensor: Tensor, seed: Case) -> bool:
    """A lone number among arrays is a parameter, such as a scale."""
    return tensor.values is None and (tensor.size > 1 or seed.elements == 1)


def _shapes_in_attributes(seed: Case) -> list[Shape]:
    """Where the operator takes no array, its large numbers are the sides of its result."""
    lists = (value if isinstance(value, tuple) else (value,) for value in seed.attrs.values())
    return [sides for sides in lists if all(type(side) is int and side >= _SMALL_SIDE for side in sides)]


def _ties(shape: Shape, by_axis: bool) -> list[Tie]:
    return [(side, axis if by_axis else 0) for axis, side in enumerate(shape, -len(shape))]


def _side(tie: Tie, seed: Case, dice: Dice) -> int:
    """Fixed values may be indices, so a side that they reach far into stays above them."""
    fixed = (value for one in seed.inputs.values() for value in one.values or ())
    least = max((int(value) + 1 for value in fixed if tie[0] / 2 <= value < tie[0]), default=1)
    return max(least, dice.side(str(tie), max(2 * tie[0], _SMALL_SIDE)))


def _varied(shape: Shape, sides: Mapping[Tie, int]) -> Shape:
    return tuple(sides.get((side, axis), sides.get((side, 0), side)) for axis, side in enumerate(shape, -len(shape)))


def _within(tensor: Tensor, sides: Mapping[Tie, int]) -> Tensor:
    """Indices and lengths that reached the end of a side still end with it."""
    domain = tensor.domain
    ends = [side - (was - domain.high) for (was, _), side in sides.items() if was - domain.high in (0, 1)]
    if not (domain.whole and domain.high > 1 and ends):
        return tensor
    return replace(tensor, domain=replace(domain, low=min(domain.low, *ends), high=min(ends)))


def _attribute(value: object, sides: Mapping[Tie, int]) -> object:
    if isinstance(value, tuple) and value and all(type(one) is int for one in value):
        pairs = zip(value, _varied(value, sides), strict=True)
        return tuple(side if was >= _LEAST_IN_ATTRIBUTES else was for was, side in pairs)
    if type(value) is int and value >= _LEAST_IN_ATTRIBUTES:
        return next((side for (was, _), side in sides.items() if was == value), value)
    return value
