"""The commands that judge one build against another: compare, bisect and merge."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from opperf_lib.builds.locate import Locator
from opperf_lib.catalog.selection import MOST_SHARDS
from opperf_lib.cli import options, progress
from opperf_lib.cli.request import Request
from opperf_lib.compare import accept, cluster, merging
from opperf_lib.compare.affected import affected_between
from opperf_lib.compare.bisection import bisect
from opperf_lib.compare.comparison import Comparison
from opperf_lib.compare.jobs import CompareJob
from opperf_lib.compare.verdicts import Verdict
from opperf_lib.errors import BadInput, CannotMeasure
from opperf_lib.runner.plan import Plan


@click.command("compare")
@click.argument("base")
@click.argument("head", required=False)
@options.cases
@click.option("--affected", is_flag=True, help="Only the operators that the diff touches.")
@options.measuring
@options.judging
@options.fail_on
@click.option("--build-only", is_flag=True, help="Stop once both builds are in the cache.")
@options.repo
@options.cluster
@options.reports()
def compare_command(base: str, head: str | None, fail_on: str, build_only: bool, **given: Any) -> int:
    """Judge HEAD against BASE, measured in pairs.

    In place of the two, main...HEAD compares HEAD with the point where it left main. Revisions
    need --repo, or a workspace made with it.
    """
    request = Request(**given)
    with progress.shown() as show:
        job = CompareJob(
            request.locator, *_ends(request.locator, base, head), request.conditions, request.rules, request.timeout
        )
        plan = request.plan(job.base)
        if request.affected:
            plan = _only_affected(request, plan, job)
        if build_only:
            for word in (job.base, job.head) if plan.chosen else ():
                request.locator.build(word)
            return 0
        report = cluster.measure(request.cluster, job, plan, show) if request.cluster else job(plan, show)
    assert isinstance(report, Comparison)
    report = accept.apply(report, request.settings.accept)
    request.deliver(report)
    return _exit_code(report, fail_on)


@click.command("bisect")
@click.argument("good")
@click.argument("bad")
@options.cases
@options.measuring
@options.judging
@options.repo
@options.reports()
def bisect_command(good: str, bad: str, **given: Any) -> None:
    """Find the commit that made a case worse.

    It follows the chosen case and metric that differs most between GOOD and BAD. After an
    interruption, the same command goes on where it stopped.
    """
    request = Request(**given)
    with progress.shown() as show:
        conditions, rules = request.conditions, request.rules
        report = bisect(
            request.locator, good, bad, request.plan(good), conditions, rules, timeout=request.timeout, progress=show
        )
    request.deliver(report)


@click.command("merge")
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@options.fail_on
@options.reports()
def merge_command(files: tuple[Path, ...], fail_on: str, **given: Any) -> int:
    """Join the JSON reports of shards.

    Given one whole report, it turns that into another format.
    """
    if len(files) > MOST_SHARDS:
        raise BadInput(f"more than the limit of {MOST_SHARDS:,} reports.")
    report = merging.merge([(str(path), merging.read_report(path)) for path in files])
    Request(**given).deliver(report)
    return _exit_code(report, fail_on) if isinstance(report, Comparison) else 0


def _ends(locator: Locator, base: str, head: str | None) -> tuple[str, str]:
    dots = ""
    if head is None:
        dots = "..." if "..." in base else ".."
        if dots not in base:
            raise BadInput("compare needs two builds, or a range such as main...HEAD.")
        base, head = (end or "HEAD" for end in base.split(dots, 1))
    for word in (base, head):
        locator.check(word)
    return locator.fork_point(base, head) if dots == "..." else base, head


def _only_affected(request: Request, plan: Plan, job: CompareJob) -> Plan:
    repository, workspace = request.locator.sources, request.workspace
    if repository is None:
        raise BadInput(
            "--affected reads a diff, so it needs revisions: give --repo, or work in a workspace made with --repo."
        )
    inside = workspace and workspace.root != repository.path and workspace.root.is_relative_to(repository.path)
    ignored = workspace.root.relative_to(repository.path).as_posix() if workspace and inside else None
    found = affected_between(
        repository, repository.resolve(job.base), repository.resolve(job.head), plan.chosen, ignored
    )
    return replace(plan, chosen=found.cases, notes=(*plan.notes, *found.notes))


def _exit_code(comparison: Comparison, fail_on: str) -> int:
    # A shard may hold only cases that neither build has. That says nothing of the whole run.
    if comparison.results and not comparison.shard and comparison.count(Verdict.SKIPPED) == len(comparison.results):
        raise CannotMeasure("no case ran on either build.")
    unsure = fail_on == Verdict.UNSURE and comparison.count(Verdict.UNSURE)
    return int(bool(unsure) or any(result.is_alarm for result in comparison.results))
