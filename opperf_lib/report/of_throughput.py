"""Words the calls a second of several processes together, beside the time of each call."""

from dataclasses import dataclass

from opperf_lib import wording
from opperf_lib.compare.comparison import Comparison
from opperf_lib.records import Metric
from opperf_lib.report.document import Section, Table
from opperf_lib.runner.run import RunReport

_TITLE = "Calls a second, of all processes together"


@dataclass(frozen=True)
class Throughput:
    case: str
    metric: Metric
    base: float  # calls a second
    head: float


def throughputs(comparison: Comparison) -> list[Throughput]:
    base, head = comparison.base.processes, comparison.head.processes
    return [
        Throughput(one.case, one.metric, base / one.base, head / one.head)
        for one in comparison.results
        if max(base, head) > 1 and one.metric.is_time and one.base and one.head
    ]


def rate(calls_a_second: float) -> str:
    return f"{float(f'{calls_a_second:.3g}'):,.12g}"


def of_comparison(comparison: Comparison) -> list[Section]:
    rows = [
        (one.case, one.metric.words, rate(one.base), rate(one.head), wording.ratio(one.head / one.base))
        for one in throughputs(comparison)
    ]
    table = Table(("case", "metric", "base", "head", "ratio"), rows, (2, 3, 4))
    return [Section(_TITLE, lines=["The verdicts are on the time of each call."], table=table)] if rows else []


def of_run(report: RunReport) -> list[Section]:
    rows = [(one.case, one.metric.words, rate(one.calls_per_second)) for one in report.results if one.calls_per_second]
    return [Section(_TITLE, table=Table(("case", "metric", "calls"), rows, (2,)))] if rows else []
