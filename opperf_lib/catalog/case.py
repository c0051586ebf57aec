"""A case as plain data: what runs, with its inputs and attributes."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple, Self

from opperf_lib.catalog.kinds import KINDS, OPERATOR
from opperf_lib.errors import BadInput
from opperf_lib.records import METERED_METRICS, Metric

Shape = tuple[int, ...]

REVISION = Path("/<revision>")  # in a path, it stands for the checkout of whichever revision is measured
LARGE_ELEMENTS = 2**31  # from here on, MXNet needs 64-bit tensor sizes


class Suite(StrEnum):
    CORE = "core"
    FULL = "full"
    LARGE = "large"
    NUMPY = "numpy"
    CONTRIB = "contrib"
    MODELS = "models"


class Structure(StrEnum):
    """What an input must be beyond the range of its elements."""

    NONE = "none"
    POSITIVE_DEFINITE = "positive_definite"
    TRIANGULAR = "triangular"
    PROBABILITIES = "probabilities"
    BOXES = "boxes"


class Layout(StrEnum):
    """How an input lies in memory. oneDNN chooses its kernel by that."""

    PLAIN = "plain"
    CONVOLUTION = "convolution"  # as the build's own Convolution leaves its output


@dataclass(frozen=True)
class Domain:
    """Values drawn evenly from `low` to `high`; whole numbers include both ends."""

    low: float
    high: float
    whole: bool = False
    structure: Structure = Structure.NONE


ANY = Domain(-2, 2)
POSITIVE = Domain(0.5, 2)
UNIT = Domain(-0.9, 0.9)
FRACTION = Domain(0.1, 0.9)
SMALL = Domain(-0.05, 0.05)
MASK = Domain(0, 1, whole=True)
POSITIVE_DEFINITE = Domain(-1, 1, structure=Structure.POSITIVE_DEFINITE)
TRIANGULAR = Domain(-1, 1, structure=Structure.TRIANGULAR)
PROBABILITIES = Domain(0.1, 1, structure=Structure.PROBABILITIES)


def index_below(count: int) -> Domain:
    return Domain(0, count - 1, whole=True)


@dataclass(frozen=True)
class Tensor:
    shape: Shape  # the largest, where a side is a range
    domain: Domain = ANY
    dtype: str | None = None  # None follows the case, then the run
    values: Sequence[float] | None = None  # row by row, in place of a draw
    storage: str = "default"
    density: float = 1.0
    gradient: bool = True
    smallest: Shape | None = None  # with it, the shape changes from call to call: see `shapes.sequence`
    layout: Layout = Layout.PLAIN

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def spans(self) -> tuple[tuple[int, int], ...]:
        """The least and the most of each side."""
        return tuple(zip(self.smallest or self.shape, self.shape, strict=True))

    @property
    def text(self) -> str:
        """The shape as labels write it, such as `1x3x160..320x224`."""
        if not self.smallest:
            return shape_text(self.shape)
        return "x".join(str(most) if least == most else f"{least}..{most}" for least, most in self.spans)


class OwnBenchmark(NamedTuple):
    """The user's own asv benchmark behind a case. asv finds and runs it without opperf's classes."""

    name: str
    combination: tuple[str, ...]
    version: str


class Patience(NamedTuple):
    """In seconds, for a case that is one whole run."""

    with_a_run: float = 3600.0  # it then counts as hung
    with_all_pairs: float = 150.0  # so a long one gets few


class Static(StrEnum):
    """What a hybridized graph fixes once for all its calls."""

    SHAPE = "shape"  # and its allocation
    ALLOC = "alloc"
    NONE = "none"


class Hybridizing(NamedTuple):
    fuse: bool = False
    static: Static = Static.SHAPE


@dataclass(frozen=True)
class Case:
    """Past binding, nothing asks a case's kind: a kind that differs overrides one of the properties below."""

    operator: str
    label: str
    inputs: Mapping[str, Tensor]
    attrs: Mapping[str, Any] = field(default_factory=dict)
    backward: bool = True
    train: bool = False  # the forward pass runs in training mode
    out: tuple[str, ...] = ()  # the inputs that receive the result
    dtype: str | None = None
    suite: Suite = Suite.FULL
    calls: int | None = None  # how often a model makes this call
    origin: str | None = None  # where a user defined it, for error messages
    kind: str = OPERATOR  # which of `KINDS` makes a workload of it
    check_outputs: bool = True  # false where some of their values are undefined, as those of `np.empty` are
    grid: tuple[tuple[str, Any], ...] = field(default=(), compare=False, kw_only=True)  # its point, in a user's sweep

    def __hash__(self) -> int:
        return hash(self.label)

    @property
    def elements(self) -> int:
        """The size of the largest input, or of the draw where the operator takes none."""
        if self.inputs:
            return max(tensor.size for tensor in self.inputs.values())
        for name in ("shape", "size", "batch_shape", "args0"):
            shape = self.attrs.get(name)
            if isinstance(shape, tuple) and all(isinstance(side, int) for side in shape):
                return math.prod(shape)
        lengths = [value for name, value in self.attrs.items() if name.startswith("args") and isinstance(value, int)]
        return max([1, *lengths])  # as in `np.arange(65536)`

    @property
    def brief(self) -> "Case":
        """The case as a listing shows it, without what a kind adds, such as a whole graph."""
        return Case(**{one.name: getattr(self, one.name) for one in fields(Case)})

    @property
    def metrics(self) -> tuple[Metric, ...]:
        """Every metric that the case can give."""
        return tuple(metric for metric in METERED_METRICS if self.backward or not metric.is_backward)

    @property
    def extra_metrics(self) -> tuple[Metric, ...]:
        """Read by default for this case, beside the usual ones."""
        return ()

    @property
    def least_threshold(self) -> float:
        """A case that is too noisy for the usual threshold raises this."""
        return 0.0

    @property
    def may_share_process(self) -> bool:
        """Whether it may be timed in a process that times other cases too."""
        return KINDS[self.kind].shares_process and self.elements < LARGE_ELEMENTS

    @property
    def can_be_drawn_from(self) -> bool:
        """Whether it is one call of an operator, whose inputs and attributes a sweep may vary."""
        return self.kind == OPERATOR

    @property
    def lead_of(self) -> str | None:
        """The label of the case that gives the answer, if this one is only a lead to its cause."""
        return None

    @property
    def raises_alarms(self) -> bool:
        return self.lead_of is None

    @property
    def subject(self) -> str:
        """What to call it where cases are named by their operators."""
        return self.operator

    @property
    def noun(self) -> str:
        """What a sentence calls it. Only an operator has passes to speak of."""
        return OPERATOR

    @property
    def unit(self) -> str | None:
        """The unit of the number that it gives by itself, if it names one."""
        return None

    @property
    def higher_is_better(self) -> bool:
        """Whether more of that number is better."""
        return False

    @property
    def graph_operators(self) -> frozenset[str] | None:
        """The registered operators that it runs, if it is a graph of them."""
        return None

    @property
    def is_rewritten(self) -> bool:
        """Whether the build replaces its operators with fused or int8 ones."""
        return False

    @property
    def own_benchmark(self) -> OwnBenchmark | None:
        return None

    @property
    def follows_conditions(self) -> bool:
        """Whether it takes the run's dtype and device. One that chooses its own runs once."""
        return True

    @property
    def whole_run(self) -> Patience | None:
        """Set where a process can make its call only once. That one run then gives every metric."""
        return None

    def with_patience(self, patience: Patience) -> Self:
        return self

    @property
    def hybridizing(self) -> Hybridizing | None:
        """How it is hybridized, if it is a graph that opperf hybridizes."""
        return None

    def hybridized(self, base: Hybridizing, head: Hybridizing) -> Self:
        """The same graph, run in these ways on the two sides."""
        return self

    @property
    def on_positive_inputs(self) -> Self | None:
        """The same call without mixed signs, if it has any."""
        mixed = {name: one for name, one in self.inputs.items() if one.domain == ANY and one.values is None}
        positive = {name: replace(one, domain=POSITIVE) for name, one in mixed.items()}
        return replace(self, inputs={**self.inputs, **positive}) if mixed else None

    @property
    def checkpoint(self) -> Path | None:
        """The file of its weights, where they are not drawn."""
        return None

    @property
    def flushed(self) -> Self:
        """The same case, with zeros for the denormal numbers of its checkpoint."""
        return self

    @property
    def listing(self) -> dict[str, Any]:
        """The settings of asv.conf.json that bring it into a history, where it needs any."""
        return {} if self.origin or self.suite is Suite.CORE else {"suite": self.suite}

    @property
    def sides(self) -> tuple["Case", "Case"]:
        """What the base runs and what the head runs. Where they differ, their outputs need not be alike."""
        return self, self

    @property
    def asks_for_agreement(self) -> bool:
        """Whether a comparison says how far the two sides' answers agree, even in one dtype."""
        return False

    def refusal_of(self, dtype: str) -> str | None:
        """Why no build could run it in this dtype."""
        return None

    @property
    def files(self) -> tuple[Path, ...]:
        """The files that it reads while it runs, which must travel with it to another host."""
        return ()

    @property
    def own_files(self) -> tuple[Path, ...]:
        """Its files, but for those that each revision of an application has its own version of."""
        return tuple(file for file in self.files if not file.is_relative_to(REVISION))

    @property
    def folders(self) -> tuple[Path, ...]:
        """These travel with it too, while a change in them is no change of the case."""
        return ()

    def with_files(self, copies: Mapping[Path, Path]) -> Self:
        """The same case, reading these copies of its `files` and `folders`."""
        return self

    def at(self, checkout: Path) -> Self:
        """The case in one revision of an application. Raises `BadInput` where that lacks one of its files."""
        copies = {path: path for path in (*self.own_files, *self.folders)}
        for file in set(self.files) - copies.keys():
            copies[file] = checkout / file.relative_to(REVISION)
            if not copies[file].exists():
                raise BadInput(f"this revision has no {file.relative_to(REVISION)}")
        return self.with_files(copies)


class Category:
    """A group of operators, and one asv class. `suite` takes its cases, but for the large ones."""

    def __init__(
        self, name: str, summary: str, entries: Iterable[Case | Iterable[Case]], suite: Suite = Suite.FULL
    ) -> None:
        self.name = name
        self.summary = summary
        self.suite = suite
        self.cases = tuple(case for entry in entries for case in ([entry] if isinstance(entry, Case) else entry))
        if suite is not Suite.FULL:
            self.cases = tuple(replace(case, suite=suite) if case.suite is Suite.FULL else case for case in self.cases)


def shape_text(shape: Shape) -> str:
    return "x".join(map(str, shape)) or "scalar"


def operator_of(label: str) -> str:
    return label.partition("/")[0]
