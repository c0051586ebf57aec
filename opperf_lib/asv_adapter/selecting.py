"""Narrows what asv would run. The classes list every case and metric, and a run takes only some."""

from collections.abc import Callable
from typing import Any

from opperf_lib import catalog
from opperf_lib.archive.results import Series, is_ours, series_of
from opperf_lib.asv_adapter.context import Context
from opperf_lib.catalog import code
from opperf_lib.catalog.case import Case, Suite
from opperf_lib.records import TRACKED_METRICS, USUAL_METRICS
from opperf_lib.workspace.workspace import Workspace

_LARGE_TIMEOUT = 1200.0


def narrow(benchmarks: Any, *, by_pattern: bool) -> None:
    """Narrows the selection for all the variants together.

    A pattern reaches the large suite, and metrics that are not usual, only if it matches nothing else.
    """
    variants = [context.workspace for context in Context.current.command.contexts]
    cases = cases_by_label(benchmarks)
    keep(benchmarks, lambda series: series.case in cases and series.metric in cases[series.case].metrics)
    if not by_pattern:
        wanted = {(case.label, metric) for one in variants for case, metric in one.plan.series}
        keep(
            benchmarks, lambda series: (series.case, series.metric) in wanted and _is_usual(series, cases[series.case])
        )
    elif not Context.current.selects_exactly:
        if all(one.settings.suite is not Suite.LARGE for one in variants):
            _prefer(benchmarks, lambda series: cases[series.case].suite is not Suite.LARGE)
        _prefer(benchmarks, lambda series: series.metric.leader is None)
        _prefer(benchmarks, lambda series: _is_usual(series, cases[series.case]))
    for name, chosen in selected(benchmarks).items():
        if any(cases[series.case].suite is Suite.LARGE for series in chosen.values()):
            benchmarks[name] = benchmarks[name] | {"timeout": _LARGE_TIMEOUT}
        if limits := [run.with_a_run for series in chosen.values() if (run := cases[series.case].whole_run)]:
            benchmarks[name] = benchmarks[name] | {"timeout": max(limits)}


def cases_by_label(benchmarks: Any = None) -> dict[str, Case]:
    """The cases that opperf's classes list, and the user's own among these `benchmarks` of asv."""
    folder = Context.current.workspace.benchmark_dir
    own_code = {case.label: case for case in code.cases_in(folder, (benchmarks or {}).values())}
    variants = [one for context in Context.current.command.contexts for one in context.workspace.with_variants]
    return catalog.CASES | own_code | {case.label: case for one in variants for case in (*one.own_cases, *one.cases)}


def for_variant(benchmarks: Any, workspace: Workspace, *, by_pattern: bool) -> Any:
    """A copy, with only this variant's dtypes, devices and, unless a pattern chose them, cases."""
    own, settings, labels = benchmarks.filter_out(set()), workspace.settings, {case.label for case in workspace.cases}
    keep(own, lambda series: series.dtype in settings.dtypes and series.device in settings.devices)
    keep(own, lambda series: by_pattern or series.case in labels)
    return own


def selected(benchmarks: Any) -> dict[str, dict[int, Series]]:
    """Maps each benchmark's name to its selected series, by their place in it."""
    listed = {name: series_of(name, benchmark["params"]) for name, benchmark in benchmarks.items()}
    places = benchmarks.benchmark_selection  # None for a benchmark without parameters
    return {name: {at: every[at] for at in places[name] or [0]} for name, every in listed.items()}


def keep(benchmarks: Any, is_wanted: Callable[[Series], bool]) -> None:
    """Narrows opperf's classes only. A user's own run unless asv's --bench leaves them out."""
    for name, chosen in selected(benchmarks).items():
        if not is_ours(name, benchmarks[name]["params"]):
            continue
        benchmarks.benchmark_selection[name] = [at for at, series in chosen.items() if is_wanted(series)]
        if not benchmarks.benchmark_selection[name]:
            del benchmarks[name]


def _prefer(benchmarks: Any, is_preferred: Callable[[Series], bool]) -> None:
    if any(is_preferred(series) for chosen in selected(benchmarks).values() for series in chosen.values()):
        keep(benchmarks, is_preferred)


def _is_usual(series: Series, case: Case) -> bool:
    usual = TRACKED_METRICS if Context.current.command.judges else USUAL_METRICS
    return series.metric in usual or series.metric in case.extra_metrics
