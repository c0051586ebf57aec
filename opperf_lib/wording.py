"""Counts, amounts, ratios and lists of names, as a sentence holds them."""

from collections.abc import Iterable

_SCALES = {
    "seconds": ((1, "s"), (1e-3, "ms"), (1e-6, "µs")),
    "bytes": ((1e9, "GB"), (1e6, "MB"), (1e3, "kB"), (1, "B")),
}


def counted(number: int, noun: str) -> str:
    plural = f"{noun}es" if noun.endswith("ss") else f"{noun}s"
    return f"{number:,} {noun if number == 1 else plural}"


def some(names: Iterable[str], most: int = 4) -> str:
    listed = list(dict.fromkeys(names))
    return ", ".join(listed[:most]) + (f" and {len(listed) - most} more" if len(listed) > most else "")


def gist(message: str) -> str:
    """A message that quotes a tool says what failed in its first line, and why in its last."""
    first, *rest = message.strip().splitlines() or [""]
    return " ".join(line.strip()[:300] for line in (first, *rest[-1:]))


def amount(value: float, unit: str) -> str:
    """An amount has three digits. A unit other than seconds and bytes has no prefixes."""
    scales, rounded = _SCALES.get(unit, ((1, unit),)), float(f"{value:.3g}")
    scale, symbol = next((one for one in scales if abs(rounded) >= one[0]), scales[-1])
    return f"{rounded / scale:g} {symbol}".strip()


def duration(seconds: float) -> str:
    """A wait, roughly."""
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def ratio(value: float) -> str:
    if value >= 100:
        return f"{value:,.0f}×"
    return f"{value:.2g}×" if value < 0.1 else f"{value:.2f}×"
