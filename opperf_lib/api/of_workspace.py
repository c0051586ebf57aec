"""The functions about a workspace's history."""

import functools
import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Annotated, Unpack

from opperf_lib.api.keywords import Choice, Jobs, OfCases, Option, duration
from opperf_lib.api.reports import finish, working
from opperf_lib.api.request import UserRequest
from opperf_lib.archive.changes import State
from opperf_lib.archive.status_report import StatusReport
from opperf_lib.archive.timeline import Timeline
from opperf_lib.archive.track_report import TrackReport
from opperf_lib.catalog.code import CodeCase
from opperf_lib.compare.verdicts import Rules
from opperf_lib.errors import BadInput
from opperf_lib.records import TRACKED_METRICS, Metric
from opperf_lib.report import listing
from opperf_lib.status.problems import Problem
from opperf_lib.workspace.workspace import Workspace

log = logging.getLogger("opperf_lib")


def track(
    revisions: str | None = None,
    *,
    steps: Annotated[int | None, Option("At most N of the revisions, evenly spaced.", "N", parse=int)] = None,
    max_time: Annotated[
        float | str | None,
        Option("Stop after this long, as in 5h, and publish what there is.", "DURATION", parse=duration),
    ] = None,
    jobs: Jobs = None,
    on_report: Callable[[TrackReport], None] | None = None,
    **options: Unpack[Choice],
) -> TrackReport:
    """Measure what a workspace lacks, judge neighbours, and publish its site.

    Findings count as new until the report has been written and `on_report` has returned.
    """
    from opperf_lib.tracking import loop  # it imports asv, which nothing else here needs

    if steps is not None and steps < 1:
        raise BadInput(f"cannot take {steps} steps: give a number above 0.")

    def report(finished: TrackReport) -> None:
        finish(finished, options)
        if on_report:
            on_report(finished)

    with working(options, TrackReport) as progress:
        request = UserRequest(options, Choice, usual_metrics=TRACKED_METRICS, with_layers=False)
        for keyword, key in (("repo", "repo"), ("mxnet", "mxnet"), ("python", "python"), ("with_", "packages")):
            if options.get(keyword):
                raise BadInput(f'track takes the "{key}" of its workspace.')
        workspace = Workspace.require(request.folder)
        variants = [workspace.under(name)] if (name := options.get("variant")) else workspace.with_variants
        return loop.track(
            workspace,
            revisions,
            steps=steps,
            max_seconds=None if max_time is None else duration(max_time),
            progress=progress,
            on_preview=functools.partial(log.info, "The site is at %s while the verdicts are worked out"),
            variants=[_narrowed(variant, request, jobs) for variant in variants],
            on_report=report,
        )


def _narrowed(workspace: Workspace, request: UserRequest, jobs: int | None) -> Workspace:
    if jobs is not None:
        workspace = replace(workspace, settings=replace(workspace.settings, jobs=Rules(jobs=jobs).jobs))
    if request.given.get("long_run") is False:
        workspace = replace(workspace, settings=replace(workspace.settings, long_run=False))
    if not request.makes_a_choice:
        return workspace
    plan = UserRequest(
        {**request.given, "variant": workspace.variant}, usual_metrics=TRACKED_METRICS, with_layers=False
    ).plan(None)
    if plan.long_run is None and not request.given.get("metric"):
        plan = replace(plan, long_run=True)
    return replace(workspace, choice=replace(plan, chosen=tuple(workspace.labelled(plan.chosen))))


def status(
    *,
    all_: Annotated[bool, Option("Also list the problems that are fixed or accepted.")] = False,
    **options: Unpack[Choice],
) -> StatusReport:
    """List a workspace's problems from what it has stored, what to fix first at the top. Nothing is measured."""
    with working(options, StatusReport):
        request = _StoredRequest(options, Choice, usual_metrics=tuple(Metric), with_layers=False)
        if options.get("repo"):
            raise BadInput('status takes the "repo" of its workspace.')
        workspace = request.workspace or Workspace.require(request.folder)
        timeline = _timeline(workspace)
        plan = request.plan(None) if request.makes_a_choice else None
        has_cases = any(options.get(key) for key in OfCases.__optional_keys__ - {"variant"})
        labels = {case.label for case in workspace.labelled(plan.cases)} if plan and has_cases else None

        def is_chosen(problem: Problem) -> bool:
            is_of_the_cases = labels is None or problem.series.case in labels
            is_of_the_metrics = plan is None or problem.series.metric in plan.metrics
            return (all_ or problem.state is State.OPEN) and is_of_the_cases and is_of_the_metrics

        report = listing.status(timeline.only(workspace.environment) if workspace.variant else timeline, is_chosen)
        finish(report, options)
        return report


class _StoredRequest(UserRequest):
    def _benchmarks(self, build: str | None, head: str | None) -> Sequence[CodeCase]:
        return self.workspace.listed_benchmarks() if self.workspace else ()


def _timeline(workspace: Workspace) -> Timeline:
    """Reading takes no lock, so it need not wait for a run, unless a damaged file has to be set aside."""
    try:
        return workspace.timeline()
    except BadInput:
        with workspace.locked():
            return workspace.timeline()
