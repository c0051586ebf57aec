"""Words what concerns one build: its times and memory, its coverage, and a list of cases."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from opperf_lib import catalog
from opperf_lib.catalog.case import Case
from opperf_lib.catalog.coverage import Coverage
from opperf_lib.catalog.kinds import OPERATOR
from opperf_lib.compare.verdicts import Verdict
from opperf_lib.records import FORMAT, PASS_TIMES, BuildInfo, Machine, Metric, Status
from opperf_lib.report import of_coverage, of_throughput, phrases
from opperf_lib.report.document import Document, Section, Table
from opperf_lib.runner.run import Reading, RunReport
from opperf_lib.wording import counted, some

_MOST_LAYERS = 15


@dataclass(frozen=True, kw_only=True)
class CoverageReport(Coverage):
    format: int = FORMAT
    kind: str = "coverage"
    build: BuildInfo
    machine: Machine


@dataclass(frozen=True, kw_only=True)
class CaseList:
    format: int = FORMAT
    kind: str = "list"
    cases: tuple[Case, ...]
    left_out: int
    notes: tuple[str, ...] = ()


def describe_run(report: RunReport) -> Document:
    by_case: dict[str, dict[Metric, Reading]] = defaultdict(dict)
    for reading in report.results:
        by_case[reading.case][reading.metric] = reading
    metrics = [metric for metric in Metric if any(metric in readings for readings in by_case.values())]
    rows = [(case, *(_cell(readings.get(metric)) for metric in metrics)) for case, readings in by_case.items()]
    has_passes = any(reading.noun == OPERATOR for reading in report.results)
    columns = (metric.words if has_passes else metric.words_without_pass for metric in metrics)
    table = Table(("case", *columns), rows, tuple(range(1, len(metrics) + 1)))
    gaps = list(
        dict.fromkeys((one.case, one.status, one.reason or "") for one in report.results if one.status is not Status.OK)
    )
    tally = Counter(status for _, status in {(case, status) for case, status, _ in gaps})
    title = ", ".join(
        [counted(len(by_case), "case"), *(f"{count} {status}" for status, count in sorted(tally.items()))]
    )
    sections = (
        [Section("Not measured", Verdict.UNSURE, table=Table(("case", "status", "reason"), gaps))] if gaps else []
    )
    spread = "A time is its best sample, then how much slower its worst was. "
    spread += "Memory is the process's peak above the inputs, and allocator is MXNet's own share of it."
    return Document(
        Section(f"{phrases.build(report.build)}: {title}", table=table),
        [*_faults(report.results), *of_throughput.of_run(report), *_where_time_goes(report.results), *sections],
        Section(
            lines=[
                *report.notes,
                spread,
                *phrases.setting(report, report.conditions),
            ]
        ),
    )


def _cell(reading: Reading | None) -> str:
    if reading is None or reading.value is None:
        return reading.status if reading else ""
    spread = f" {reading.spread[1] / reading.value - 1:+4.0%}" if reading.spread and reading.value else ""
    return reading.amount + spread


def _faults(results: Sequence[Reading]) -> list[Section]:
    by_family: dict[str, list[str]] = defaultdict(list)
    for one in results:
        if one.value is not None and (fault := one.metric.meter.fault(one.value)):
            by_family[one.metric.meter.family].append(f"{one.case} {fault}.")
    return [Section(f"{family.capitalize()}s", Verdict.WORSE, lines) for family, lines in by_family.items()]


def _where_time_goes(results: Sequence[Reading]) -> list[Section]:
    sections = []
    for metric in PASS_TIMES:
        costs = {one: one.calls * one.value for one in results if one.calls and one.value and one.metric is metric}
        if total := sum(costs.values()):
            by_operator: dict[str, float] = defaultdict(float)
            for reading, cost in costs.items():
                by_operator[reading.operator] += cost
            shares = ", ".join(
                f"{name} {by_operator[name] / total:.0%}"
                for name in sorted(by_operator, key=lambda name: -by_operator[name])[:6]
            )
            dearest = sorted(costs, key=lambda one: -costs[one])[:_MOST_LAYERS]
            rows = [
                (one.case, str(one.calls), phrases.amount(costs[one], metric), f"{costs[one] / total:.1%}")
                for one in dearest
            ]
            title = f"Where the model's {phrases.METRIC_NAMES[metric]} goes, with each layer measured alone"
            lines = [f"They add up to {phrases.amount(total, metric)}: {shares}.", *_not_added(results, metric)]
            table = Table(("layer", "calls", "total", "share"), rows, (1, 2, 3))
            sections.append(Section(title, lines=lines, table=table))
    return sections


def _not_added(results: Sequence[Reading], metric: Metric) -> list[str]:
    lacking = [one.case for one in results if one.calls and one.metric is metric and one.value is None]
    return [f"The sum leaves out {counted(len(lacking), 'layer')} without a time: {some(lacking)}."] if lacking else []


def describe_coverage(report: CoverageReport) -> Document:
    return of_coverage.describe(report, report.build)


def describe_cases(listing: CaseList) -> Document:
    lead = Section(counted(len(listing.cases), "case"), table=case_table(listing.cases))
    return Document(lead, closing=Section(lines=[*listing.notes, *filter(None, [phrases.left_out(listing.left_out)])]))


def case_table(cases: Sequence[Case]) -> Table:
    of_model = any(case.calls for case in cases)
    rows = [
        (
            case.label,
            str(case.calls or "") if of_model else catalog.category_of(case.label),
            "yes" if case.backward else "no",
            _arguments(case),
        )
        for case in cases
    ]
    return Table(("case", "calls" if of_model else "category", "backward", "inputs and attributes"), rows)


def _arguments(case: Case) -> str:
    attrs = (f"{key}={value}".replace(" ", "") for key, value in case.attrs.items())
    return " ".join([*(tensor.text for tensor in case.inputs.values()), *attrs])
