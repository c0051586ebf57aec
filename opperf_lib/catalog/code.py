"""A benchmark written in Python, as asv defines one, with one combination of its parameters."""

import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from opperf_lib.catalog.case import Case, OwnBenchmark, operator_of
from opperf_lib.errors import BadInput
from opperf_lib.records import LONG_RUN_METRICS, Metric, NoResult, Reason, Status

Combination = tuple[str, ...]  # one value of each parameter, as asv writes them
Described = Mapping[str, Any]  # a benchmark, as asv's `benchmarks.json` has it

OUR_MODULE = "operators"  # where a workspace has opperf's classes
_LONGEST_UNIT = 40


@dataclass(frozen=True, kw_only=True)
class CodeCase(Case):
    kind: str = "code"
    backward: bool = False
    folder: Path | None = field(default=None, compare=False)  # the user's benchmarks; None for opperf's own
    benchmark: str  # asv's name for it: module, class and method
    combination: Combination = ()
    version: str = field(default="", compare=False)  # asv's, which changes when the code does
    described: Described = field(default_factory=dict, compare=False, repr=False)

    elements = 0

    def __hash__(self) -> int:
        return hash(self.label)

    @property
    def starts_processes(self) -> bool:
        """Whether it may, as any of a user's may."""
        return self.is_users

    @property
    def is_users(self) -> bool:
        """A user's benchmark has the metric that its name gives, and `setup` runs before every call, as in asv."""
        return self.folder is not None

    @property
    def metrics(self) -> tuple[Metric, ...]:
        if not self.is_users:
            return super().metrics
        own = metric_of(self.benchmark)
        return own, *(metric for metric in LONG_RUN_METRICS if own.is_time and not metric.is_backward)

    @property
    def extra_metrics(self) -> tuple[Metric, ...]:
        return self.metrics if self.is_users else ()

    @property
    def own_benchmark(self) -> OwnBenchmark | None:
        return OwnBenchmark(self.benchmark, self.combination, self.version) if self.is_users else None

    @property
    def follows_conditions(self) -> bool:
        return not self.is_users

    @property
    def folders(self) -> tuple[Path, ...]:
        return (self.folder,) if self.folder else ()

    def with_files(self, copies: Mapping[Path, Path]) -> Self:
        return replace(self, folder=self.folder and copies[self.folder])

    @property
    def noun(self) -> str:
        return "benchmark" if self.is_users else super().noun

    @property
    def unit(self) -> str | None:
        unit = " ".join(str(self.described.get("unit", "")).split())[:_LONGEST_UNIT]
        return unit if Metric.TRACK in self.metrics and unit not in ("", "unit") else None  # "unit" is asv's default

    @property
    def higher_is_better(self) -> bool:
        return self.described.get("higher_is_better") is True

    @property
    def module(self) -> str | None:
        """The module that it was found in, within the folder."""
        return self.described.get("module")

    @property
    def gap(self) -> NoResult | None:
        """Why it gives no number on any build, if it only stands in for benchmarks that could not be listed."""
        if not (gap := self.described.get("gap")):
            return None
        return NoResult(Status(gap["status"]), gap["reason"], gap["code"] and Reason(gap["code"]))


def is_ours(benchmark: str, params: Sequence[Sequence[str]]) -> bool:
    """Whether it is of one of opperf's classes, perhaps a later opperf's. Their first axis lists cases by label."""
    return benchmark.startswith(f"{OUR_MODULE}.") and len(params) == 3 and all("/" in label for label in params[0])


def metric_of(benchmark: str) -> Metric:
    """asv's other types, `track_`, `mem_` and `timeraw_`, give a number of their own."""
    method = benchmark.rpartition(".")[2]
    if re.match(r"time_|Time[A-Z_]", method):
        return Metric.TIME_FORWARD
    return Metric.PEAKMEM_TOTAL_FORWARD if re.match(r"peakmem_|PeakMem[A-Z_]", method) else Metric.TRACK


def label_of(benchmark: str, combination: Combination) -> str:
    """The class stands where another case has its operator: `mine.Serving/time_batch(8)`."""
    owner, _, method = benchmark.rpartition(".")
    return with_values(f"{owner or 'benchmarks'}/{method}", combination)


def with_values(name: str, combination: Combination) -> str:
    """asv's `--bench` is matched against a benchmark's name in this form."""
    return f"{name}({', '.join(combination)})" if combination else name


def cases_in(folder: Path, benchmarks: Iterable[Described]) -> tuple[CodeCase, ...]:
    """The cases of those that are the user's own."""
    return tuple(
        case
        for one in benchmarks
        if not is_ours(one["name"], one["params"])
        for case in users_cases(folder, one["name"], one["params"], one["version"], one)
    )


def stand_in(folder: Path, name: str, module: str, gap: NoResult) -> CodeCase:
    """A case that always has this gap, so that every report names what could not be listed, and why."""
    described = {"name": name, "type": "track", "unit": "unit", "code": "", "params": [], "param_names": []}
    [case] = cases_in(folder, [described | {"version": "0", "module": module, "gap": vars(gap)}])
    return case


def users_cases(
    folder: Path, benchmark: str, params: Sequence[Sequence[str]], version: str, described: Described | None = None
) -> Iterator[CodeCase]:
    """One case for each combination, in asv's order."""
    described = described or {}
    for combination in itertools.product(*params):
        label = label_of(benchmark, combination)
        yield CodeCase(
            operator_of(label),
            label,
            {},
            folder=folder,
            benchmark=benchmark,
            combination=combination,
            version=version,
            described=described,
            check_outputs=described.get("check_outputs", True),
        )


def as_pattern(typed: str) -> str:
    """A benchmark's name holds brackets, so `--bench` finds it both as it stands and as a regular expression."""
    name = re.fullmatch(r"(\^?)([\w.]+\(.*\))(\$?)", typed)
    as_it_stands = [f"{name[1]}{re.escape(name[2])}{name[3]}"] if name else []
    try:
        return "|".join([re.compile(typed).pattern, *as_it_stands])
    except re.error as error:
        if not name:
            raise BadInput(f'--bench "{typed}" is not a regular expression: {error}.') from None
        return as_it_stands[0]


def matching(cases: Sequence[CodeCase], patterns: Iterable[str]) -> list[CodeCase]:
    """The cases that any of these `--bench` patterns finds. A pattern that finds none is a mistake.

    A file that failed to load may hold a match, so its stand-in always comes too.
    """
    chosen = {case for case in cases if case.gap and case.gap.status is Status.FAILED}
    for typed in patterns:
        pattern = re.compile(as_pattern(typed))
        found = {case for case in cases if pattern.search(with_values(case.benchmark, case.combination))}
        if not found:
            names = ", ".join(list(dict.fromkeys(case.benchmark for case in cases if not case.gap))[:10])
            hints = [f"There are: {names}."] if names else []
            hints += [f"{case.label}: {case.gap.reason}." for case in cases if case.gap]
            hint = " ".join(hints) or "Write an asv class in the workspace's benchmarks folder."
            raise BadInput(f'none of the workspace\'s own benchmarks matches "{typed}". {hint}')
        chosen |= found
    return [case for case in cases if case in chosen]
