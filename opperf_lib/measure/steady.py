"""Takes samples that can be set beside those of another hour, on a machine with two speeds.

Each core of a shared machine drops into a state up to twice as slow, for milliseconds or for
seconds. A fixed workload tells which state it is in, so sampling can look, for a bounded time,
for a core in the fast one.
"""

import contextlib
import math
import os
import statistics
import time
from dataclasses import dataclass
from pathlib import Path

from opperf_lib.measure import placement, timing
from opperf_lib.measure.workload import Pass

_BLOCK_SECONDS = 0.001  # short calls are averaged over this long, as a loop would average them
_NEAR_BEST = 1.3
# Seconds of waiting are earned by sampling and can be saved up, which bounds them over a run.
_EARNED_PER_SECOND = 2.0
_MOST_SAVED = 3.0
_MOST_WAIT_PER_SECOND = 10.0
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
    file = os.environ.get("OPPERF_PACE_FILE")
    pace = Pace.load(Path(file)) if file else Pace()
    pace.saved = min(pace.saved + seconds * _EARNED_PER_SECOND, _MOST_SAVED)
    # A slow spell can outlast all the savings, and the next cases would then have none.
    allowance = min(pace.saved, seconds * _MOST_WAIT_PER_SECOND)
    samples, waited = [], 0.0
    for _ in range(count):
        sample, wait = _sample(step, seconds / count, pace, allowance - waited)
        samples.append(sample)
        waited += wait
    pace.saved -= min(waited, allowance)
    if file:
        pace.save(Path(file))
    return samples


def _sample(step: Pass, seconds: float, pace: Pace, allowance: float) -> tuple[float, float]:
    """The best block, and the time lost. While there is an allowance, only blocks between two fast probes count."""
    best, counted, waited = math.inf, 0.0, 0.0
    was_fast = pace.is_fast(_probe())
    while counted < seconds:
        start, patient = time.perf_counter(), waited < allowance
        if was_fast or not patient:
            best = min(best, statistics.fmean(timing.time_calls(step, seconds=_BLOCK_SECONDS)))
        else:
            placement.change_lane()
        is_fast = pace.is_fast(_probe())
        if (was_fast and is_fast) or not patient:
            counted += time.perf_counter() - start
        else:
            waited += time.perf_counter() - start
        was_fast = is_fast
    return best, waited


def _probe() -> float:
    times = []
    for _ in range(4):
        start = time.perf_counter()
        sum(number * number for number in range(500))
        times.append(time.perf_counter() - start)
    return min(times)
