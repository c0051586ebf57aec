"""`opperf track`: measure what is missing, judge neighbours in pairs, and publish."""

import contextlib
import itertools
import logging
import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from opperf_lib import storage
from opperf_lib.archive import identities, note_files, standings, verdict_files, wrong_results
from opperf_lib.archive.changes import State
from opperf_lib.archive.timeline import Timeline
from opperf_lib.archive.track_report import TrackReport
from opperf_lib.archive.verdict_files import StoredComparison
from opperf_lib.asv_adapter.context import Context
from opperf_lib.asv_adapter.recorder import Recorder
from opperf_lib.asv_adapter.session import asv_config, session
from opperf_lib.builds.git import Commit
from opperf_lib.builds.histories.base import PassedOver
from opperf_lib.compare import accept
from opperf_lib.compare.comparison import Comparison
from opperf_lib.compare.trial import Comparer, compare
from opperf_lib.errors import BuildFailed, BuildPostponed, CannotMeasure
from opperf_lib.report import listing
from opperf_lib.runner.plan import Progress, ignore_progress
from opperf_lib.status import clearance
from opperf_lib.sweeping.sweeper import sweep
from opperf_lib.system import deadline
from opperf_lib.tracking import explaining, mistakes, rechecking, revisions, sweeping
from opperf_lib.tracking.judging import Judge
from opperf_lib.workspace.workspace import Workspace

log = logging.getLogger(__name__)

_SECONDS_TO_FIRST_PREVIEW = 30  # on a long first run, the site then shows the revisions measured so far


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
    comparer: Comparer = compare,
    recorder: Callable[[Any, Progress], Recorder] = Recorder,
    sweeper: sweeping.Sweeper = sweep,
) -> TrackReport:
    """Findings count as new until a run has given them to `on_report` and finished.

    The default `variants` are all that there are. Only `comparer`, `recorder` and `sweeper` need MXNet.
    """
    conf, callers_folder = asv_config(workspace), Path.cwd()
    with session(workspace, conf, measures=True, variants=variants) as first, contextlib.ExitStack() as later:
        commits = _choose(first.workspace, which, steps)
        run = _Run(first.command.contexts, commits, bool(which), recorder(conf, progress), comparer, on_preview)
        end = time.monotonic() + (math.inf if max_seconds is None else max_seconds)
        try:
            with deadline.after(max_seconds):
                run.measure_and_judge()
                run.sweep(sweeper, later)
        except deadline.OutOfTime:
            run.out_of_time = True
        unreported = run.unreported()
        report = run.report(unreported)
        with contextlib.chdir(callers_folder):  # asv needs the workspace's, but the caller's paths count from its own
            on_report(report)
        budget = min(workspace.settings.explain_seconds, end - time.monotonic())
        if explaining.explain_new([context.workspace for context in run.contexts], commits, budget, progress):
            run.recorder.publish()
        for stored in unreported:  # only now, since a run that is interrupted gives no exit code for them
            verdict_files.save_verdicts(workspace.results_dir, replace(stored, reported=True))
        if commits and len(run.unbuildable) == len(commits):
            raise CannotMeasure("none of the revisions builds.")
        if not report.out_of_time and not report.has_new_alarm:
            mistakes.refuse_unknown_names(first.workspace, commits)
    return report


@dataclass
class _Run:
    contexts: Sequence[Context]  # one for each variant
    commits: list[Commit]
    were_named: bool  # the user chose the revisions
    recorder: Recorder
    comparer: Comparer
    on_preview: Callable[[str], None]
    measured: set[Commit] = field(default_factory=set)  # those of which something was missing
    unbuildable: dict[Commit, str] = field(default_factory=dict)  # with the reason
    is_judged: bool = False
    out_of_time: bool = False
    first_preview_at: float = field(default_factory=lambda: time.monotonic() + _SECONDS_TO_FIRST_PREVIEW)

    @property
    def workspace(self) -> Workspace:
        return self.contexts[0].workspace

    def measure_and_judge(self) -> None:
        commits, progress, long_from = self.commits, self.recorder.progress, self.first_preview_at
        # A range is judged within itself. One revision, or what is new, is judged against what came before.
        within = commits if self.were_named and len(commits) > 1 else None
        judges = [
            Judge(context, progress, [], within, _tracked_before(context, commits), self.comparer)
            for context in self.contexts
        ]
        self.workspace.revisions.fetch_ahead([commit.hash for commit in commits])
        self.recorder.find_benchmarks(self.contexts[0], commits)
        identities.record_versions(self.workspace.results_dir, self.workspace.benchmarks)
        for batch in _in_batches(commits, self._measure, one_at_a_time=self.workspace.revisions.compiles):
            if self.measured and batch[0] is commits[0] and len(commits) > 1:
                self.on_preview(self.recorder.publish())
            for commit in batch:
                if commit not in self.unbuildable:
                    self._judge(commit, judges)
        for judge in judges:
            judge.judge_recoveries([commit for commit in commits if commit not in self.unbuildable])
        self.is_judged = True
        if time.monotonic() > long_from:
            self.recorder.publish()  # the verdicts of a long run need not wait for how each regression stands now
        for context in self.contexts:
            rechecking.recheck(context.workspace, commits, within, progress, self.comparer)

    def sweep(self, sweeper: sweeping.Sweeper, sessions: contextlib.ExitStack) -> None:
        """asv lists its cases once in a session, so those that join the history need new ones."""
        workspace = self.workspace
        if not (steps := sweeping.steps_to_sweep(workspace, self.unreported())):
            return
        self.recorder.publish()  # the verdicts need not wait
        try:
            sweeping.sweep_steps(workspace, steps, self.recorder.progress, sweeper)
        finally:
            reloaded = [replace(context.workspace) for context in self.contexts]
            opened = session(reloaded[0].whole, self.recorder.conf, measures=True, variants=reloaded, is_nested=True)
            with deadline.after(None):
                self.contexts = sessions.enter_context(opened).command.contexts
        if joined := tuple(case for case in self.workspace.found_cases if case not in workspace.found_cases):
            self._fill_in(replace(self.workspace, choice=replace(self.workspace.plan, chosen=joined)))

    def _fill_in(self, narrowed: Workspace) -> None:
        with session(narrowed.whole, self.recorder.conf, measures=True, variants=[narrowed], is_nested=True) as context:
            try:
                commits = sweeping.at_hand(narrowed)
                _Run([context], commits, True, self.recorder, self.comparer, lambda _: None).measure_and_judge()
            finally:
                Context.current = self.contexts[0]

    def unreported(self) -> list[StoredComparison]:
        environments = {context.workspace.environment for context in self.contexts}
        heads = {commit.hash for commit in (self.commits if self.were_named else self.workspace.history)}
        every = verdict_files.all_verdicts(self.workspace.results_dir)
        found = [one for one in every if not one.reported and one.head in heads and one.environment in environments]
        return sorted(found, key=lambda one: one.judged_at)

    def report(self, unreported: Sequence[StoredComparison]) -> TrackReport:
        front_page, timeline = self.recorder.publish(), self.workspace.timeline()
        new = tuple(_as_reported(one, timeline) for one in unreported if not one.fills_in)
        unbuilt = (PassedOver(commit.name, reason) for commit, reason in self.unbuildable.items())
        judged = self._as_chosen(timeline)
        status = listing.status(timeline, lambda problem: problem.state is State.OPEN)
        notes = list(status.notes)
        unjudged = self._why_unjudged(judged, new)
        if not unjudged and clearance.is_first(judged, len(judged.revisions) - 1):
            notes.insert(
                0, f"{judged.revisions[-1].name} is the first revision, so it has nothing to be judged against."
            )
        return TrackReport(
            front_page=front_page,
            measured=tuple(one.name for one in self.commits if one in self.measured and one not in self.unbuildable),
            unbuildable=tuple(commit.name for commit in self.unbuildable),
            comparisons=new,
            filled_in=tuple(_as_reported(one, timeline) for one in unreported if one.fills_in),
            out_of_time=self.out_of_time,
            unjudged=unjudged,
            passed_over=(*timeline.passed_over, *unbuilt),
            notes=tuple(notes),
            problems=status.problems,
            open=tuple(rechecking.open_regressions(self.workspace, timeline.entries)),
        )

    def _measure(self, commit: Commit) -> None:
        following = dict(itertools.pairwise(self.commits)).get(commit)
        with self._going_on_past(commit):
            for context in self.contexts:
                self.measured |= self.recorder.measure(context, commit, following)
        if following and commit is not self.commits[0] and time.monotonic() > self.first_preview_at:
            self.first_preview_at = math.inf
            self.on_preview(self.recorder.publish())

    def _judge(self, commit: Commit, judges: Sequence[Judge]) -> None:
        with_baseline = commit is self.commits[-1] and (len(self.commits) > 1 or not self.were_named)
        for judge in judges:
            with self._going_on_past(commit):
                judge.judge([commit], with_baseline=with_baseline)

    @contextlib.contextmanager
    def _going_on_past(self, commit: Commit) -> Iterator[None]:
        try:
            yield
        except (BuildFailed, BuildPostponed) as error:
            log.warning("%s", error)
            self.unbuildable.setdefault(commit, str(error))
            if isinstance(error, BuildPostponed):
                self.contexts[0].note(commit.hash, postponed=str(error))
        except storage.NewerFormat as error:
            storage.report_newer(str(error))

    def _as_chosen(self, timeline: Timeline) -> Timeline:
        """The history as far as this run answers for it: its variants and cases, up to the last revision named."""
        history = self.workspace.history
        if self.were_named and self.commits and self.commits[-1] != history[-1]:
            timeline = self.workspace.timeline(history[: history.index(self.commits[-1]) + 1])
        return replace(timeline, wanted={one.workspace.environment: one.workspace.series for one in self.contexts})

    def _why_unjudged(self, timeline: Timeline, new: Sequence[Comparison]) -> str | None:
        if not self.is_judged and not new:
            return "time ran out before any new revision was judged."
        if obstacle := clearance.of_newest(timeline):
            return str(obstacle)
        if self.commits and (reason := self.unbuildable.get(self.commits[-1])):
            return f"the newest revision, {self.commits[-1].name}, gave no build. {reason}"
        # Where several have come at once, the newest may be level with one that is worse and has no verdict.
        last_known = max((at for at, one in enumerate(timeline.revisions) if one not in self.measured), default=-1)
        arrivals = set(range(last_known + 1, len(timeline.revisions))) - timeline.build_errors.keys() - timeline.judged
        if not self.were_named:
            return next((str(found) for at in sorted(arrivals) if (found := clearance.of_revision(timeline, at))), None)
        return None


def _as_reported(stored: StoredComparison, timeline: Timeline) -> Comparison:
    """The comparison with what is accepted marked, and with no blame for putting a wrong result right."""
    comparison, acceptances, labels = stored.comparison, timeline.acceptances, timeline.own_labels
    results = {one: accept.with_acceptance(one, acceptances, labels) for one in comparison.results}
    is_placed = stored.base in timeline.position and stored.head in timeline.position
    for change in standings.changes_in(stored) if is_placed else ():
        if wrong := wrong_results.restoration(change, timeline.entries, timeline.position):
            sound = timeline.name(wrong.verdicts.base)
            reason = f"{comparison.base.name} was wrong, and it gives the results of {sound} again"
            results[change.result] = replace(
                change.result,
                accepted=reason if change.result.is_alarm else None,
                output_accepted=reason if change.result.output_change else None,
            )
    tight = (note for one in results.values() for note in accept.too_tight(one, acceptances, labels))
    return replace(comparison, results=tuple(results.values()), notes=(*comparison.notes, *tight))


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
    """The commits on which a new case, metric or variant only fills in. A first revision is not one."""
    workspace = context.workspace
    judged = {
        path.name[:8] for path in workspace.results_dir.glob(f"*/*-{verdict_files.Span.STEP}-*{verdict_files.VERDICTS}")
    }
    every = [notes for _, notes in note_files.all_notes(workspace.results_dir) if notes.commit[:8] in judged]
    own = [notes for notes in every if notes.environment == workspace.environment]
    # One that this environment has begun was cut short, and its findings are still to come.
    only_elsewhere = {notes.commit for notes in every if notes.tracked} - {notes.commit for notes in own if notes.begun}
    # A variant that is followed already has news on each later revision, whichever variant came to it first.
    followed = {notes.commit for notes in workspace.notes() if notes.tracked}
    hashes = [commit.hash for commit in workspace.history]
    last = max((at for at, one in enumerate(hashes) if one in followed), default=len(hashes))
    only_elsewhere -= set(hashes[last + 1 :])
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
