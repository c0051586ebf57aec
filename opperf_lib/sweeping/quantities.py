"""What a rule may speak of: the numbers and the facts that describe a call, each with its words."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from opperf_lib.catalog.case import Case, Layout, Shape
from opperf_lib.catalog.families import families_of
from opperf_lib.catalog.family import Axes, Family
from opperf_lib.sweeping.drawing.drawer import RANGES
from opperf_lib.sweeping.sweep import Bound, Rule

_ORDINALS = ("first", "second", "third", "fourth", "fifth")


@dataclass(frozen=True)
class Quantity:
    name: str
    words: str  # of a number, with {} for its bounds; of a fact, with {} where "not " goes
    noun: str = ""  # of a number, for the axis of a plot


Values = dict[Quantity, float]
Found = Iterator[tuple[Quantity, float]]

ELEMENTS = Quantity("elements", "the largest array has {} elements", "elements of the largest array")


def of(case: Case) -> Values:
    """The plainer of two quantities comes first, and wins where both would do."""
    families = families_of(case.operator)
    shapes = [tensor.shape for tensor in case.inputs.values()]
    broadcasts = any("~" in family.shapes for family in families) and bool(shapes)
    shape = _broadcast(shapes) if broadcasts else next(iter(shapes), ())
    found = [
        (Quantity(f"grid {name}", f"{name} is {{}}", name), value) for name, value in case.grid if _is_number(value)
    ]
    found += _of_axes(case, families, shape)
    found += _of_broadcasting(shapes, shape) if broadcasts else ()
    found += [(ELEMENTS, max(case.elements, math.prod(shape))), *_of_shape(shape), *_of_contents(case)]
    found += () if broadcasts else _of_other_inputs(case)
    return dict(found + list(_of_attributes(case, families)))


def holds(rule: Rule, values: Mapping[Quantity, float]) -> bool:
    """A fact that a call does not mention is false of it."""
    by_name = {quantity.name: value for quantity, value in values.items()}
    return all(bound.holds(by_name.get(bound.quantity, 0)) for bound in rule)


def in_words(rule: Rule, quantities: Sequence[Quantity]) -> str:
    order = {quantity.name: (position, quantity) for position, quantity in enumerate(quantities)}
    parts = [_said(order[one.quantity][1], one) for one in sorted(rule, key=lambda one: order[one.quantity][0])]
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def _said(quantity: Quantity, bound: Bound) -> str:
    if not quantity.noun:
        return quantity.words.replace("{}", "" if bound.least else "not ")
    least, most = (None if end is None else f"{end:,.10g}" for end in (bound.least, bound.most))
    span = f"at most {most}" if least is None else f"at least {least}" if most is None else f"{least} to {most}"
    if least == most or (least, most) == (None, "1"):
        span = str(most)
    words = quantity.words.replace("{}", span)
    return words.replace(" 1 elements", " 1 element").replace("are 1 axes", "is 1 axis")


def _of_axes(case: Case, families: Sequence[Family], shape: Shape) -> Found:
    declared = {
        (name, kind, one.verb) for one in families for name, kind in one.attrs.items() if isinstance(kind, Axes)
    }
    if len(declared) != 1 or not shape:
        return
    [(name, kind, verb)] = declared
    given, rank = case.attrs.get(name), len(shape)
    listed = given if isinstance(given, tuple) else (given,)
    axes = [axis % rank for axis in listed if isinstance(axis, int)]
    if kind is Axes.ORDER:
        axes = axes or list(reversed(range(rank)))
        yield Quantity("last_axis_stays", "the last axis is {}left in place"), axes[-1] == rank - 1
        yield Quantity("first_axis_stays", "the first axis is {}left in place"), axes[0] == 0
        yield (
            Quantity("new_last_side", "the result's last axis has {} elements", "the result's last side"),
            shape[axes[-1]],
        )
        return
    if not axes and kind is Axes.ONE and verb != "reduced":  # the operator's default, which only it knows
        return
    axes = axes or list(range(rank))
    subject, has = (f"the {verb} axis", "has") if kind is Axes.ONE else (f"the {verb} axes", "have")
    yield Quantity("along_last_axis", f"the last axis is {{}}{verb}"), rank - 1 in axes
    yield Quantity("along_first_axis", f"the first axis is {{}}{verb}"), 0 in axes
    yield (
        Quantity("along", f"{subject} {has} {{}} elements", f"elements along {subject}"),
        math.prod(shape[at] for at in axes),
    )
    for word, sides in (("after", shape[max(axes) + 1 :]), ("before", shape[: min(axes)])):
        noun = f"product of the sides {word} {subject}"
        yield Quantity(word, f"the {noun} is {{}}", noun), math.prod(sides)
    if kind is Axes.SOME:
        yield Quantity("axes", f"the number of {verb} axes is {{}}", f"{verb} axes"), len(axes)


def _broadcast(shapes: Sequence[Shape]) -> Shape:
    return tuple(map(max, itertools.zip_longest(*(reversed(shape) for shape in shapes), fillvalue=1)))[::-1]


def _of_broadcasting(shapes: Sequence[Shape], result: Shape) -> Found:
    padded = [(1,) * (len(result) - len(shape)) + shape for shape in shapes]
    real_axes = [axis for axis, side in enumerate(result) if side > 1]
    patterns = [tuple(shape[axis] == 1 for shape in padded) for axis in real_axes] or [(False,) * len(shapes)]
    stretched = [any(of_input) for of_input in zip(*patterns, strict=True)]
    yield Quantity("broadcast", "the inputs are {}broadcast"), any(stretched)
    for ordinal, is_stretched in zip(_ORDINALS, stretched, strict=False):
        yield Quantity(f"{ordinal}_broadcast", f"the {ordinal} input is {{}}broadcast"), is_stretched
    yield Quantity("last_axis_broadcast", "the last axis longer than 1 is {}broadcast"), any(patterns[-1])
    yield Quantity("first_axis_broadcast", "the first axis longer than 1 is {}broadcast"), any(patterns[0])
    yield Quantity("arrays", "the number of arrays is {}", "arrays"), len(shapes)
    smallest = min(map(math.prod, shapes))
    yield Quantity("smallest", "the smallest input has {} elements", "elements of the smallest input"), smallest


def _of_shape(shape: Shape) -> Found:
    yield Quantity("rank", "there are {} axes", "axes"), len(shape)
    if shape:
        yield Quantity("last_side", "the last axis has {} elements", "the last side"), shape[-1]
        yield Quantity("first_side", "the first axis has {} elements", "the first side"), shape[0]
        yield Quantity("shortest_side", "the shortest axis has {} elements", "the shortest side"), min(shape)
        yield from _multiples("last", shape[-1])
    if len(shape) > 1:
        yield Quantity("second_side", "the second axis has {} elements", "the second side"), shape[1]
        yield from _multiples("second", shape[1])


def _multiples(which: str, side: int) -> Found:
    yield Quantity(f"{which}_side_even", f"the {which} side is {{}}even"), side % 2 == 0
    for width in (8, 16):
        yield Quantity(f"{which}_side_by_{width}", f"the {which} side is {{}}a multiple of {width}"), side % width == 0


def _of_contents(case: Case) -> Found:
    tensors = case.inputs.values()
    yield Quantity("usual_dtype", "the dtype is {}the usual one"), case.dtype is None
    if case.dtype:
        yield Quantity(case.dtype, f"the dtype is {{}}{case.dtype}"), True
        yield Quantity("integers", "the dtype is {}an integer"), "int" in case.dtype
    for word, domain in RANGES.items():
        yield Quantity(f"{word}_values", f"the values are {{}}{word}"), any(one.domain == domain for one in tensors)
    blocked = any(one.layout is Layout.CONVOLUTION for one in tensors)
    yield Quantity("after_convolution", "the input is {}a Convolution's output"), blocked
    yield Quantity("sparse", "the inputs are {}sparse"), any(one.storage != "default" for one in tensors)
    yield Quantity("train", "the call is {}in training mode"), case.train


def _of_other_inputs(case: Case) -> Found:
    yield Quantity("arrays", "the number of arrays is {}", "arrays"), len(case.inputs)
    for tensor in list(case.inputs.values())[1:2]:
        for which, side in zip(("first", "last"), (*tensor.shape[:1], *tensor.shape[-1:]), strict=False):
            noun = f"the second input's {which} side"
            yield Quantity(f"second_input_{which}_side", f"{noun} is {{}}", noun), side


def _of_attributes(case: Case, families: Sequence[Family]) -> Found:
    axes = {name for family in families for name, kind in family.attrs.items() if isinstance(kind, Axes)}
    for name, value in case.attrs.items():
        if isinstance(value, bool):
            yield Quantity(f"attribute {name}", f"{name} is {{}}set"), value
            continue
        if name not in axes and _is_number(value):
            yield Quantity(f"attribute {name}", f"{name} is {{}}", name), value
        if not (name in axes and len(axes) == 1):
            yield Quantity(f"attribute {name}={value}", f"{name} is {{}}{value}"), True


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)
