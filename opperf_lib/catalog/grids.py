"""A case file's `sweep` table: lists and ranges, of which every combination makes a case."""

import itertools
import math
import re
from collections.abc import Iterator, Mapping
from typing import Any

from opperf_lib.errors import BadInput

MOST_POINTS = 10_000
Point = dict[str, Any]  # a value for each name

_RANGE = re.compile(r"(-?\d{1,18})\s*\.\.\s*(-?\d{1,18})(?:\s*([+*x×])\s*(\d{1,18}))?")
_WORD = re.compile(r"[A-Za-z_]\w*")
_FILLED = ("inputs", "attrs", "dtype")


def expanded(entry: object) -> Iterator[tuple[object, Point]]:
    """The entry at each point of its grid. One without a grid is its own only point."""
    keys = {key.strip().lower(): key for key in entry} if isinstance(entry, dict) else {}
    if not isinstance(entry, dict) or "sweep" not in keys:
        yield entry, {}
        return
    table = entry[keys.pop("sweep")]
    if not isinstance(table, dict) or not table:
        raise BadInput('sweep is a table of lists and ranges, as in { n = [1, 2, 4], rows = "16..256 *2" }.')
    axes = {name.strip().lower(): _values(name, given) for name, given in table.items()}
    if len(axes) < len(table):
        raise BadInput("sweep has two names that differ only in letter case.")
    if math.prod(map(len, axes.values())) > MOST_POINTS:
        raise BadInput(f"its sweep has more than the limit of {MOST_POINTS:,} points.")
    for values in itertools.product(*axes.values()):
        point, used = dict(zip(axes, values, strict=True)), set[str]()
        filled = {
            key: _filled(entry[key], point, used) if name in _FILLED else entry[key] for name, key in keys.items()
        }
        if unused := min(point.keys() - used, default=None):
            raise BadInput(f'nothing uses the sweep\'s "{unused}". Write it, in quotes, as a side or an attribute.')
        if isinstance(label := entry.get(keys.get("label")), str):
            filled[keys["label"]] = "_".join([label.strip(), *(f"{name}{text(point[name])}" for name in point)])
        yield filled, point


def text(value: object) -> str:
    return "x".join(map(text, value)) if isinstance(value, list | tuple) else str(value)


def _values(name: str, given: object) -> list[Any]:
    found = _RANGE.fullmatch(given.strip()) if isinstance(given, str) else None
    if isinstance(given, list) and given and not any(isinstance(one, dict) for one in given):
        return given
    if not found:
        raise BadInput(f'"{name}" of the sweep is a list, or a range such as "1..8", "0..64 +16" or "16..1024 *2".')
    first, last, multiplies, step = int(found[1]), int(found[2]), found[3] not in (None, "+"), int(found[4] or 1)
    if first > last or step < 1 + multiplies or (multiplies and first < 1):
        raise BadInput(f'the sweep\'s range "{given}" never gets from {first} to {last}.')
    if not multiplies:
        return list(range(first, last + 1, step)[: MOST_POINTS + 1])
    return list(itertools.takewhile(lambda value: value <= last, (first * step**power for power in itertools.count())))


def _filled(given: object, point: Mapping[str, Any], used: set[str]) -> object:
    """A name stands alone in quotes, or among the sides of a shape that is written as text."""
    if isinstance(given, dict):
        return {key: _filled(value, point, used) for key, value in given.items()}
    if isinstance(given, list):
        return [_filled(value, point, used) for value in given]
    if not isinstance(given, str):
        return given
    used.update(point.keys() & _WORD.findall(given.lower()))
    if given.strip().lower() in point:
        return point[given.strip().lower()]
    return _WORD.sub(lambda word: text(point.get(word[0].lower(), word[0])), given)
