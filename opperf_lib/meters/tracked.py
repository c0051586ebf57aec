"""The number that a user's own benchmark returns."""

import copy
from typing import Self

from opperf_lib import wording
from opperf_lib.meters.meter import Meter, Sampling, Scale

_NO_UNIT = "units"


class Tracked(Meter):
    """The workload reads it. As in asv, higher is worse unless the benchmark says otherwise."""

    unit = _NO_UNIT
    family = "tracked"
    sampling = Sampling.ALONE
    repeats_exactly = False
    scale = Scale.AMOUNT
    is_usual = False
    is_read_by_the_case = True
    where_it_arises = "It is the number that the benchmark gives, and higher is worse."

    def of_one_case(self, unit: str | None, higher_is_better: bool) -> Self:
        own = copy.copy(self)
        own.unit = unit or _NO_UNIT
        if higher_is_better:
            own.higher_is_worse = False
            own.where_it_arises = "It is the number that the benchmark gives, and higher is better."
        return own

    def floor(self, memory_floor: int) -> float:
        return 0

    def amount(self, value: float) -> str:
        if self.unit in ("seconds", "bytes"):
            return wording.amount(value, self.unit)
        number = f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
        return number if self.unit == _NO_UNIT else f"{number} {self.unit}"

    def change(self, before: float, after: float) -> str:
        return f"gives {self.from_to(before, after)}"
