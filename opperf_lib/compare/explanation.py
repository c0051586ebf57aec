"""Evidence of why two sides differ on one case, as plain data. `opperf_lib.explain` gathers it."""

from dataclasses import dataclass

from opperf_lib.compare.advice import Advice
from opperf_lib.records import Metric


@dataclass(frozen=True)
class Figures:
    base: float
    head: float

    @property
    def gain(self) -> float:
        return self.head - self.base


@dataclass(frozen=True)
class Part(Figures):
    """What one operator, kernel, function or allocation takes of a call, in the metric's unit."""

    name: str
    detail: str = ""
    margin: float = 0.0  # a gain within it may be the luck of sampling

    @property
    def is_function(self) -> bool:
        """Whether a part of a profile is one function, and not a whole library."""
        return self.detail.startswith("in ")


@dataclass(frozen=True)
class Breakdown:
    parts: tuple[Part, ...]  # by how far each moves the total in the direction of the change
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Stack(Figures):
    frames: tuple[str, ...]  # the outermost first


@dataclass(frozen=True)
class Profile(Breakdown):
    stacks: tuple[Stack, ...] = ()


@dataclass(frozen=True)
class Work:
    """What one call does. The last two are shares of its wall time, less any wait for a core that others had."""

    page_faults: Figures
    context_switches: Figures
    cpu_over_wall: Figures
    in_system: Figures
    asleep: Figures


@dataclass(frozen=True)
class Difference:
    what: str
    base: str
    head: str


@dataclass(frozen=True)
class Cause:
    name: str
    share: float  # of the change
    evidence: str  # the field of the explanation that shows it


@dataclass(frozen=True, kw_only=True)
class Explanation:
    """Parts are shares of a profiled call, scaled to `total`, so that they add up to the verdict's figures."""

    case: str
    metric: Metric
    summary: str = ""
    causes: tuple[Cause, ...] = ()  # those that the summary names, in its order
    total: Figures | None = None
    instructions: Figures | None = None
    counted_by: str | None = None
    operators: Breakdown | None = None
    layers: Breakdown | None = None
    kernels: Breakdown | None = None
    functions: Profile | None = None
    python_functions: Profile | None = None
    allocations: Breakdown | None = None
    work: Work | None = None
    differences: tuple[Difference, ...] = ()
    changed_files: tuple[str, ...] = ()  # those that reach this case's operators
    shared_files: tuple[str, ...] = ()  # changed too, and used by every operator
    missing: tuple[str, ...] = ()  # each says what evidence is lacking, and how to get it
    remedies: tuple[Advice, ...] = ()  # their ratios are over the base
    on_remedies: tuple[str, ...] = ()  # sentences; none where no remedy was looked for

    @property
    def summary_and_remedy(self) -> str:
        return " ".join([self.summary, *self.on_remedies[: bool(self.remedies)]])

    def share(self, part: Figures) -> float:
        """How much of the change this part accounts for. Negative where it moved the other way."""
        return part.gain / self.total.gain if self.total and self.total.gain else 0.0
