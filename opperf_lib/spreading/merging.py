"""Joins the reports of shards into the report of the whole run."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from opperf_lib import catalog
from opperf_lib.compare.comparison import Comparison, Result
from opperf_lib.errors import BadInput
from opperf_lib.records import BuildInfo
from opperf_lib.runner.plan import selection_digest
from opperf_lib.runner.run import RunReport
from opperf_lib.sweeping.sweep import Sweep
from opperf_lib.system import variables

Report = RunReport | Comparison

_MUST_AGREE = (
    "kind",
    "build",
    "base",
    "head",
    "device",
    "dtype",
    "threads",
    "tune_malloc",
    "threshold",
    "memory_floor",
    "selection",
    "seed",
)
_ORDER = {label: position for position, label in enumerate(catalog.CASES)}


def merge(reports: Sequence[tuple[str, Report]]) -> Report:
    """Each shard judged its cases at the error rate of the whole run, so no verdict changes."""
    first_name, first = reports[0]
    for name, report in reports:
        for key in _MUST_AGREE:
            ours, theirs = (_describe(getattr(one, key, None)) for one in (first, report))
            if ours != theirs:
                difference = (
                    "they chose other cases"
                    if key == "selection"
                    else f"{key} is {ours} in one and {theirs} in the other"
                )
                raise BadInput(f"{first_name} and {name} are not shards of one run: {difference}.")
    _check_complete(reports)
    machines = dict.fromkeys(machine for _, report in reports for machine in (report.machine, *report.other_machines))
    results = sorted(
        (result for _, report in reports for result in report.results),
        key=lambda one: _ORDER.get(one.case, len(_ORDER)),
    )
    asked = [one for one in results if not (isinstance(one, Result) and one.is_follow_up)]
    if isinstance(first, Sweep):  # its results are of draws, which no plan lists
        first = Sweep.of_shards([report for _, report in reports if isinstance(report, Sweep)])
    elif first.shard and selection_digest((one.case, one.metric) for one in asked) != first.selection:
        raise BadInput("the shards do not hold one result for each case and metric of their run. Run them again.")
    notes = tuple(dict.fromkeys(note for _, report in reports for note in report.notes))
    machines_and_notes: dict[str, Any] = {"other_machines": tuple(machines)[1:], "notes": notes}
    if isinstance(first, Comparison):
        explanations = (one for _, report in reports if isinstance(report, Comparison) for one in report.explanations)
        first = replace(first, explanations=tuple(explanations))
    return replace(first, shard=None, results=tuple(results), **machines_and_notes)  # type: ignore[arg-type]


def _describe(value: object) -> str:
    if not isinstance(value, BuildInfo):
        return str(value)
    settings = variables.listed(variables.of_a_series(tuple(value.variables.items())))
    files = value.fingerprint and f"files {value.fingerprint}"
    threads = f"{value.processes} processes of {value.threads}" if value.processes > 1 else value.threads
    details = (value.version, files, value.device, value.dtype, threads, settings, " ".join(value.features or ()))
    told = [str(detail) for detail in (*details, value.model, *value.added) if detail]
    return f"{value.commit or value.name} ({'; '.join(told)})"


def _check_complete(reports: Sequence[tuple[str, Report]]) -> None:
    shards = [(report.shard.number, report.shard.count) if report.shard else (1, 1) for _, report in reports]
    counts = sorted({count for _, count in shards})
    if len(counts) > 1:
        raise BadInput(f"the reports come from splits of different sizes: {', '.join(map(str, counts))}.")
    seen, count = Counter(number for number, _ in shards), counts[0]
    if twice := [f"{number}/{count}" for number, times in seen.items() if times > 1]:
        raise BadInput(f"shards given more than once: {', '.join(twice)}.")
    if missing := [f"{number}/{count}" for number in range(1, count + 1) if number not in seen]:
        raise BadInput(f"missing shards: {', '.join(missing)}.")
