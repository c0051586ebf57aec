"""The number that a user's own benchmark returns."""

from opperf_lib.meters.meter import Meter, Sampling


class Tracked(Meter):
    """The workload reads it. As in asv, higher is worse.

    It may be a count or a noisy time, zero or negative, so a verdict rests on the range of the readings.
    """

    unit = "units"
    family = "tracked"
    sampling = Sampling.ALONE
    is_usual = False
    is_read_by_the_case = True
    where_it_arises = "It is the number that the benchmark returns, and higher is worse."

    def floor(self, memory_floor: int) -> float:
        return 0

    def amount(self, value: float) -> str:
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"

    def change(self, before: float, after: float) -> str:
        return f"gives {self.from_to(before, after)}"
