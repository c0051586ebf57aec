"""Lays out a differential flame graph.

A box is as wide as the larger side of all that it calls, so that code which has gone still shows.
Its colour is the change in its own cost, without what it calls.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from opperf_lib.compare.explanation import Stack
from opperf_lib.records import Metric


@dataclass(frozen=True)
class Box:
    name: str
    depth: int
    left: float  # this and the width are shares of the whole
    width: float
    heat: float  # from -1, the largest saving, to 1, the largest gain
    figures: str


@dataclass(frozen=True)
class Flame:
    boxes: Sequence[Box]
    depth: int


@dataclass
class _Node:
    base: float = 0.0
    head: float = 0.0
    own_gain: float = 0.0
    width: float = 0.0
    children: dict[str, "_Node"] = field(default_factory=dict)


def lay_out(stacks: Sequence[Stack], metric: Metric) -> Flame | None:
    root = _tree(stacks)
    if not root.width:
        return None
    hottest = max(abs(stack.gain) for stack in stacks) or 1.0

    def boxes(name: str, node: _Node, depth: int, left: float) -> Iterator[Box]:
        figures = f"{metric.meter.amount(node.base)} to " * bool(root.base) + metric.meter.amount(node.head)
        yield Box(name, depth, left / root.width, node.width / root.width, node.own_gain / hottest, figures)
        for child_name, child in sorted(node.children.items()):
            yield from boxes(child_name, child, depth + 1, left)
            left += child.width

    laid = list(boxes("one call", root, 0, 0.0))
    return Flame(laid, max(box.depth for box in laid) + 1)


def _tree(stacks: Sequence[Stack]) -> _Node:
    root = _Node()
    for stack in stacks:
        path = [root]
        for frame in stack.frames:
            path.append(path[-1].children.setdefault(frame, _Node()))
        for node in path:
            node.base += stack.base
            node.head += stack.head
            node.width += max(stack.base, stack.head)
        path[-1].own_gain += stack.gain
    return root
