"""What every meter has."""

import math
from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import NamedTuple, Protocol, Self

from opperf_lib import wording

Action = Callable[[], object]


class Sampling(Enum):
    """When a meter reads, which decides the meters that can share a process."""

    ALONE = auto()  # the first call of a process that no other meter uses
    COLD = auto()  # the first call of a process
    TURNS = auto()  # warmed-up calls, in turns with the other side
    WARM = auto()  # once the timing is over
    LONG = auto()  # a long run, in a process of its own


class Scale(Enum):
    """How a change is sized."""

    RATIO = auto()  # by its ratio, which pairing gives better than either value
    AMOUNT = auto()  # by its two values, with their ratio beside them
    GAIN = auto()  # by the difference alone, since the usual value is nothing


class Clue(Enum):
    """The evidence that `explain` can gather. A meter lists its own in this order."""

    OPERATORS = auto()
    BLOCKS_AT_PEAK = auto()
    LEFTOVERS = auto()
    KERNELS = auto()
    PRIMITIVES = auto()  # which kernels run, without their times
    WORK = auto()
    FUNCTIONS = auto()
    FUNCTIONS_THAT_TOUCH_MEMORY = auto()
    LAYERS = auto()
    INSTRUCTIONS = auto()


class Unreadable(NotImplementedError):
    """The meter cannot read this here, so the metric is skipped."""


class Level(NamedTuple):
    """What a process holds after so many calls of a long run."""

    calls: int
    live_bytes: int
    objects: int


class LongRun(Protocol):
    """Many calls of one pass, made as an application makes them."""

    @property
    def seconds(self) -> Sequence[float]: ...

    @property
    def cpu(self) -> float:
        """Of all its timed calls together."""

    def levels(self) -> Sequence[Level]: ...

    def peak(self) -> int: ...

    def call_again(self) -> None:
        """Makes one more such call, which no figure counts."""


class Subject(Protocol):
    """A case that is bound inside a build."""

    @property
    def device(self) -> str: ...

    @property
    def starts_processes(self) -> bool: ...

    def warm_passes(self) -> list[Action]:
        """One whole call of the forward pass and, if there is one, of a forward and backward step."""

    def long_run(self, *, backward: bool = False) -> LongRun:
        """It is made once, and all meters share it."""

    def long_runs(self) -> list[LongRun]:
        """That of the forward pass and, if there is one, that of the backward pass."""

    def pay_one_off_costs(self) -> None:
        """Pays the costs that a process has once, whichever operators it goes on to run."""

    def allocator_peak(self, action: Action) -> int: ...


class Meter:
    unit = "bytes"  # or "seconds"
    family = "memory"  # an operator's changes in one family are one finding
    sampling = Sampling.COLD
    repeats_exactly = True  # then a verdict rests on the range of the readings, and otherwise on their statistics
    least_threshold = 0.0
    is_usual = True  # read unless the user chooses metrics
    is_tracked = False  # `track` reads it even though it is not usual
    follows: str | None = None  # the metric of one call that this one mostly repeats; `long_run` turns these on and off
    is_easily_disturbed = False  # by other processes, even where their time is taken off
    follows_threads = True  # otherwise a CPU's reading is always taken on one thread, which is quicker
    counts_generated_code = False  # the kernels that oneDNN makes as it runs are among its bytes
    higher_is_worse = True
    is_read_by_the_case = False  # then only a user's own code gives it, and each case's number is a subject apart
    explained_by: tuple[Clue, ...] = ()
    where_it_arises = ""  # a sentence for a finding, in place of the one that names the pass

    @property
    def scale(self) -> Scale:
        return Scale.AMOUNT if self.repeats_exactly else Scale.RATIO

    @property
    def takes_turns(self) -> bool:
        return self.sampling is Sampling.TURNS

    @property
    def is_long(self) -> bool:
        return self.sampling is Sampling.LONG

    def of_one_case(self, unit: str | None, higher_is_better: bool) -> Self:
        """The meter as it reads a case that names its own unit and direction, which only `Tracked` allows."""
        return self

    def read(self, subject: Subject, call: Action) -> float:
        """`call` makes the pass once and waits for it. A cold meter must make it exactly once."""
        raise NotImplementedError

    def floor(self, memory_floor: int) -> float:
        """The amount by which a reading must change, beside the threshold."""
        return memory_floor

    def size(self, before: float, after: float, ratio: float, memory_floor: int) -> float:
        """Ranks changes. Amounts count from their floor, or a few bytes that were none would outrank any slowdown."""
        if self.scale is not Scale.RATIO and (floor := self.floor(memory_floor)):
            ratio = (after + floor) / (before + floor)
        return abs(math.log(ratio))

    def fault(self, value: float) -> str | None:
        """What follows the case's name where one build's reading is wrong by itself."""
        return None

    def amount(self, value: float) -> str:
        return wording.amount(value, self.unit)

    def change(self, before: float, after: float) -> str:
        """What follows the operator's name in a finding's title."""
        return f"needs {self.from_to(before, after)}"

    def from_to(self, before: float, after: float) -> str:
        return f"{self.amount(after)}, {'up' if after > before else 'down'} from {self.amount(before)}"
