"""Lays out a plot of ratios against one quantity, for a page that must open with no script."""

import math
from collections.abc import Callable, Sequence

from opperf_lib.report.document import Plot
from opperf_lib.sweeping.sweep import Scatter

_MARGIN = 0.04  # of an axis, at either end
_MOST_TICKS = 6


def of_ratios(scatter: Scatter) -> Plot:
    points = [*scatter.outside, *scatter.inside]
    across, across_ticks = _axis([x for x, _ in points])
    up, up_ticks = _axis([0.5, 2, *(ratio for _, ratio in points)])

    def placed(chosen: Sequence[tuple[float, float]]) -> list[tuple[float, float]]:
        return [(across(x), up(ratio)) for x, ratio in chosen]

    return Plot(
        scatter.quantity,
        placed(scatter.inside),
        placed(scatter.outside),
        [(across(tick), _short(tick)) for tick in across_ticks],
        [(up(tick), f"{tick:g}×" if tick >= 1 else f"1/{1 / tick:g}") for tick in up_ticks],
        up(1),
    )


def _axis(values: Sequence[float]) -> tuple[Callable[[float], float], list[float]]:
    """A value's place, from 0 to 1, and the values to mark. The scale is logarithmic where it can be."""
    least, most = min(values), max(values)
    scale: Callable[[float], float] = math.log2 if least > 0 else float
    low, span = scale(least), scale(most) - scale(least) or 1
    ticks = [least, most]
    if least > 0 and span >= 2:
        step = math.ceil(span / _MOST_TICKS)
        ticks = [2.0**power for power in range(math.ceil(low / step) * step, math.floor(scale(most)) + 1, step)]
    return lambda value: _MARGIN + (scale(value) - low) / span * (1 - 2 * _MARGIN), ticks


def _short(value: float) -> str:
    return f"{value / 1024:g}K" if value >= 4096 and value % 1024 == 0 else f"{value:g}"
