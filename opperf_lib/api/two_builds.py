"""The functions that judge one side against another."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Unpack, cast

from opperf_lib.affected.choosing import affected_between
from opperf_lib.api import sweeps
from opperf_lib.api.keywords import (
    Cluster,
    Comparing,
    File,
    Judging,
    Measuring,
    Option,
    check_keywords,
    duration,
    flag_of,
)
from opperf_lib.api.one_build import profile
from opperf_lib.api.reports import check_cluster, finish, working
from opperf_lib.api.request import UserRequest
from opperf_lib.bisecting import bisection
from opperf_lib.bisecting.bisection import Bisection
from opperf_lib.builds.locate import Locator
from opperf_lib.compare import accept
from opperf_lib.compare.comparison import Comparison, Explained
from opperf_lib.compare.values import agreement
from opperf_lib.errors import BadInput
from opperf_lib.explain import explaining
from opperf_lib.explain.both import Both
from opperf_lib.explain.explaining import MOST_EXPLAINED, Explainer
from opperf_lib.explain.one_build import Profiled
from opperf_lib.records import PASS_TIMES
from opperf_lib.report import alarms
from opperf_lib.runner.plan import Plan, Progress
from opperf_lib.spreading import cluster as dask_cluster
from opperf_lib.spreading.jobs import CompareJob
from opperf_lib.sweeping import sweeper
from opperf_lib.sweeping.sweep import Sweep

Affected = Annotated[bool, Option("Only the operators that the diff touches.")]


def compare(
    base: File,
    head: File | None = None,
    *,
    affected: Affected = False,
    explain: Annotated[bool, Option("Also say why, for the worst few regressions.")] = False,
    sweep: Annotated[bool, Option("Also sweep the operators, for sweep_seconds or else a minute.")] = False,
    cluster: Cluster = None,
    **options: Unpack[Comparing],
) -> Comparison:
    """Judge `head` against `base`, in pairs. `base` alone is a range, such as `main...HEAD`."""
    check_cluster(cluster, options)
    with working(options, Comparison) as progress:
        request = UserRequest(options, Comparing, affected=affected)
        job, plan = _comparison_to_make(request, base, head)
        least = _least_agreement(request, plan)
        seconds = request.settings.sweep_seconds or sweeper.SECONDS
        sweeping = sweeps.job_for(request, job, plan, seconds, seed=0) if sweep else None
        telling = replace(job, on_alarm=alarms.announcer(request.acceptances, request.own_labels))
        report = dask_cluster.measure(cluster, job, plan, progress) if cluster else telling(plan, progress)
        assert isinstance(report, Comparison)
        if sweeping:
            swept = sweeps.carry_out(sweeping, plan, cluster, progress)
            report, plan = swept.after(report), replace(plan, chosen=(*plan.cases, *swept.calls), shard=None)
        report = accept.apply(report, request.acceptances, request.own_labels)
        report = report if least is None else report.with_least_agreement(least)
        if worst := explaining.regressions(report)[: MOST_EXPLAINED if explain else 0]:
            report = _explainer(job, plan, progress).explained(report, worst)
    finish(report, options)
    return report


def sweep(
    base: File,
    head: File | None = None,
    *,
    max_time: Annotated[
        float | str | None,
        Option("How long it takes in all, once the builds are there; default 60s.", "DURATION", parse=duration),
    ] = None,
    seed: Annotated[int, Option("Another number gives other draws; default 0.", "N", parse=int)] = 0,
    affected: Affected = False,
    cluster: Cluster = None,
    **options: Unpack[Comparing],
) -> Sweep:
    """Search the chosen operators for calls on which `head` differs from `base`, and say where those lie."""
    check_cluster(cluster, options)
    if options.get("least_agreement") is not None:
        raise BadInput("--least-agreement is for `opperf compare`: a sweep holds no draw to it.")
    with working(options, Sweep) as progress:
        request = UserRequest(options, Comparing, usual_metrics=PASS_TIMES, affected=affected)
        seconds = sweeper.SECONDS if max_time is None else duration(max_time)
        sides, plan = _comparison_to_make(request, base, head)
        swept = sweeps.carry_out(sweeps.job_for(request, sides, plan, seconds, seed), plan, cluster, progress)
        report = cast(Sweep, accept.apply(swept, request.acceptances, request.own_labels))
    finish(report, options)
    return report


def explain(
    base: File,
    head: File | None = None,
    *,
    most: Annotated[
        int, Option(f"How many changes to explain; default {MOST_EXPLAINED}.", "N", parse=int)
    ] = MOST_EXPLAINED,
    callgrind: Annotated[
        bool,
        Option("Without hardware counters, count instructions with valgrind, which takes a minute or so; the default."),
    ] = True,
    remedies: Annotated[bool, Option("End by trying the settings that the evidence points to; the default.")] = True,
    **options: Unpack[Comparing],
) -> Explained | Profiled:
    """Confirm how `head` differs from `base`, and say why, for the `most` largest changes.

    `base` alone is a range, or else the one build whose time and memory are accounted for.
    """
    if most < 1:
        raise BadInput(f"cannot explain {most} changes: give a number above 0.")
    if head is None and not _is_range(str(base)):
        return profile(base, most=most, **_of_one_build(options))
    with working(options, Comparison) as progress:
        job, plan = _comparison_to_make(UserRequest(options, Comparing, with_layers=False), base, head)
        report = Explained(**vars(replace(job(plan, progress), kind=Explained.kind)))
        explainer = replace(_explainer(job, plan, progress), callgrind=callgrind, tells_early=True)
        report = explainer.explained(report, explaining.most_telling(report)[:most])
        if remedies:
            report = replace(report, explanations=tuple(explainer.remedied(report, one) for one in report.explanations))
    finish(report, options)
    return report


def build_both(base: File, head: File | None = None, *, affected: bool = False, **options: Unpack[Comparing]) -> None:
    """Put in the cache the builds that `compare` would need."""
    with working(options, Comparison):
        job, plan = _comparison_to_make(UserRequest(options, Comparing, affected=affected), base, head)
        if plan.chosen:
            job.builds()


def bisect(
    good: str,
    bad: str,
    *,
    explain: Annotated[bool, Option("End by saying why that commit is worse; the default.")] = True,
    **options: Unpack[Judging],
) -> Bisection:
    """Find the revision that made a case worse, and say why it is."""
    with working(options, Comparison) as progress:
        request = UserRequest(options, Judging, with_layers=False)
        conditions, rules, plan = request.conditions, request.rules, request.plan(good)
        report = bisection.bisect(
            request.locator, good, bad, plan, conditions, rules, timeout=request.timeout, progress=progress
        )
        if explain and (worst := explaining.regressions(report)):
            base, head = (request.locator.word_for(one.name, one.commit) for one in (report.base, report.head))
            job = CompareJob(request.locator, base, head, conditions, rules, request.timeout)
            report = _explainer(job, plan, progress).explained(report, worst)
    finish(report, options)
    return report


def _comparison_to_make(request: UserRequest, base: File, head: File | None) -> tuple[CompareJob, Plan]:
    request.notice_working_tree(base, head)
    ends = _ends(request.locator, str(base), None if head is None else str(head))
    base_conditions, head_conditions = request.sides
    job = CompareJob(
        request.locator,
        *ends,
        base_conditions,
        request.rules,
        request.timeout,
        head_conditions,
        request.additions_of_sides,
    )
    plan = request.plan(job.base, None if request.affected else job.head)  # the diff may spare the head its compile
    return job, _only_affected(request, plan, job) if request.affected else plan


def _least_agreement(request: UserRequest, plan: Plan) -> float | None:
    """A bound that nothing would be held to is refused, or the check would pass unseen."""
    if (typed := request.given.get("least_agreement")) is None:
        return None
    base, head = request.sides
    answering = [case for case, metric in replace(plan, shard=None).series if not metric.is_backward]
    if not any(agreement.is_given_for(case, base.dtype, head.dtype) for case in answering):
        raise BadInput("--least-agreement needs a forward metric of a --model, or of any case in two float dtypes.")
    return agreement.parse_least(typed)


def _explainer(job: CompareJob, plan: Plan, progress: Progress) -> Explainer:
    builds = Both(*job.builds())
    conditions = Both(job.conditions, job.head_conditions or job.conditions)
    return Explainer(builds, conditions, plan.cases, job.locator, job.timeout, progress=progress)


def _is_range(word: str) -> bool:
    """git allows no name of a revision to begin or end with a slash, so `../mxnet/python` is a path."""
    return ".." in word and ".." not in Path(word).parts and not os.path.lexists(word)


def _of_one_build(options: Mapping[str, Any]) -> Measuring:
    check_keywords(options, Comparing)
    given = {key: value for key, value in options.items() if key in Measuring.__optional_keys__}
    if key := next((key for key, value in options.items() if value and key not in given), None):
        raise BadInput(f"{flag_of(key)} is for two sides. To compare settings, name the build twice.")
    return cast(Measuring, given)


def _ends(locator: Locator, base: str, head: str | None) -> tuple[str, str]:
    dots = ""
    if head is None:
        dots = "..." if "..." in base else ".."
        if not _is_range(base):
            raise BadInput("compare needs two builds, or a range such as main...HEAD.")
        base, head = (end or "HEAD" for end in base.split(dots, 1))
    for word in (base, head):
        locator.check(word)
    return locator.fork_point(base, head) if dots == "..." else base, head


def _only_affected(request: UserRequest, plan: Plan, job: CompareJob) -> Plan:
    repository, workspace = request.locator.sources, request.workspace
    if repository is None:
        raise BadInput(
            "--affected reads a diff, so it needs revisions: give --repo, or work in a workspace made with --repo."
        )
    inside = workspace and workspace.root != repository.path and workspace.root.is_relative_to(repository.path)
    ignored = workspace.root.relative_to(repository.path).as_posix() if workspace and inside else None
    found = affected_between(
        repository,
        request.locator.commit_of(job.base) or repository.resolve(job.base),
        request.locator.commit_of(job.head) or repository.resolve(job.head),
        plan.chosen,
        ignored,
        request.locator.recipe,
        is_of_mxnet=request.locator.revisions.is_of_mxnet,
    )
    return replace(plan, chosen=found.cases, notes=(*plan.notes, *found.notes))
