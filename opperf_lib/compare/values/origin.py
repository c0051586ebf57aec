"""Where in a graph a changed output begins: the first layer that differs, or the weights whose gradients do."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from opperf_lib.protocol import answers, elements
from opperf_lib.records import Reason
from opperf_lib.runner.reading import PassReader
from opperf_lib.wording import some


def traced(change: str | None, base: PassReader, head: PassReader) -> str | None:
    """The words of a change, with its place. A head that has failed for not being finite is told its place too."""
    if head.failure and head.failure.code is Reason.NOT_FINITE and not base.failure:
        head.failure = replace(head.failure, reason=_with_place(head.failure.reason, base, head))
    return change and _with_place(change, base, head)


def _with_place(change: str, base: PassReader, head: PassReader) -> str:
    """A graph that cannot be taken apart keeps its verdict all the same."""
    before, after = (side.ask_aside(answers.ListParts(base.backward)) for side in (base, head))
    if not (before and after):
        return change
    if base.backward:
        weights = _weights_that_differ(base, head, before, after)
        if not weights:
            return change
        return f"{change}; the weights, from the output back: {some(weights)}"
    for old, new in _unequal(before, after):
        fetched = _fetch(base, head, [old], [new])
        if not fetched:
            return change
        if _differs(*fetched[0]):
            return f"{change}; the first layer that differs is {before[old].name} ({before[old].operator})"
    return f"{change}; no layer that both sides have differs when each keeps its output"


def _weights_that_differ(
    base: PassReader, head: PassReader, before: Sequence[answers.Part], after: Sequence[answers.Part]
) -> list[str]:
    """A gradient that is mere rounding error is judged beside the typical one, as it was when the change was found."""
    matched = list(_matched(before, after))
    sizes = _fetch(base, head, [old for old, _ in matched], [new for _, new in matched])
    typical = float(np.mean([old.array.astype(float) for old, _ in sizes])) if sizes else 0
    return [before[at].name for (at, _), both in zip(matched, sizes, strict=False) if _differs(*both, typical)]


def _matched(before: Sequence[answers.Part], after: Sequence[answers.Part]) -> Iterator[tuple[int, int]]:
    """The two positions of each part that both sides have. Names may repeat, so their turns count too."""
    old, new = _places(before), _places(after)
    return ((position, new[key]) for key, position in old.items() if key in new)


def _unequal(before: Sequence[answers.Part], after: Sequence[answers.Part]) -> Iterator[tuple[int, int]]:
    return ((old, new) for old, new in _matched(before, after) if before[old].checksum != after[new].checksum)


def _places(parts: Sequence[answers.Part]) -> dict[tuple[str, int], int]:
    turns: Counter[str] = Counter()
    places = {}
    for position, part in enumerate(parts):
        name = part.name.replace("onednn", "mkldnn")  # 2.0 renamed the backend, and so its fused nodes
        places[name, turns[name]] = position
        turns[name] += 1
    return places


def _fetch(
    base: PassReader, head: PassReader, old: Sequence[int], new: Sequence[int]
) -> list[tuple[answers.Values, answers.Values]]:
    before, after = base.ask_aside(answers.FetchParts(tuple(old))), head.ask_aside(answers.FetchParts(tuple(new)))
    return list(zip(before, after, strict=True)) if before and after else []


def _differs(before: answers.Values, after: answers.Values, typical: float | None = None) -> bool:
    if (before.shape, before.dtype) != (after.shape, after.dtype):
        return True
    old, new = before.array.ravel(), after.array.ravel()
    if typical is None:
        finite = old[np.isfinite(old)].astype(float)
        typical = float(np.abs(finite).mean()) if finite.size else 0.0
    return elements.beyond_rounding(old, new, old.dtype.name, typical)[0] > 0
