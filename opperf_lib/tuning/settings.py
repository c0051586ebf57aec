"""The settings that are tried, as data. Which of them help depends on the case, so nothing here says."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

from opperf_lib.catalog.case import Case, Static
from opperf_lib.errors import BadInput
from opperf_lib.records import BuildInfo, Conditions
from opperf_lib.system import variables
from opperf_lib.system.variables import Variables
from opperf_lib.wording import counted

ONEDNN_NAMES = ("MKLDNN", "ONEDNN")  # of the feature, of the fusing backend and in variables: in 1.x, and in 2.0


class Lever(Enum):
    """What a setting acts on, so that evidence can point to it."""

    CORES = auto()
    ENGINE = auto()
    GRAPH = auto()
    MALLOC = auto()
    ONEDNN = auto()
    OWN = auto()


@dataclass(frozen=True)
class Setting:
    lever: Lever
    env: Variables = ()
    threads: int | None = None
    processes: int | None = None
    fuse: bool = False
    static: Static | None = None
    feature: str | None = None  # which the build must have
    since: tuple[int, ...] = ()  # the first version that reads it
    operator: str | None = None  # which the case must run
    caution: str = ""
    name: str = ""  # where its variables are too many to say

    @property
    def words(self) -> str:
        if self.processes and self.threads:
            return f"{counted(self.processes, 'process')} of {counted(self.threads, 'thread')}"
        if self.threads:
            return counted(self.threads, "thread")
        if self.static:
            return "static_shape=False" if self.static is Static.ALLOC else "static_alloc=False"
        return self.name or " ".join(f"{name}={value}" for name, value in self.env)

    def clashes_with(self, other: "Setting") -> bool:
        shares_a_variable = dict(self.env).keys() & dict(other.env).keys()
        return bool(shares_a_variable or (self.threads and other.threads) or (self.static and other.static))

    def is_in(self, build: BuildInfo) -> bool:
        return version_of(build) >= self.since and (not self.feature or self.feature in (build.features or ()))

    def can_change(self, case: Case, conditions: Conditions) -> bool:
        """Whether it is not in force already, and bears on this case."""
        if self.fuse or self.static:
            way = case.hybridizing
            return way is not None and (not way.fuse if self.fuse else way.static not in (self.static, Static.NONE))
        if self.threads:
            return (self.threads, self.processes or conditions.processes) != (conditions.threads, conditions.processes)
        if self.lever is Lever.MALLOC and conditions.tune_malloc:
            return False
        lacks_operator = self.operator and case.graph_operators and self.operator not in case.graph_operators
        return not lacks_operator and variables.merged(conditions.variables, self.env) != conditions.variables


def version_of(build: BuildInfo) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", build.version)[:2]))


def _of_onednn(name: str) -> Iterator[Setting]:
    yield Setting(Lever.GRAPH, fuse=True, name="fusion", feature=name, caution="A fused graph cannot be trained.")
    yield Setting(Lever.ONEDNN, ((f"MXNET_{name}_ENABLED", "0"),), feature=name)
    yield Setting(Lever.ONEDNN, ((f"MXNET_USE_{name}_RNN", "0"),), feature=name, since=(1, 6), operator="RNN")
    dense = ((f"MXNET_{name}_FORCE_FC_AB_FORMAT", "1"),)
    yield Setting(Lever.ONEDNN, dense, feature=name, since=(1, 9), operator="FullyConnected")


BUILT_IN = (
    *(setting for name in ONEDNN_NAMES for setting in _of_onednn(name)),
    Setting(
        Lever.ENGINE,
        (("MXNET_ENGINE_TYPE", "NaiveEngine"),),
        caution="NaiveEngine runs each operator in the thread that calls it, and only one thread may call.",
    ),
    Setting(
        Lever.MALLOC,
        (("MALLOC_MMAP_MAX_", "0"), ("MALLOC_TRIM_THRESHOLD_", "2000000000")),
        name="malloc keeping freed memory",
        caution="A process then never shrinks.",
    ),
    Setting(Lever.ENGINE, variables.merged(variables.WITHOUT_BULKING), name="no bulking"),
    Setting(Lever.GRAPH, static=Static.ALLOC),
    Setting(Lever.GRAPH, static=Static.NONE),
)


def of_threads(cores: int) -> list[Setting]:
    caution = "What several threads gain rises and falls with the other work on their cores."
    return [Setting(Lever.CORES, threads=count, caution=caution if count > 1 else "") for count in _counts_up_to(cores)]


def of_processes(cores: int) -> list[Setting]:
    """The ways to keep every core busy."""
    return [Setting(Lever.CORES, threads=threads, processes=cores // threads) for threads in _counts_up_to(cores)]


def _counts_up_to(cores: int) -> list[int]:
    return sorted({cores, *(2**power for power in range(cores.bit_length()))}, reverse=True)


def parse(text: str) -> Setting:
    """A user's own: one variable, or several that go together."""
    try:
        values = variables.parse(shlex.split(text) or [text])
    except ValueError as error:
        raise BadInput(f'cannot read the setting "{text}": {error}.') from None
    return Setting(Lever.OWN, tuple(sorted(values.items())))
