"""Takes samples that can be set beside those of another hour, on a machine with two speeds.

A shared machine drops into a state up to 1.75 times slower, for seconds at a time. A fixed
workload tells which state it is in, so sampling can wait, for a bounded time, for the fast one.
"""

import contextlib
import math
import os
import statistics
import time
from dataclasses import dataclass
from pathlib import Path

from opperf_lib.measure import timing
from opperf_lib.measure.workload import Pass

_BLOCK_SECONDS = 0.001  # short calls are averaged over this long, as a loop would average them
_NEAR_BEST = 1.3
# Seconds of waiting are earned by sampling and can be saved up, which bounds them over a run.
_EARNED_PER_SECOND = 2.0
_MOST_SAVED = 3.0
_PAUSE_BETWEEN_RUNS = 1.5  # seconds; a short run could never earn a wait of its own
_FORGETTING = 1.001  # lets a best time that never returns fade


@dataclass
class Pace:
    """The fixed workload's best time, kept in a file because each case has its own process."""

    best: float = math.inf
    saved: float = _MOST_SAVED

    @classmethod
    def load(cls, file: Path) -> "Pace":
        try:
            best, saved = map(float, file.read_text().split())
            is_new_run = time.time() - file.stat().st_mtime > _PAUSE_BETWEEN_RUNS
        except (OSError, ValueError):
            return cls()
        return cls(best * _FORGETTING, max(saved, _MOST_SAVED / 2) if is_new_run else saved)

    def save(self, file: Path) -> None:
        with contextlib.suppress(OSError):  # losing it costs a little noise, nothing more
            file.parent.mkdir(exist_ok=True)
            file.write_text(f"{self.best} {self.saved}")

    def is_fast(self, probe: float) -> bool:
        self.best = min(self.best, probe)
        return probe <= self.best * _NEAR_BEST


def take_samples(step: Pass, count: int, seconds: float) -> list[float]:
    """Each sample is the best block of its share of `seconds`."""
    file = Path(os.environ.get("OPPERF_PACE_FILE", os.devnull))
    pace = Pace.load(file)
    pace.saved = min(pace.saved + seconds * _EARNED_PER_SECOND, _MOST_SAVED)
    samples: list[float] = []
    while len(samples) < count:
        start = time.perf_counter()
        if pace.is_fast(_probe()) or pace.saved <= 0:
            samples.append(_best_block(step, seconds / count))
        else:
            pace.saved -= time.perf_counter() - start
    pace.save(file)
    return samples


def _best_block(step: Pass, seconds: float) -> float:
    deadline = time.perf_counter() + seconds
    best = math.inf
    while math.isinf(best) or time.perf_counter() < deadline:
        best = min(best, statistics.fmean(timing.time_calls(step, seconds=_BLOCK_SECONDS)))
    return best


def _probe() -> float:
    times = []
    for _ in range(10):
        start = time.perf_counter()
        sum(number * number for number in range(500))
        times.append(time.perf_counter() - start)
    return min(times)
