"""`opperf track`: measure what is missing through asv, judge neighbours in pairs, and publish."""

import contextlib
import itertools
import logging
import math
import re
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from opperf_lib import deadline, storage
from opperf_lib.builds.git import Commit
from opperf_lib.compare import accept, gate
from opperf_lib.compare.comparison import Comparison
from opperf_lib.errors import BadInput, BuildFailed, BuildPostponed, CannotMeasure
from opperf_lib.history import journal
from opperf_lib.history.tracked import OpenRegression, TrackReport
from opperf_lib.runner.plan import Progress, ignore_progress, is_mistake
from opperf_lib.tracking import explaining, publishing, rechecking, revisions
from opperf_lib.tracking.ahead import measuring_ahead
from opperf_lib.tracking.environment import Context
from opperf_lib.tracking.judging import Judge
from opperf_lib.tracking.measuring import find_benchmarks, is_missing, measure_missing, quiet_asv
from opperf_lib.tracking.session import asv_config, session
from opperf_lib.tracking.workspace import Workspace

log = logging.getLogger(__name__)

_SECONDS_TO_FIRST_PREVIEW = 100  # on a long first run, the site then shows the revisions measured so far
_UNKNOWN_NAME = re.compile(r'no operator "|(\S+|the model) has no \w+ "|the shapes? (of|do not) |that side takes no ')


@dataclass
class Outcome:
    front_page: str = ""  # its address
    measured: list[Commit] = field(default_factory=list)
    unbuildable: list[Commit] = field(default_factory=list)
    comparisons: list[Comparison] = field(default_factory=list)  # those that no finished run had reported
    out_of_time: bool = False
    filled_in: list[Comparison] = field(default_factory=list)  # likewise, but on revisions that were tracked before
    unjudged: str | None = None  # why a check can say nothing, if it cannot
    open: list[OpenRegression] = field(default_factory=list)

    @property
    def has_new_alarm(self) -> bool:
        return any(result.is_alarm for comparison in self.comparisons for result in comparison.results)

    @property
    def report(self) -> TrackReport:
        return TrackReport(
            front_page=self.front_page,
            measured=tuple(commit.name for commit in self.measured),
            unbuildable=tuple(commit.name for commit in self.unbuildable),
            comparisons=tuple(self.comparisons),
            filled_in=tuple(self.filled_in),
            out_of_time=self.out_of_time,
            unjudged=self.unjudged,
            open=tuple(self.open),
        )


def track(
    workspace: Workspace,
    which: str | None = None,
    *,
    steps: int | None = None,
    max_seconds: float | None = None,
    progress: Progress = ignore_progress,
    on_preview: Callable[[str], None] = lambda _: None,
    variants: Sequence[Workspace] = (),
    on_report: Callable[[TrackReport], None] = lambda _: None,
) -> Outcome:
    """Findings count as new until a run has given them to `on_report` and finished.

    The default `variants` are all that there are.
    """
    conf, outcome = asv_config(workspace), Outcome()
    begun: set[Commit | None] = set()  # those of which something was missing
    started = time.monotonic()
    first_preview_at = started + _SECONDS_TO_FIRST_PREVIEW

    def publish() -> str:
        progress("Publishing", 0, 1)
        with quiet_asv(), deadline.after(None):
            return publishing.publish(conf).as_uri()

    def measure(commit: Commit) -> None:
        nonlocal first_preview_at
        with _going_on_past(commit, outcome):
            for context in Context.every:
                # A compile would disturb the measuring, so only builds that are there already go two at a time.
                may_go_ahead = workspace.revisions.tracks_every_revision and is_missing(context.workspace, commit)
                ahead = following.get(commit) if may_go_ahead else None
                with measuring_ahead(context, conf, ahead) as went_ahead:
                    begun.update([ahead] if went_ahead else [])
                    begun.update([commit] if measure_missing(context, conf, commit, progress) else [])
            outcome.measured += [commit] if commit in begun else []
        if commit is not commits[-1] and time.monotonic() > first_preview_at:
            first_preview_at = math.inf
            on_preview(publish())

    with session(workspace, conf, measures=True, variants=variants) as first:
        commits = _choose(first.workspace, which, steps)
        following = dict(itertools.pairwise(commits))
        # A range is judged within itself. One revision, or what is new, is judged against what came before.
        within = commits if which and len(commits) > 1 else None
        judges = [Judge(context, progress, [], within, _tracked_before(context, commits)) for context in Context.every]
        is_judged, end = False, time.monotonic() + (math.inf if max_seconds is None else max_seconds)
        try:
            with deadline.after(max_seconds):
                workspace.revisions.fetch_ahead([commit.hash for commit in commits])
                find_benchmarks(conf, commits)
                for batch in _in_batches(commits, measure, one_at_a_time=not workspace.revisions.tracks_every_revision):
                    if outcome.measured and batch[0] is commits[0] and len(commits) > 1:
                        on_preview(publish())
                    for commit in (commit for commit in batch if commit not in outcome.unbuildable):
                        for judge in judges:
                            with _going_on_past(commit, outcome):
                                judge.judge(
                                    [commit], with_baseline=commit is commits[-1] and (len(commits) > 1 or not which)
                                )
                is_judged = True
                if time.monotonic() > started + _SECONDS_TO_FIRST_PREVIEW:
                    publish()  # the verdicts of a long run need not wait for how each regression stands now
                for context in Context.every:
                    rechecking.recheck(context.workspace, commits, within, progress)
        except deadline.OutOfTime:
            outcome.out_of_time = True
        outcome.front_page = publish()
        outcome.open = rechecking.open_regressions(workspace)
        told = _report(outcome, commits, on_report, only_those=bool(which), is_judged=is_judged)
        budget = min(workspace.settings.explain_seconds, end - time.monotonic())
        if explaining.explain_new([context.workspace for context in Context.every], commits, budget, progress):
            publish()
        for stored in told:  # only now, since a run that is interrupted gives no exit code for them
            journal.save_verdicts(workspace.results_dir, replace(stored, reported=True))
        if commits and len(outcome.unbuildable) == len(commits):
            raise CannotMeasure("none of the revisions builds.")
        if not outcome.out_of_time and not outcome.has_new_alarm:
            _refuse_unknown_names(first.workspace, commits)
    return outcome


@contextlib.contextmanager
def _going_on_past(commit: Commit, outcome: Outcome) -> Iterator[None]:
    try:
        yield
    except (BuildFailed, BuildPostponed) as error:
        log.warning("%s", error)
        outcome.unbuildable += [] if commit in outcome.unbuildable else [commit]
    except storage.NewerFormat as error:
        journal.report_newer(str(error))


def _choose(workspace: Workspace, which: str | None, steps: int | None) -> list[Commit]:
    commits = workspace.history
    if which:
        commits = revisions.named(workspace.locator.repository, commits, which)
    elif not workspace.revisions.tracks_every_revision:
        notes = workspace.notes()
        commits = revisions.since_last(
            commits, {one.commit for one in notes if one.tracked}, {one.commit for one in notes if one.begun}
        )
    commits = [commit for commit in commits if workspace.revisions.is_available(commit.hash)]
    return revisions.spread(commits, steps) if steps else commits


def _tracked_before(context: Context, commits: Sequence[Commit]) -> set[str]:
    """Those where a new case, metric or variant only fills in. A first revision, never judged, is not among them."""
    workspace = context.workspace
    judged = {path.name[:8] for path in workspace.results_dir.glob(f"*/*-{journal.Span.STEP}-*{journal.VERDICTS}")}
    every = [notes for _, notes in journal.all_notes(workspace.results_dir) if notes.commit[:8] in judged]
    own = [notes for notes in every if notes.environment == workspace.environment]
    # One that this environment has begun was cut short, and its findings are still to come.
    only_elsewhere = {notes.commit for notes in every if notes.tracked} - {notes.commit for notes in own if notes.begun}
    for commit in commits:
        if commit.hash in only_elsewhere:
            context.note(commit.hash, fills_in=True)
    return only_elsewhere | {notes.commit for notes in own if notes.tracked or notes.fills_in}


def _in_batches(
    commits: list[Commit], measure: Callable[[Commit], None], *, one_at_a_time: bool
) -> Iterator[list[Commit]]:
    """Under a time limit, measuring pauses when half the rest is spent, or a backlog would never be judged.

    Compiled builds go one at a time, or the cache could evict one before it is judged.
    """
    waiting = list(commits)
    while waiting:
        halfway = time.monotonic() + deadline.seconds_left() / 2
        batch: list[Commit] = []
        while waiting and (not batch or (time.monotonic() < halfway and not one_at_a_time)):
            batch.append(waiting.pop(0))
            measure(batch[-1])
        yield batch


def _report(
    outcome: Outcome,
    commits: Sequence[Commit],
    on_report: Callable[[TrackReport], None],
    *,
    only_those: bool,
    is_judged: bool,
) -> list[journal.StoredComparison]:
    variants = {context.workspace.environment: context.workspace for context in Context.every}
    workspace = Context.every[0].workspace
    heads = {commit.hash for commit in (commits if only_those else workspace.history)}
    every = journal.all_verdicts(workspace.results_dir)
    unreported = [one for one in every if not one.reported and one.head in heads and one.environment in variants]
    for stored in sorted(unreported, key=lambda one: one.judged_at):
        variant = variants[stored.environment]
        labels = [case.label for case in variant.own_cases]
        comparison = accept.apply(stored.comparison, variant.settings.accept, labels)
        (outcome.filled_in if stored.fills_in else outcome.comparisons).append(comparison)
    if commits and commits[-1] in outcome.unbuildable:
        outcome.unjudged = f"the newest revision, {commits[-1].name}, gave no build."
    elif not is_judged and not outcome.comparisons:
        outcome.unjudged = "time ran out before any new revision was judged."
    elif outcome.comparisons and all(map(gate.judged_nothing, outcome.comparisons)):
        outcome.unjudged = "no case ran on either revision."
    on_report(outcome.report)
    return unreported


def _refuse_unknown_names(workspace: Workspace, commits: Sequence[Commit]) -> None:
    """A name that one revision lacks is skipped there. One that no revision has ever known is a mistake."""
    hashes, origins = {commit.hash for commit in commits}, {case.label: case.origin for case in workspace.cases}
    faults = {
        label: gap.reason
        for notes in workspace.notes()
        if notes.commit in hashes
        for key, gap in notes.gaps.items()
        if origins.get(label := key.rsplit("|", 3)[0])
        and _UNKNOWN_NAME.match(gap.reason)
        and is_mistake(label, gap.reason)
    }
    if never_run := faults and faults.keys() - workspace.labels_known_to_run():
        raise BadInput("\n".join(f"{origins[label]}: {faults[label]}" for label in sorted(never_run)[:20]))
