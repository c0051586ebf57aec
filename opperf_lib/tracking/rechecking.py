"""Measures how open regressions stand: the newest revision, in pairs, against the one before each."""

import logging
import time
from collections import defaultdict
from collections.abc import Collection, Container, Iterator, Mapping, Sequence
from dataclasses import replace

from opperf_lib import storage
from opperf_lib.archive import standings, stored_standings, verdict_files
from opperf_lib.archive.standings import Entry, State
from opperf_lib.archive.track_report import OpenRegression
from opperf_lib.archive.verdict_files import Span, StoredComparison
from opperf_lib.builds.git import Commit
from opperf_lib.compare.trial import Comparer
from opperf_lib.errors import BuildFailed, BuildPostponed
from opperf_lib.runner.plan import Progress
from opperf_lib.workspace.workspace import Workspace

log = logging.getLogger(__name__)

_PRECISION = 0.04  # pairs are added until the 95% interval reaches no further than this


def recheck(
    workspace: Workspace,
    commits: Sequence[Commit],
    within: Collection[Commit] | None,
    progress: Progress,
    comparer: Comparer,
) -> None:
    """The last of `commits` that built counts as the newest. Only revisions `within` may serve as a base."""
    history = workspace.history
    built = stored_standings.built_revisions(workspace.results_dir, history)
    usable = {one.hash: one for one in built if workspace.revisions.is_available(one.hash)}
    newest = next((commit for commit in reversed(commits) if commit.hash in usable), None)
    if newest is None:
        return
    if within is not None:
        usable = {one.hash: one for one in within if one.hash in usable}
    position = {commit.hash: at for at, commit in enumerate(history)}
    left = workspace.settings.rechecks
    for (base, head), entries in to_check(_unsettled(workspace), newest.hash, position, usable).items():
        if left <= 0:
            break
        try:
            left -= _measure(workspace, usable[base], usable[head], entries, progress, comparer)
        except (BuildFailed, BuildPostponed) as error:
            log.warning("%s", error)
            left -= 1  # a compile that fails costs as much as one that does not
        except storage.NewerFormat as error:
            storage.report_newer(str(error))


def to_check(
    entries: Sequence[Entry], newest: str, position: Mapping[str, int], usable: Container[str]
) -> dict[tuple[str, str], list[Entry]]:
    """Groups the entries by the base and the head that they need compared, the most urgent first."""
    waiting: dict[tuple[str, str], list[Entry]] = defaultdict(list)
    for entry in sorted(entries, key=lambda one: _urgency(one, position)):
        for head in _heads_to_check(entry, newest, position):
            if entry.verdicts.base in usable and head in usable:
                waiting[entry.verdicts.base, head].append(entry)
    return waiting


def open_regressions(workspace: Workspace, entries: Sequence[Entry]) -> list[OpenRegression]:
    history = workspace.history
    position = {commit.hash: at for at, commit in enumerate(history)}
    variants = {one.environment: one.variant for one in workspace.whole.with_variants}
    found = []
    for entry in entries:
        if entry.state is not State.OPEN or not entry.is_regression:
            continue
        base, head = position[entry.verdicts.base], position[entry.verdicts.head]
        found.append(
            OpenRegression(
                **entry.series._asdict(),
                since=history[base + 1 if entry.verdicts.span is Span.DRIFT else head].name,
                now=entry.now,
                interval_95=entry.check.result.size_interval if entry.check and entry.now else None,
                state=str(entry.standing),
                base=history[base].name,
                ratio=entry.result.ratio,
                variant=variants.get(entry.verdicts.environment),
            )
        )
    return sorted(found, key=lambda one: -(one.now or 0))


def _unsettled(workspace: Workspace) -> list[Entry]:
    return [
        entry
        for entry in workspace.entries()
        if entry.verdicts.environment == workspace.environment
        and entry.state in (State.OPEN, State.ACCEPTED)
        and entry.is_regression
    ]


def _heads_to_check(entry: Entry, newest: str, position: Mapping[str, int]) -> Iterator[str]:
    """The newest revision cannot show a fix that a relapse has undone, but the one before the relapse can."""
    if (relapse := entry.relapse) and position[relapse.verdicts.base] < position[newest]:
        yield relapse.verdicts.base
    if position[(entry.check or entry).verdicts.head] < position[newest]:
        yield newest


def _urgency(entry: Entry, position: Mapping[str, int]) -> tuple[bool, int, float]:
    """What is known to have moved since it was last measured comes first, then what has waited longest."""
    checked = position[(entry.check or entry).verdicts.head]
    has_moved = any(position[change.verdicts.head] > checked for change in entry.later)
    return not has_moved, checked, -(entry.result.ratio or 0)


def _measure(
    workspace: Workspace, base: Commit, head: Commit, entries: Sequence[Entry], progress: Progress, comparer: Comparer
) -> bool:
    """Whether there was anything left to measure."""
    stored = [
        one
        for one in verdict_files.every_comparison(workspace.results_dir, bases=[base.hash])
        if (one.head, one.environment) == (head.hash, workspace.environment) and one.span is not Span.DIRECT
    ]
    wanted = {entry.series for entry in entries} - {
        one.series for found in stored for one in standings.results_in(found)
    }
    budget = workspace.settings.track_pairs  # these few results are what the site leads with, so they get twice that
    rules = replace(workspace.settings.rules, pairs_unless_large=budget and 2 * budget, precision=_PRECISION)
    has_measured = False
    whole = replace(workspace.plan, long_run=True)  # a follow-up finds regressions even where long runs are off
    for conditions in workspace.settings.conditions:
        every = {(case.label, metric) for case, metric in whole.series}
        chosen = {
            (one.case, one.metric) for one in wanted if (one.dtype, one.device) == (conditions.dtype, conditions.device)
        }
        if not every & chosen:
            continue
        plan = replace(whole, skip=frozenset(every - chosen), known_to_run=frozenset(label for label, _ in every))
        before, after = (workspace.locator.build_commit(commit.hash, commit.name) for commit in (base, head))
        verdicts = StoredComparison(
            base=base.hash,
            head=head.hash,
            environment=workspace.environment,
            span=Span.NOW,
            comparison=comparer(before, after, plan, conditions, rules, progress=progress),
            judged_at=time.time(),
        )
        verdict_files.save_verdicts(workspace.results_dir, verdicts)
        has_measured = True
    return has_measured
