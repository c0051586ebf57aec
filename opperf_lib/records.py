"""What is measured and what comes back, as plain data shared by drivers and workers."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Self

from opperf_lib import meters
from opperf_lib.errors import BadInput, suggestion
from opperf_lib.meters.meter import Meter
from opperf_lib.released.reasons import code_in
from opperf_lib.system import variables
from opperf_lib.system.variables import Variables

FORMAT = 1  # of reports; each kind of stored file has a version of its own
REASON_MARK = "opperf: no number because "  # under asv, a benchmark prints this, a `Reason`, a colon and its words
DTYPES = ("float16", "float32", "float64", "int8", "uint8", "int32", "int64")
RUN_DTYPES = (*DTYPES, "bfloat16")  # numpy has no bfloat16, so only some builds do

Cores = tuple[int, ...]  # those that one measurement runs on. Measurements that run side by side are "lanes"


class Metric(StrEnum):
    """A pass and a meter, with a name for stored results and a title for people."""

    meter: Meter
    words: str

    TIME_FORWARD = "time_forward", meters.load("time:Time"), "forward time"
    TIME_BACKWARD = "time_backward", meters.load("time:Time"), "backward time"
    PEAKMEM_FORWARD = "peakmem_forward", meters.load("peaks:AllocatorPeak"), "forward allocator"
    PEAKMEM_BACKWARD = "peakmem_backward", meters.load("peaks:AllocatorPeak"), "backward allocator"
    PEAKMEM_TOTAL_FORWARD = "peakmem_total_forward", meters.load("peaks:TotalPeak"), "forward memory"
    PEAKMEM_TOTAL_BACKWARD = "peakmem_total_backward", meters.load("peaks:TotalPeak"), "backward memory"
    LEAK = "leak", meters.load("leak:Leak"), "leak per call"
    FIRST_CALL = "first_call", meters.load("time:FirstCall"), "first call"
    TRACK = "track", meters.load("tracked:Tracked"), "tracked value"
    SUSTAINED_FORWARD = "sustained_forward", meters.load("long_run:Sustained"), "forward mean"
    SUSTAINED_BACKWARD = "sustained_backward", meters.load("long_run:SustainedBackward"), "backward mean"
    P99 = "p99", meters.load("long_run:Tail"), "99th percentile"
    CPU_TIME = "cpu_time", meters.load("long_run:CpuTime"), "CPU time"
    PEAKMEM_SUSTAINED = "peakmem_sustained", meters.load("long_run:SustainedPeak"), "long-run memory"

    def __new__(cls, name: str, meter: Meter | None = None, words: str = "") -> Self:
        member = str.__new__(cls, name)
        member._value_, member.meter, member.words = name, meter or Meter(), words
        return member

    @property
    def is_time(self) -> bool:
        """Whether it is the time of a warmed-up pass."""
        return self.meter.takes_turns

    @property
    def is_backward(self) -> bool:
        return self.endswith("_backward")

    @property
    def words_without_pass(self) -> str:
        return self.words.replace("forward ", "")

    @property
    def total(self) -> "Metric | None":
        """The metric of the whole peak, if this one is the allocator's share of it."""
        return Metric.__members__.get(self.name.replace("PEAKMEM_", "PEAKMEM_TOTAL_")) if "peakmem" in self else None

    @property
    def leader(self) -> "Metric | None":
        """The metric of one call that this one of a long run mostly repeats."""
        return Metric(self.meter.follows) if self.meter.follows else None

    @property
    def asv_name(self) -> str:
        """asv finds a benchmark by the start of its method's name."""
        return self.value if self.startswith(("time_", "peakmem_")) else f"track_{self}"


METERED_METRICS = tuple(metric for metric in Metric if not metric.meter.is_read_by_the_case)
USUAL_METRICS = tuple(metric for metric in Metric if metric.meter.is_usual)
TRACKED_METRICS = tuple(metric for metric in Metric if metric.meter.is_usual or metric.meter.is_tracked)
LONG_RUN_METRICS = tuple(metric for metric in Metric if metric.leader)
PASS_TIMES = (Metric.TIME_FORWARD, Metric.TIME_BACKWARD)


class Status(StrEnum):
    OK = "ok"
    SKIPPED = "skipped"
    FAILED = "failed"


class Reason(StrEnum):
    """Why there is no number, for programs. The words beside it are for people, and may change."""

    UNKNOWN_OPERATOR = "unknown_operator"
    DOES_NOT_FIT = "does_not_fit"  # an input, an attribute or a shape that the operator or the model does not take
    NO_GRADIENT = "no_gradient"
    UNSUPPORTED = "unsupported"  # by the build, the device, the dtype or the machine
    OUT_OF_MEMORY = "out_of_memory"
    NOT_FINITE = "not_finite"
    HUNG = "hung"
    CRASHED = "crashed"
    RAISED = "raised"


@dataclass(frozen=True)
class Conditions:
    device: str = "cpu"
    dtype: str = "float32"
    threads: int = 1
    tune_malloc: bool = True
    env: Variables | None = None  # every variable that matters; None stands for those of this process
    processes: int = 1  # that make the calls at once

    @property
    def cores(self) -> int:
        """How many it could keep busy."""
        return self.threads * self.processes

    @property
    def variables(self) -> Variables:
        return variables.inherited(tune_malloc=self.tune_malloc) if self.env is None else self.env

    def with_variables(self, *layers: Mapping[str, str]) -> "Conditions":
        """The conditions with these variables added, which they then carry to any host."""
        return replace(self, env=variables.merged(self.variables, *layers))

    @property
    def can_fork(self) -> bool:
        """A fork turns MXNet's OpenMP off, and CUDA does not survive one."""
        return self.device == "cpu" and self.threads == 1 and not variables.overruling(self.variables, 1)


@dataclass(frozen=True)
class BuildInfo:
    """What a build says of itself once imported, and what it ran under. Reports of format 1 may lack the latter."""

    name: str
    version: str
    commit: str | None
    features: tuple[str, ...] | None  # None before 1.5, which cannot list them
    device: str | None = None
    dtype: str | None = None
    threads: int | None = None
    variables: dict[str, str] = field(default_factory=dict, hash=False)
    fingerprint: str | None = None  # of its files, where shards must show that they measured the same
    model: str | None = None  # what sets its model apart from the other side's
    python: str | None = None  # its version
    packages: dict[str, str] = field(default_factory=dict, hash=False)  # versions by name
    added: tuple[str, ...] = ()  # the user's Python and packages, in words
    processes: int = 1


@dataclass(frozen=True)
class Machine:
    name: str
    cpu: str
    arch: str
    cores: int
    memory_gb: int
    gpus: tuple[str, ...] = ()


@dataclass(frozen=True)
class NoResult:
    """Why there is no number."""

    status: Status
    reason: str
    code: Reason | None = None

    def __post_init__(self) -> None:
        if self.code is None and (code := code_in(self.reason)):
            object.__setattr__(self, "code", Reason(code))


@dataclass(frozen=True)
class OutputSummary:
    """Enough of one output to tell whether two builds computed the same thing."""

    shape: tuple[int, ...]
    dtype: str
    mean_magnitude: float
    picks: tuple[float, ...]  # a few of its elements
    checksum: int = 0  # of all of them
    not_finite: int = 0  # how many


def parse_device(text: str) -> str:
    """The one spelling of a device: `cpu`, `gpu` for the first GPU, `gpu:1` for the second."""
    match = re.fullmatch(r"(cpu|gpu)(?::(\d{1,4})|\((\d{0,4})\))?", text.strip().lower())
    index = int(match[2] or match[3] or 0) if match else 0
    if not match or (match[1] == "cpu" and index):
        hint = suggestion(text, ["cpu", "gpu"])
        raise BadInput(f'no device "{text}": use cpu, gpu, gpu:1 or gpu(1).{hint}')
    return f"gpu:{index}" if index else match[1]


def parse_dtype(text: str) -> str:
    name = text.strip().lower()
    if name not in RUN_DTYPES:
        raise BadInput(f'no dtype "{text}": use {", ".join(RUN_DTYPES)}.{suggestion(text, RUN_DTYPES)}')
    return name
