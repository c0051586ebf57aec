"""A benchmark written in Python, as asv defines one, with one combination of its parameters."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from opperf_lib.catalog.case import Case, OwnBenchmark, operator_of
from opperf_lib.errors import BadInput
from opperf_lib.records import Metric

Combination = tuple[str, ...]  # one value of each parameter, as asv writes them


@dataclass(frozen=True, kw_only=True)
class CodeCase(Case):
    kind: str = "code"
    backward: bool = False
    folder: Path | None = field(default=None, compare=False)  # the user's benchmarks; None for opperf's own
    benchmark: str  # asv's name for it: module, class and method
    combination: Combination = ()
    version: str = field(default="", compare=False)  # asv's, which changes when the code does

    elements = 0

    def __hash__(self) -> int:
        return hash(self.label)

    @property
    def is_users(self) -> bool:
        """A user's benchmark has the one metric that its name gives, and `setup` runs before every call, as in asv."""
        return self.folder is not None

    @property
    def metrics(self) -> tuple[Metric, ...]:
        return (metric_of(self.benchmark),) if self.is_users else super().metrics

    @property
    def extra_metrics(self) -> tuple[Metric, ...]:
        return self.metrics if self.is_users else ()

    @property
    def own_benchmark(self) -> OwnBenchmark | None:
        return OwnBenchmark(self.benchmark, self.combination, self.version) if self.is_users else None

    @property
    def follows_conditions(self) -> bool:
        return not self.is_users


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


def users_cases(folder: Path, benchmark: str, params: Sequence[Sequence[str]], version: str) -> Iterator[CodeCase]:
    """One case for each combination, in asv's order."""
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
        )


def has_users_code(folder: Path) -> bool:
    """Whether it is worth starting a build to look. The file that opperf writes defines no function."""
    sources = (file.read_bytes() for file in folder.rglob("*.py"))
    return any(re.search(rb"\bdef\s|\blambda\b|^from (?!opperf_lib)", source, re.MULTILINE) for source in sources)


def matching(cases: Sequence[CodeCase], patterns: Iterable[str]) -> list[CodeCase]:
    """The cases that any of these `--bench` patterns finds. A pattern that finds none is a mistake."""
    chosen: set[CodeCase] = set()
    for pattern in patterns:
        try:
            found = {case for case in cases if re.search(pattern, with_values(case.benchmark, case.combination))}
        except re.error as error:
            raise BadInput(f'--bench "{pattern}" is not a regular expression: {error}.') from None
        if not found:
            names = ", ".join(list(dict.fromkeys(case.benchmark for case in cases))[:10])
            hint = f"There are: {names}." if cases else "Write an asv class in the workspace's benchmarks folder."
            raise BadInput(f'none of the workspace\'s own benchmarks matches "{pattern}". {hint}')
        chosen |= found
    return [case for case in cases if case in chosen]
