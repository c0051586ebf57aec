"""The functions about one build."""

from dataclasses import replace
from typing import Annotated, Unpack

from opperf_lib import catalog
from opperf_lib.api.keywords import Choice, Cluster, File, Measuring, Option, duration
from opperf_lib.api.reports import check_cluster, finish, working
from opperf_lib.api.request import UserRequest
from opperf_lib.catalog import coverage as catalog_coverage
from opperf_lib.explain import one_build
from opperf_lib.explain.explaining import MOST_EXPLAINED
from opperf_lib.explain.one_build import Profiled
from opperf_lib.protocol import messages
from opperf_lib.records import Conditions
from opperf_lib.report.of_build import CaseList, CoverageReport
from opperf_lib.runner import recording
from opperf_lib.runner.machine import this_machine
from opperf_lib.runner.pool import WorkerPool
from opperf_lib.runner.run import DEFAULT_BUDGET, RunReport
from opperf_lib.spreading import cluster as dask_cluster
from opperf_lib.spreading.jobs import RunJob


def run(
    build: File | None = None,
    *,
    budget: Annotated[
        float | str,
        Option(f"Sampling time for each timing; default {DEFAULT_BUDGET * 1000:g}ms.", "DURATION", parse=duration),
    ] = DEFAULT_BUDGET,
    cluster: Cluster = None,
    **options: Unpack[Measuring],
) -> RunReport:
    """Measure one build."""
    check_cluster(cluster, options)
    with working(options, RunReport) as progress:
        request = UserRequest(options, Measuring)
        word = request.build_or_default(None if build is None else str(build))
        job = RunJob(request.locator, word, request.conditions, duration(budget), request.timeout)
        plan = request.plan(word)
        report = dask_cluster.measure(cluster, job, plan, progress) if cluster else job(plan, progress)
    assert isinstance(report, RunReport)
    finish(report, options)
    return report


def profile(build: File, *, most: int = MOST_EXPLAINED, **options: Unpack[Measuring]) -> Profiled:
    """Where the time and memory go, for the `most` largest readings. `explain` with one build comes here."""
    with working(options, Profiled) as progress:
        request = UserRequest(options, Measuring, usual_metrics=one_build.USUAL_METRICS, with_layers=False)
        word = request.build_or_default(str(build))
        plan, conditions = request.plan(word), request.conditions
        measured = RunJob(request.locator, word, conditions, DEFAULT_BUDGET, request.timeout)(plan, progress)
        readings = one_build.dearest(measured.results, most)
        accounts = one_build.accounts_of(
            readings, request.locator.build(word), plan, conditions, request.timeout, progress
        )
    report = Profiled(**vars(replace(measured, kind=Profiled.kind)), explanations=accounts)
    finish(report, options)
    return report


def list_cases(build: File | None = None, **options: Unpack[Choice]) -> CaseList:
    """The chosen cases. Only a model's layers, a script's calls and a workspace's own benchmarks need the `build`."""
    with working(options, CaseList) as progress:
        request, word = UserRequest(options, Choice), None if build is None else str(build)
        plan = request.plan(word)
        cases, notes = {case.label: case.brief for case in plan.cases}, list(plan.notes)
        for script in (case for case in plan.cases if case in request.scripts):
            calls, about_them = recording.calls_of(
                script, request.locator.build(request.build_or_default(word)), progress
            )
            for call in calls:
                earlier = cases.get(call.label)
                cases[call.label] = replace(call, calls=(call.calls or 0) + ((earlier and earlier.calls) or 0))
            notes += about_them
    listing = CaseList(cases=tuple(cases.values()), left_out=plan.left_out, notes=tuple(notes))
    finish(listing, options)
    return listing


def coverage(build: File | None = None, **options: Unpack[Choice]) -> CoverageReport:
    """Check a build's operators against the catalogue."""
    with working(options, CoverageReport):
        request = UserRequest(options, Choice)
        own = request.workspace.own_cases if request.workspace else []
        word = request.build_or_default(None if build is None else str(build))
        with WorkerPool(request.locator.build(word), Conditions()) as pool:
            info, registry = pool.identify(), pool.ask(messages.ListOperators())
    found = catalog_coverage.coverage(registry, catalog.OPERATORS | {case.operator for case in own})
    report = CoverageReport(**vars(found), build=info, machine=this_machine())
    finish(report, options)
    return report
