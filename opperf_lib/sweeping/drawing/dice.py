"""Random choices by name, so that a draw can be made again with only a few of them changed."""

import math
from collections.abc import Mapping, Sequence
from random import Random
from typing import TypeVar

Value = TypeVar("Value")

_SIDE = "side "


class Dice:
    def __init__(self, random: Random, kept: Mapping[str, int] | None = None) -> None:
        self._random, self._kept = random, kept or {}
        self.rolled: dict[str, int] = {}

    def pick(self, name: str, options: Sequence[Value]) -> Value:
        if name not in self.rolled:
            kept = self._kept.get(name, len(options))
            self.rolled[name] = kept if kept < len(options) else self._random.randrange(len(options))
        return options[self.rolled[name]]

    def one_in(self, name: str, count: int) -> bool:
        return self.pick(name, range(count)) == 0

    def side(self, name: str, most: int) -> int:
        key = _SIDE + name
        if key not in self.rolled:
            self.rolled[key] = min(self._kept.get(key) or _any_side(self._random, most), most)
        return self.rolled[key]


def nearby(rolled: Mapping[str, int], random: Random) -> dict[str, int]:
    """The choices to keep for a draw near this one: a side moves a little, or a choice is made anew."""
    kept = dict(rolled)
    sides = [name for name in rolled if name.startswith(_SIDE)]
    for name in random.sample(sides, min(len(sides), random.randint(1, 2))):
        kept[name] = max(1, round(kept[name] * random.choice((0.25, 0.5, 0.75, 1.5, 2, 4))))
    for name in random.sample(list(rolled), min(len(rolled), random.randint(0, 3))):
        del kept[name]
    return kept


def _any_side(random: Random, most: int) -> int:
    """Kernels are chosen, and go wrong, at 1, at tiny sides, and at or beside a multiple of a vector's width."""
    evenly = random.uniform(3, max(math.log2(most), 3))
    power: int = 2 ** round(evenly)
    sides = (1, random.randint(2, 8), power, power + random.choice((-1, 1)), round(2**evenly))
    return random.choices(sides, (10, 22, 28, 15, 25))[0]
