"""How far the answers of two sides agree that are not expected to be equal: two models, or two dtypes."""

import itertools
import math
import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from opperf_lib.catalog.case import Case, shape_text
from opperf_lib.errors import BadInput
from opperf_lib.protocol import answers, messages
from opperf_lib.runner.reading import PassReader

Outputs = list[NDArray[np.generic]]


@dataclass(frozen=True)
class Agreement:
    cosine: float | None = None  # over all samples of an output; of several outputs, the lowest
    largest_difference: float | None = None
    top1: float | None = None  # the share of rows of scores whose highest is in the same place
    rows: int = 0  # of scores
    reason: str | None = None  # why there are no figures
    least: float | None = None  # what the user has asked of `cosine` and `top1`

    @property
    def falls_short(self) -> bool:
        """Answers that cannot be compared do not agree."""
        if self.least is None:
            return False
        figures = [self.cosine or 0, 1 if self.top1 is None else self.top1]
        return round(min(figures), 9) < self.least


def is_given_for(case: Case, base_dtype: str, head_dtype: str) -> bool:
    """Whole numbers are drawn apart from real ones, so such sides answer different questions."""
    if base_dtype == head_dtype:
        return case.asks_for_agreement
    return "float" in base_dtype and "float" in head_dtype


def parse_least(given: str | float) -> float:
    match = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*(%?)\s*", str(given))
    least = float(match[1]) / (100 if match[2] else 1) if match else 0
    if not 0 < least <= 1:
        raise BadInput(f'no agreement "{given}": write a share above 0 and at most 1, such as 0.99 or 99%.')
    return least


class Tally:
    """Adds up batch after batch, so that no more than one is held."""

    def __init__(self) -> None:
        self._products: dict[int, NDArray[np.float64]] = {}  # for each output: a·b, a·a and b·b
        self._largest = 0.0
        self._rows = self._rows_alike = 0
        self._reason: str | None = None

    def add(self, base: Outputs, head: Outputs) -> None:
        self._reason = self._reason or _why_incomparable(base, head)
        if self._reason:
            return
        for position, sides in enumerate(zip(base, head, strict=True)):
            before, after = (side.astype(float).ravel() for side in sides)
            products = np.array([before @ after, before @ before, after @ after])
            self._products[position] = self._products.get(position, 0) + products
            self._largest = max(self._largest, float(np.abs(after - before).max(initial=0)))
        if classes := _classes(base[0]):
            best, also_best = (side[0].reshape(-1, classes).argmax(axis=1) for side in (base, head))
            self._rows += best.size
            self._rows_alike += int((best == also_best).sum())

    def agreement(self, *, with_top1: bool = True) -> Agreement:
        if self._reason:
            return Agreement(reason=self._reason)
        cosine = min(_cosine(*products) for products in self._products.values())
        if not (with_top1 and self._rows):
            return Agreement(cosine, self._largest)
        return Agreement(cosine, self._largest, self._rows_alike / self._rows, self._rows)


def measure(base: PassReader, head: PassReader, *, is_graph: bool) -> Agreement | None:
    """None where a side has failed, or gives no arrays."""
    inspected = base.ask(messages.InspectOutputs())
    if not (inspected and inspected.summaries):
        return None
    if not inspected.repeat:
        return Agreement(reason="the base's answers differ from call to call")
    tally = Tally()
    for number in itertools.count():
        before, after = (side.ask(answers.AnswerBatch(number)) for side in (base, head))
        if not (before and after):
            return None
        tally.add(*([values.array for values in batch.outputs] for batch in (before, after)))
        if before.is_last:
            break
    return tally.agreement(with_top1=is_graph)


def _why_incomparable(base: Outputs, head: Outputs) -> str | None:
    before, after = ([np.squeeze(output).shape for output in side] for side in (base, head))
    if before != after:
        shapes = [", ".join(shape_text(output.shape) for output in side) or "nothing" for side in (base, head)]
        return f"the base gives {shapes[0]} and the head {shapes[1]}"
    for name, side in (("base", base), ("head", head)):
        if not all(np.isfinite(output).all() for output in side):
            return f"the {name}'s answers hold NaN or infinity"
    return None


def _classes(output: NDArray[np.generic]) -> int:
    """The length of a row of scores, or 0. They are a matrix, perhaps with sides of 1 after it, as pooling leaves."""
    is_scores = output.dtype.kind == "f" and output.ndim >= 2 and output.shape[1] > 1
    return output.shape[1] if is_scores and math.prod(output.shape[2:]) == 1 else 0


def _cosine(product: float, before: float, after: float) -> float:
    if not (before and after):  # all zeros agree only with all zeros
        return float(before == after)
    return min(float(product / math.sqrt(before) / math.sqrt(after)), 1.0)
