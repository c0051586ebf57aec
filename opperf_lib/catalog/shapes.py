"""Shapes as users type them, and the sequence of shapes that a range for a side stands for."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import replace

from opperf_lib.catalog.case import Tensor
from opperf_lib.errors import BadInput

MOST_SHAPES = 32  # in one sequence

Span = tuple[int, int]  # the least and the most that a side is

_SIDE = re.compile(r"(\d{1,19})(?:\.\.(\d{1,19}))?")


def parse(text: str) -> Tensor:
    """Reads `1,3,224`, `1x3x224`, `(1, 3, 224)` or `[1 3 224]`. A side may be a range, as in `160..320`."""
    bare = re.sub(r" ?\.\. ?", "..", " ".join(text.split())).strip("()[] ").removesuffix(",")
    sides = [_SIDE.fullmatch(word) for word in re.split(r" ?[,xX×] ?| ", bare)]
    spans = [(int(side[1]), int(side[2] or side[1])) for side in sides if side]
    if len(spans) < len(sides) or any(least == 0 for least, _ in spans):
        raise BadInput(f'no shape in "{text[:100]}": write whole numbers above 0, as in 1,3,224 or 1x3x160..320.')
    if any(least > most for least, most in spans):
        raise BadInput(f'no shape in "{text[:100]}": a range starts at its lower end, as in 160..320.')
    smallest, largest = zip(*spans, strict=True)
    return Tensor(largest, smallest=None if smallest == largest else smallest)


def sequence(inputs: Mapping[str, Tensor], most_shapes: int = MOST_SHAPES) -> list[dict[str, Tensor]]:
    """The inputs of each call in turn, with fixed shapes; one call if no side is a range.

    Each range is covered evenly, in a shuffled order that is the same everywhere and for good.
    Figures with the same range move together, so that inputs which must agree in a side do.
    """
    spans = {span for tensor in inputs.values() for span in tensor.spans}
    length = min(most_shapes, max((most - least + 1 for least, most in spans), default=1))
    sides = {span: _shuffled_sides(span, length) for span in spans}
    return [
        {
            name: replace(tensor, shape=tuple(sides[span][call] for span in tensor.spans), smallest=None)
            for name, tensor in inputs.items()
        }
        for call in range(length)
    ]


def _shuffled_sides(span: Span, length: int) -> list[int]:
    least, most = span
    places = sorted(range(length), key=lambda place: hashlib.sha256(f"{least} {most} {place}".encode()).digest())
    return [most - (most - least) * place // max(length - 1, 1) for place in places]
