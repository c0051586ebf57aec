"""Every stored comparison in columns, and the level at which the paired steps put each revision."""

import math
import statistics
from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from opperf_lib.archive.results import Series
from opperf_lib.archive.verdict_files import Span
from opperf_lib.compare.verdicts import Rules, Verdict

_WIDEST = 5.0  # a step that could be off 150-fold says nothing, and a wider one would only overflow


class Track(NamedTuple):
    """Numbers of one track may share a chart, and its steps may be chained."""

    machine: str
    environment: str


@dataclass(frozen=True)
class Pairing:
    """All the results of one comparison, in columns, since a long history holds millions."""

    base: int
    head: int
    track: Track
    span: Span
    series: Sequence[Series]
    verdicts: Sequence[Verdict]
    figures: NDArray[np.float64]  # a row each: the ratio, its interval's ends, base and head; NaN for none
    threshold: float = Rules.threshold
    memory_floor: int = Rules.memory_floor
    changed_outputs: Collection[str] = ()  # by label


class Level(NamedTuple):
    """Where a series stands in one revision. Only the levels of one chain can be set against each other."""

    value: float  # as measured in pairs. Bytes are taken as they are, while a time moves with the machine
    reach: float  # of bytes, how far their readings differ; of a time, the log of how far its own step may be off
    chain: int = 0
    height: float = 0  # the log of the product of the chain's steps up to here
    variance: float = 0  # the sum of the squares of their reaches
    outputs: int = 0  # how often the case's output has changed up to here


Levels = dict[tuple[Track, Series], dict[int, Level]]  # by position


class _Link(NamedTuple):
    head: int
    base: int
    verdict: Verdict
    ratio: float
    low: float
    high: float
    before: float
    after: float
    has_other_output: bool


def levels(pairings: Iterable[Pairing], only: Container[Series] | None = None) -> Levels:
    """Every step counts, `same` and `unsure` ones too, since leaving those out would bias the chain."""
    links: dict[tuple[Track, Series], dict[int, _Link]] = defaultdict(dict)
    # The last link to a revision wins: a step over any other span, and the nearest base.
    for pairing in sorted(pairings, key=lambda one: (one.span is Span.STEP, one.base)):
        rows = zip(pairing.series, pairing.verdicts, pairing.figures.tolist(), strict=True)
        for series, verdict, (ratio, low, high, before, after) in rows if pairing.base < pairing.head else ():
            if ratio > 0 and (only is None or series in only):
                is_other = series.case in pairing.changed_outputs
                link = _Link(pairing.head, pairing.base, verdict, ratio, low, high, before, after, is_other)
                links[pairing.track, series][pairing.head] = link
    return {
        key: (_of_bytes if key[1].metric.meter.repeats_exactly else _of_times)(sorted(by_head.values()))
        for key, by_head in links.items()
    }


def _of_times(links: Sequence[_Link]) -> dict[int, Level]:
    found: dict[int, Level] = {}
    variances: dict[int, float] = defaultdict(float)  # the largest so far, by chain
    for link in links:
        base = found.setdefault(link.base, Level(link.before, 0, chain=link.base))
        reach = min(math.log(link.high / link.low) / 2, _WIDEST)
        # Where two revisions share a base, the way from one to the other goes back over the first one's step.
        variances[base.chain] += variances[base.chain] - base.variance + reach**2
        height, outputs = base.height + math.log(link.ratio), base.outputs + link.has_other_output
        found[link.head] = Level(link.after, reach, base.chain, height, variances[base.chain], outputs)
    return found


def _of_bytes(links: Sequence[_Link]) -> dict[int, Level]:
    readings: dict[int, list[float]] = defaultdict(list)
    doubts: dict[int, float] = defaultdict(float)
    for link in links:
        for at, value in ((link.base, link.before), (link.head, link.after)):
            readings[at].append(value)
            doubts[at] = max(doubts[at], abs(link.after - link.before) if link.verdict is Verdict.UNSURE else 0)
    changes = [link.head for link in links if link.has_other_output]
    return {
        at: Level(
            statistics.median_low(values),
            max(max(values) - min(values), doubts[at]),
            outputs=sum(head <= at for head in changes),
        )
        for at, values in readings.items()
    }
