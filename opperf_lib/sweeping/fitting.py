"""Finds short rules that hold the changed draws and few others. No process, no clock."""

import math
import os
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opperf_lib.sweeping.quantities import Quantity, Values
from opperf_lib.sweeping.sweep import Bound, Rule

LEAST_DRAWS = 4  # in a rule
_TREES, _DEPTH = 10, 4
_COST_OF_A_MISS = 6.0  # an unchanged draw inside a rule, against 1 for a changed one
_COST_OF_A_BOUND = 1.5

Table = NDArray[np.float64]
_Step = tuple[int, bool, float]  # a column, whether it is above the cut, and the cut


def quantities_in(draws: Sequence[Values]) -> list[Quantity]:
    """A number counts only if every draw has it, or a rule would speak of a side that is not there."""
    every = dict.fromkeys(quantity for values in draws for quantity in values)
    return [one for one in every if not one.noun or all(one in values for values in draws)]


def fit(draws: Sequence[Values], worth: Sequence[float], most_rules: int) -> list[Rule]:
    """`worth` is above 0 for a changed draw, below 0 for an unchanged one, and 0 for one in between.

    Every path in a few decision trees is a candidate. The best is taken, and the rest are fitted to what it leaves.
    """
    quantities = quantities_in(draws)
    table = np.array([[values.get(one, 0) for one in quantities] for values in draws], dtype=float)
    gains = np.array([value if value > 0 else value * _COST_OF_A_MISS for value in worth], dtype=float)
    rules: list[Rule] = []
    while len(rules) < most_rules and (gains > 0).sum() >= LEAST_DRAWS:
        steps = _pruned(max(_paths(table, gains), key=lambda path: _score(path, table, gains)), table, gains)
        inside = _inside(steps, table)
        if (gains[inside] > 0).sum() < LEAST_DRAWS or _score(steps, table, gains) <= 0:
            break
        rules.append(_rule([_plainest(step, steps, table) for step in steps], quantities, table[inside]))
        gains = np.where(inside, np.minimum(gains, 0), gains)
    return rules


def _paths(table: Table, gains: Table) -> Iterator[list[_Step]]:
    yield []
    if (gains < 0).any():
        new_tree = _tree_class()
        for number in range(_TREES):
            share = 0.5 if number else None  # of the quantities, at each cut: greed alone misses some rules
            tree = new_tree(criterion="entropy", max_depth=_DEPTH, max_features=share, random_state=number)
            yield from _below(tree.fit(table, gains > 0, sample_weight=np.sqrt(np.abs(gains))).tree_, 0, [])


def _tree_class() -> Any:
    """scikit-learn is slow to import, and sets OpenMP's variables, which later measuring processes would inherit."""
    before = set(os.environ)
    from sklearn.tree import DecisionTreeClassifier

    for name in set(os.environ) - before:
        del os.environ[name]
    return DecisionTreeClassifier


def _below(tree: Any, node: int, path: list[_Step]) -> Iterator[list[_Step]]:
    for child, is_above in ((tree.children_left[node], False), (tree.children_right[node], True)):
        if child >= 0:
            longer = [*path, (int(tree.feature[node]), is_above, float(tree.threshold[node]))]
            yield longer
            yield from _below(tree, child, longer)


def _inside(steps: Sequence[_Step], table: Table) -> NDArray[np.bool_]:
    inside = np.ones(len(table), dtype=bool)
    for column, is_above, cut in steps:
        inside &= (table[:, column] > cut) == is_above
    return inside


def _score(steps: Sequence[_Step], table: Table, gains: Table) -> float:
    return float(gains[_inside(steps, table)].sum()) - _COST_OF_A_BOUND * len(steps)


def _pruned(steps: list[_Step], table: Table, gains: Table) -> list[_Step]:
    shorter = [steps[:at] + steps[at + 1 :] for at in range(len(steps))]
    best = max([*shorter, steps], key=lambda path: _score(path, table, gains))
    return steps if best is steps else _pruned(best, table, gains)


def _plainest(step: _Step, steps: Sequence[_Step], table: Table) -> _Step:
    """The first quantity that would choose the very same draws. A tree takes any of those at random."""
    inside, others = _inside(steps, table), _inside([one for one in steps if one is not step], table)
    for column in range(step[0]):
        kept, left_out = table[inside, column], table[others & ~inside, column]
        if left_out.size and kept.min() > left_out.max():
            return column, True, (kept.min() + left_out.max()) / 2
        if left_out.size and kept.max() < left_out.min():
            return column, False, (kept.max() + left_out.min()) / 2
    return step


def _rule(steps: Sequence[_Step], quantities: Sequence[Quantity], inside: Table) -> Rule:
    """Each bound lies at the furthest draw that the rule holds, so that it claims nothing unseen."""
    bounds = []
    for column in sorted({column for column, _, _ in steps}):
        directions = {is_above for at, is_above, _ in steps if at == column}
        least = _rounded(inside[:, column].min(), math.floor) if True in directions else None
        most = _rounded(inside[:, column].max(), math.ceil) if False in directions else None
        bounds.append(Bound(quantities[column].name, least, most))
    return tuple(bounds)


def _rounded(value: float, outwards: Any) -> float:
    """A large count has two digits, unless it is a power of two."""
    if value < 1000 or math.log2(value).is_integer():
        return float(value)
    unit = 10 ** (int(math.log10(value)) - 1)
    return float(outwards(value / unit) * unit)
