"""The time of a warmed-up pass, and of the first call in a process."""

from time import perf_counter

from opperf_lib import wording
from opperf_lib.meters.meter import Action, Clue, Meter, Sampling, Subject

_OF_ANY_TIME = (Clue.OPERATORS, Clue.KERNELS, Clue.WORK, Clue.FUNCTIONS)


class Time(Meter):
    """A time is sampled by the timing loop, which the driver steers."""

    unit = "seconds"
    family = "time"
    sampling = Sampling.TURNS
    repeats_exactly = False
    explained_by: tuple[Clue, ...] = (*_OF_ANY_TIME, Clue.LAYERS, Clue.INSTRUCTIONS)

    def change(self, before: float, after: float) -> str:
        if after > before:
            return f"{wording.ratio(after / before)} slower"
        return f"{wording.ratio(before / after)} faster"


class FirstCall(Time):
    family = "first call"
    sampling = Sampling.ALONE
    least_threshold = 0.25  # a process gives only one sample
    is_usual = False
    explained_by = _OF_ANY_TIME

    def read(self, subject: Subject, call: Action) -> float:
        start = perf_counter()
        call()
        return perf_counter() - start

    def change(self, before: float, after: float) -> str:
        return f"{super().change(before, after)} in its first call"
