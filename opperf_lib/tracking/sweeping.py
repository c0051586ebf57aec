"""Sweeps each new revision, with the operators in rotation, and lets the gravest finds join the history."""

import itertools
import logging
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import fields, replace

from opperf_lib.archive import sweep_files, verdict_files
from opperf_lib.archive.changes import State
from opperf_lib.archive.sweep_files import Find, StoredSweep
from opperf_lib.archive.verdict_files import Span, StoredComparison
from opperf_lib.builds.git import Commit
from opperf_lib.catalog.case import Case, operator_of
from opperf_lib.compare import accept
from opperf_lib.compare.comparison import Comparison, Result
from opperf_lib.compare.verdicts import Verdict
from opperf_lib.errors import CannotMeasure
from opperf_lib.records import PASS_TIMES
from opperf_lib.runner.machine import this_machine
from opperf_lib.runner.plan import Plan, Progress, selection_digest
from opperf_lib.sweeping import quantities, sweeper
from opperf_lib.sweeping.sweep import Change, Region, Sweep
from opperf_lib.system import deadline
from opperf_lib.wording import some
from opperf_lib.workspace.workspace import Workspace

log = logging.getLogger(__name__)

MOST_FOLLOWED = 24
MOST_OF_A_REVISION = 3
_SECONDS_OF_AN_OPERATOR = 6
_REVISIONS_FILLED_IN = 10
_TIME_TO_SPARE = 3  # times a sweep's own, since what it finds must still be measured and judged

Sweeper = Callable[..., Sweep]  # `sweeper.sweep`, or what stands in for it


def steps_to_sweep(workspace: Workspace, unreported: Sequence[StoredComparison]) -> list[StoredComparison]:
    """The steps that are new, the newest first. An application's MXNet does not change, and a choice is no rotation."""
    if not workspace.settings.sweep_seconds or workspace.choice or not workspace.revisions.is_of_mxnet:
        return []
    if workspace.settings.conditions[0].processes > 1:  # the screen has one on each side
        return []
    swept = {one.head for one in _sweeps_of(workspace)}
    new = {
        one.head: one
        for one in reversed(unreported)
        if one.span is Span.STEP and one.environment == workspace.environment and not one.fills_in
    }
    new = {head: one for head, one in new.items() if one.comparison.machine.name == this_machine().name}
    steps = [new[commit.hash] for commit in reversed(workspace.history) if commit.hash in new.keys() - swept]
    return [one for one in steps if all(map(workspace.revisions.is_at_hand, (one.base, one.head)))]


def at_hand(workspace: Workspace) -> list[Commit]:
    """The latest revisions that this machine has measured, and can measure again with no compile."""
    measured = (commit for commit in reversed(workspace.history) if workspace.result_file(commit.hash).exists())
    latest = itertools.islice(measured, _REVISIONS_FILLED_IN)
    return [commit for commit in latest if workspace.revisions.is_at_hand(commit.hash)][::-1]


def sweep_steps(workspace: Workspace, steps: Sequence[StoredComparison], progress: Progress, sweep: Sweeper) -> None:
    """Stores the cases that join the history, and as news their verdicts on the step that was swept."""
    for step in steps:
        if deadline.seconds_left() < workspace.settings.sweep_seconds * _TIME_TO_SPARE:
            log.warning("Too little time is left to sweep %s", step.comparison.head.name)
            break
        try:
            found = _sweep(workspace, step, progress, sweep)
        except CannotMeasure as error:
            log.warning("%s is not swept: %s", step.comparison.head.name, error)
            continue
        if found:
            _store(workspace, step, found)


def _sweeps_of(workspace: Workspace) -> list[StoredSweep]:
    return [one for one in sweep_files.load_all(workspace.results_dir) if one.variant == workspace.variant]


def _sweep(workspace: Workspace, step: StoredComparison, progress: Progress, sweep: Sweeper) -> Sweep | None:
    settings, found = workspace.settings, {case.label for case in workspace.found_cases}
    cases = [case for case in workspace.cases if case.can_be_drawn_from and case.label not in found]
    last_swept = {name: one.swept_at for one in _sweeps_of(workspace) for name in one.draws}
    waiting = sorted(dict.fromkeys(operator_of(case.label) for case in cases), key=lambda one: last_swept.get(one, 0))
    in_turn = waiting[: max(1, settings.sweep_seconds // _SECONDS_OF_AN_OPERATOR)]
    if not in_turn:
        return None
    chosen = tuple(case for case in cases if operator_of(case.label) in in_turn)
    plan = Plan(
        chosen, PASS_TIMES, options=step.comparison.options, known_to_run=frozenset(one.label for one in chosen)
    )
    base = workspace.locator.build_commit(step.base, step.comparison.base.name)
    head = workspace.locator.build_commit(step.head, step.comparison.head.name)
    conditions, threshold = settings.conditions[0], max(settings.rules.threshold, sweeper.THRESHOLD)
    rules = replace(settings.rules, threshold=threshold, most_pairs=min(settings.pairs, sweeper.MOST_PAIRS))
    terms = sweeper.Terms(conditions, conditions, rules, settings.sweep_seconds, seed=int(step.head[:7], 16))
    return sweep(base, head, plan, terms, progress)


def _store(workspace: Workspace, step: StoredComparison, sweep: Sweep) -> None:
    regions = _worth_following(workspace, step, sweep)
    results = tuple(sweep.results_of(region)[-1] for region in regions)
    finds = tuple(Find(case, one.metric, one.where) for one in regions if (case := sweep.drawn(one.case)))
    stored = StoredSweep(
        head=step.head,
        environment=workspace.environment,
        variant=workspace.variant,
        swept_at=time.time(),
        draws={one.operator: one.draws for one in sweep.operators},
        finds=finds,
        retired=_to_retire(workspace, len(finds)),
    )
    if results:
        judged = Comparison(**{one.name: getattr(sweep, one.name) for one in fields(Comparison) if one.name != "kind"})
        selection = selection_digest((one.case, one.metric) for one in results)
        notes = tuple(f"A sweep found the change of {one.case.label} {one.where}." for one in finds)
        judged = replace(judged, results=results, selection=selection, notes=notes)
        verdict_files.save_verdicts(workspace.results_dir, replace(step, comparison=judged, judged_at=time.time()))
    sweep_files.save(workspace.results_dir, sweep.machine.name, stored)
    if unsure := [one.operator for one in sweep.results if one.verdict is Verdict.UNSURE]:
        log.info("The sweep of %s had no time to confirm what it saw in %s", sweep.head.name, some(unsure))


def _worth_following(workspace: Workspace, step: StoredComparison, sweep: Sweep) -> list[Region]:
    """The gravest regions that are not accepted, and in which no tracked case has already raised the alarm."""
    tracked = {case.label: case for case in workspace.cases}
    stored = verdict_files.all_verdicts(workspace.results_dir, step.head)
    judged = (each.comparison for each in stored if (each.base, each.environment) == (step.base, step.environment))
    alarms = [one for each in judged for one in each.results if (one.is_alarm or one.is_wrong) and one.case in tracked]

    def is_news(region: Region) -> bool:
        result = accept.with_acceptance(sweep.results_of(region)[-1], workspace.settings.accept)
        is_known = any(_lies_in(region, one, tracked[one.case]) for one in alarms)
        return (result.is_alarm or result.is_wrong) and not is_known and region.case not in tracked

    news = {(one.case, one.metric): one for one in sweep.regions if one.verdict is not Change.BETTER and is_news(one)}
    slower = [one for one in news.values() if one.verdict is not Change.WRONG]
    # A changed output fails only some checks, so it must not crowd out all that fails every one.
    return list(dict.fromkeys([*slower[:1], *news.values()]))[:MOST_OF_A_REVISION]


def _lies_in(region: Region, result: Result, case: Case) -> bool:
    """A region that is far worse than the case inside it is news all the same."""
    is_alike = (result.operator, result.metric, result.is_wrong) == (
        region.operator,
        region.metric,
        region.verdict is Change.WRONG,
    )
    is_as_grave = (result.ratio or math.inf) * 2 >= (region.ratio or math.inf) or result.is_wrong
    return is_alike and is_as_grave and region.rule is not None and quantities.holds(region.rule, quantities.of(case))


def _to_retire(workspace: Workspace, joining: int) -> tuple[str, ...]:
    """Those that were fixed before the newest revision, and then the accepted and the oldest, to make room."""
    labels = [case.label for case in sweep_files.followed(_sweeps_of(workspace))]
    entries = [
        one
        for one in (workspace.entries() if labels else ())
        if one.verdicts.environment == workspace.environment and (one.is_regression or one.is_broken or one.is_wrong)
    ]
    newest = workspace.history[-1].hash
    of_this_run = set(labels) - {case.label for case in workspace.found_cases}  # they have no entries yet
    standing = of_this_run | {
        one.series.case for one in entries if one.state is not State.FIXED or one.fixed_by == newest
    }
    still_open = of_this_run | {one.series.case for one in entries if one.state is State.OPEN}
    kept = sorted((label for label in labels if label in standing), key=lambda label: label in still_open)
    kept = kept[max(0, len(kept) + joining - MOST_FOLLOWED) :]
    return tuple(label for label in labels if label not in kept)
