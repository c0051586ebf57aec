"""What the typical call leaves out: the mean of a long run, its tail, its CPU time and its peak."""

import math
import statistics

from opperf_lib import wording
from opperf_lib.meters.meter import Action, Clue, Sampling, Subject, Unreadable
from opperf_lib.meters.peaks import TotalPeak
from opperf_lib.meters.time import Time

CALLS = 1000  # of a long run, unless its time is up first
_LEAST_CALLS = 5
_FINISHING = 2  # its time may be exceeded by this factor, if the run then has all its calls


def is_over(made: int, elapsed: float, allowed: float) -> bool:
    can_finish = elapsed / made * CALLS <= allowed * _FINISHING
    return made >= CALLS or (made >= _LEAST_CALLS and elapsed > allowed and not can_finish)


class Sustained(Time):
    family = "long run"
    sampling = Sampling.LONG
    least_threshold = 0.1  # one pair may clear it
    is_usual = False
    follows = "time_forward"
    explained_by = (Clue.WORK, Clue.FUNCTIONS)

    def read(self, subject: Subject, call: Action) -> float:
        return statistics.fmean(subject.long_run().seconds)

    def change(self, before: float, after: float) -> str:
        return f"{super().change(before, after)} over a long run"


class SustainedBackward(Sustained):
    follows = "time_backward"

    def read(self, subject: Subject, call: Action) -> float:
        return statistics.fmean(subject.long_run(backward=True).seconds)


class Tail(Sustained):
    least_threshold = 0.5  # it rests on ten calls
    is_easily_disturbed = True

    def read(self, subject: Subject, call: Action) -> float:
        seconds = sorted(subject.long_run().seconds)
        if len(seconds) < CALLS:
            raise Unreadable(f"p99 needs {CALLS:,} calls, which the long run had no time for")
        return seconds[math.floor(len(seconds) * 0.99)]

    def change(self, before: float, after: float) -> str:
        return f"{Time.change(self, before, after)} at the 99th percentile"


class CpuTime(Sustained):
    def read(self, subject: Subject, call: Action) -> float:
        run = subject.long_run()
        if run.cpu <= 0:
            raise Unreadable("this system's count of CPU time is too coarse for these calls")
        return run.cpu / len(run.seconds)

    def change(self, before: float, after: float) -> str:
        return f"takes {wording.ratio(after / before)} the CPU time"


class SustainedPeak(TotalPeak):
    sampling = Sampling.LONG
    least_threshold = 0.1
    is_usual = False
    follows = "peakmem_total_forward"
    explained_by = (Clue.PRIMITIVES, Clue.FUNCTIONS_THAT_TOUCH_MEMORY)

    def read(self, subject: Subject, call: Action) -> float:
        return subject.long_run().peak()

    def change(self, before: float, after: float) -> str:
        return f"{super().change(before, after)}, over a long run"
