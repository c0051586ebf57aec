"""Draws a call as its operator's family declares."""

import itertools
import math
import re
from collections.abc import Sequence
from dataclasses import replace

from opperf_lib.catalog import arguments
from opperf_lib.catalog.case import Case, Shape, Tensor, index_below
from opperf_lib.catalog.family import Attribute, Axes, Family
from opperf_lib.sweeping.drawing.dice import Dice

_MOST_WORK = 64  # the product of all of a call's sides, for each element that an input or a result may have
_SHARED, _BROADCAST, _KEPT = "...", "~", "="
_LONGEST_BY_RANK = {1: 2**19, 2: 2**13}
_LONGEST = 2**10


def fits(family: Family, seed: Case) -> bool:
    """A sparse input keeps its rank, and a case's attributes may hold for its own rank alone."""
    forms, tensors = _forms(family), list(seed.inputs.values())
    if not tensors or any(one.storage != "default" for one in tensors) or len(forms) not in (1, len(tensors)):
        return False
    has_a_run = _SHARED in forms[0] or _BROADCAST in forms[0]
    return has_a_run or len(forms[0]) == len(tensors[0].shape)


def draw(family: Family, seed: Case, dice: Dice, most_elements: int) -> Case | None:
    """None where the call would be too large."""
    forms = _forms(family)
    sides = _Sides(family, forms[0], dice)
    inputs = _any_number_of(seed, dice) if family.any_number else dict(seed.inputs)
    for position, (name, tensor) in enumerate(inputs.items()):
        form = forms[position % len(forms)]
        if form != [_KEPT] and tensor.values is None:
            inputs[name] = replace(tensor, shape=sides.shape(form, name))
        if family.indices_below and tensor.domain.whole:
            inputs[name] = replace(inputs[name], domain=index_below(sides.value(family.indices_below)))
    rank = len(next(iter(inputs.values())).shape)
    drawn = {name: _attribute(name, given, rank, sides, dice) for name, given in family.attrs.items()}
    if family.joins and dice.one_in("unequal", 2):
        inputs = _unequal(inputs, next(axis for axis in drawn.values() if isinstance(axis, int)), dice)
    result = sides.shape(family.shapes.partition("->")[2].split() or [_SHARED], "result")
    largest = max(math.prod(result), *(one.size for one in inputs.values()))
    if largest > most_elements or sides.work > _MOST_WORK * most_elements:
        return None
    attrs = {name: value for name, value in {**seed.attrs, **drawn}.items() if value is not None}
    return replace(seed, inputs=inputs, attrs=attrs)


class _Sides:
    """The values of one draw's letters and of its run."""

    def __init__(self, family: Family, first_form: Sequence[str], dice: Dice) -> None:
        self._family, self._dice = family, dice
        self._letters: dict[str, int] = {}
        lettered = sum(word not in (_SHARED, _BROADCAST) for word in first_form)
        ranks = (0,) if lettered == len(first_form) else (0, 1, 2) if lettered else (1, 2, 2, 3, 3, 4, 4)
        rank = dice.pick("rank", ranks)
        self._longest = _LONGEST_BY_RANK.get(rank + lettered, _LONGEST)
        self._run = tuple(dice.side(str(axis), self._longest) for axis in range(-rank, 0))

    @property
    def work(self) -> int:
        return math.prod(self._run) * math.prod(max(value, 1) for value in self._letters.values())

    def shape(self, form: Sequence[str], name: str) -> Shape:
        return tuple(side for word in form for side in self._sides_of(word, name))

    def value(self, expression: str) -> int:
        return sum(math.prod(map(self._factor, term.split("*"))) for term in expression.split("+"))

    def _sides_of(self, word: str, name: str) -> Shape:
        if word == _BROADCAST:
            axes = enumerate(self._run, -len(self._run))
            return tuple(1 if self._dice.one_in(f"{name} broadcast {axis}", 4) else side for axis, side in axes)
        return self._run if word == _SHARED else (self.value(word),)

    def _factor(self, word: str) -> int:
        if word.isdigit():
            return int(word)
        only = self._family.letters.get(word)
        self._letters[word] = self._dice.pick(word, only) if only else self._dice.side(word, self._longest)
        return self._letters[word]


def _forms(family: Family) -> list[list[str]]:
    return [form.split() for form in family.shapes.partition("->")[0].split(",")]


def _any_number_of(seed: Case, dice: Dice) -> dict[str, Tensor]:
    name, tensor = next(iter(seed.inputs.items()))
    tensors = [tensor] * dice.pick("inputs", (2, 2, 3, 4, 6))
    if arguments.argument_of(name) != name:
        return arguments.listed(arguments.argument_of(name), tensors)
    return {f"args{position}": one for position, one in enumerate(tensors)}


def _unequal(inputs: dict[str, Tensor], axis: int, dice: Dice) -> dict[str, Tensor]:
    (first, kept), *others = inputs.items()
    before, longest, after = kept.shape[:axis], 2 * kept.shape[axis], kept.shape[axis + 1 :]
    return {first: kept} | {
        name: replace(tensor, shape=(*before, dice.side(name, longest), *after)) for name, tensor in others
    }


def _attribute(name: str, given: Attribute, rank: int, sides: _Sides, dice: Dice) -> object:
    match given:
        case Axes.ONE:
            return rank - 1 - dice.pick(name, range(rank))  # from the end, so that a change of rank keeps the last
        case Axes.SOME:
            if dice.pick(f"one {name}", (True, True, False)):
                return rank - 1 - dice.pick(name, range(rank))
            return tuple(axis for axis in range(rank) if dice.one_in(f"{name} {axis - rank}", 2)) or None
        case Axes.ORDER:
            return dice.pick(name, list(itertools.permutations(range(rank))))
        case str():
            values = tuple(map(sides.value, re.findall(r"[^\s()]+", given)))
            return values if given.startswith("(") else values[0]
    return dice.pick(name, given)
