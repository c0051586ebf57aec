"""`opperf track`: measure what is missing through asv, judge neighbours in pairs, and publish."""

import contextlib
import io
import logging
import math
import re
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from asv import util
from asv.commands.run import Run

from opperf_lib import catalog, messages
from opperf_lib.builds.git import Commit
from opperf_lib.catalog.coverage import coverage
from opperf_lib.compare import accept
from opperf_lib.compare.comparison import Comparison
from opperf_lib.compare.trial import compare
from opperf_lib.compare.verdicts import Verdict
from opperf_lib.errors import BuildFailed, CannotMeasure
from opperf_lib.history import journal, ledger, results
from opperf_lib.history.journal import Span
from opperf_lib.history.results import Series
from opperf_lib.records import Conditions
from opperf_lib.runner.crew import Crew
from opperf_lib.runner.plan import Plan, Progress, ignore_progress
from opperf_lib.tracking import patches, publishing, revisions
from opperf_lib.tracking.environment import Context
from opperf_lib.tracking.session import asv_config, launch_method, session
from opperf_lib.tracking.workspace import Workspace

log = logging.getLogger(__name__)


class _OutOfTime(BaseException):
    """Not an Exception, which asv would catch and store as a failed benchmark."""


@dataclass
class Outcome:
    front_page: str = ""  # its address
    measured: list[Commit] = field(default_factory=list)
    unbuildable: list[Commit] = field(default_factory=list)
    comparisons: list[Comparison] = field(default_factory=list)  # only those made in this run
    out_of_time: bool = False

    @property
    def has_new_alarm(self) -> bool:
        return any(result.is_alarm for comparison in self.comparisons for result in comparison.results)


def track(
    workspace: Workspace,
    which: str | None = None,
    *,
    steps: int | None = None,
    max_seconds: float | None = None,
    progress: Progress = ignore_progress,
    on_preview: Callable[[str], None] = lambda _: None,
) -> Outcome:
    conf = asv_config(workspace)
    with session(workspace, conf, measures=True) as context:
        tracker = _Tracker(context, conf, progress, on_preview)
        commits = tracker.choose(which)
        tracker.run(revisions.spread(commits, steps) if steps else commits, max_seconds)
    return tracker.outcome


@dataclass
class _Tracker:
    context: Context
    conf: Any
    progress: Progress
    on_preview: Callable[[str], None]
    outcome: Outcome = field(default_factory=Outcome)

    @property
    def workspace(self) -> Workspace:
        return self.context.workspace

    def choose(self, which: str | None) -> list[Commit]:
        history = self.workspace.history
        if which:
            return revisions.named(self.workspace.locator.repository, history, which)
        if self.workspace.tracks_releases:
            return history
        notes = self._notes()
        return revisions.since_last(
            history, {one.commit for one in notes if one.tracked}, {one.commit for one in notes if one.begun}
        )

    def run(self, commits: Sequence[Commit], max_seconds: float | None) -> None:
        waiting = list(commits)
        try:
            with _time_limit(max_seconds):
                while waiting:
                    # Under a limit, measuring stops halfway, or a backlog would never be judged.
                    halfway = time.monotonic() + (signal.getitimer(signal.ITIMER_REAL)[0] or math.inf) / 2
                    batch: list[Commit] = []
                    while waiting and (not batch or time.monotonic() < halfway):
                        batch.append(waiting.pop(0))
                        self._measure(batch[-1])
                    if self.outcome.measured and not self.outcome.front_page and len(commits) > 1:
                        self._publish()
                        self.on_preview(self.outcome.front_page)
                    self._judge(batch, newest=not waiting)
        except _OutOfTime:
            self.outcome.out_of_time = True
        self._publish()
        if len(self.outcome.unbuildable) == len(commits):
            raise CannotMeasure("none of the revisions builds.")

    def _notes(self) -> list[journal.Notes]:
        every = journal.all_notes(self.workspace.results_dir)
        return [notes for _, notes in every if notes.environment == self.workspace.environment]

    def _measure(self, commit: Commit) -> None:
        file = self.workspace.result_file(commit.hash)
        notes = journal.load_notes(file)
        done = results.read_measurement(file).points if file.exists() and not (notes and notes.build_error) else {}
        missing = [one for one in self._series() if one not in done and not (notes and one.key in notes.gaps)]
        if not missing:
            return
        self.context.note(commit.hash, begun=True)
        try:
            self._note_coverage(commit)
        except BuildFailed as error:
            log.warning("%s", error)
            self.context.note(commit.hash, build_error=str(error), tracked=True)
            self.outcome.unbuildable.append(commit)
            return
        self._run_asv(commit, missing)
        self.outcome.measured.append(commit)

    def _series(self) -> list[Series]:
        every = self.workspace.settings.conditions
        return [
            Series(case.label, one.dtype, one.device, metric)
            for one in every
            for case in self.workspace.cases
            for metric in case.metrics
        ]

    def _note_coverage(self, commit: Commit) -> None:
        """This also shows that the build imports, before asv stores a failure for every case."""
        with Crew(self.context.build(commit.hash), Conditions()) as crew:
            self.context.note(
                commit.hash, coverage=coverage(crew.ask(messages.ListOperators()), catalog.OPERATORS), build_error=None
            )

    def _run_asv(self, commit: Commit, missing: Sequence[Series]) -> None:
        names = (f"{one.metric}({one.case!r}, {one.dtype!r}, {one.device!r})" for one in missing)
        pattern = rf"\.(?:{'|'.join(map(re.escape, names))})$"
        chosen: dict[str, Any] = {}
        done = 0

        def after_result(stored: Any) -> None:
            nonlocal done
            stored.save(self.conf.results_dir)  # asv would save only at the end of the revision
            done += 1
            self.progress(
                f"Measuring {commit.name}", done, sum(one.get("rounds", 1) for one in chosen["benchmarks"].values())
            )

        patches.after_result.append(after_result)
        try:
            with _quiet_asv():
                method = launch_method(self.workspace)
                Run.run(self.conf, [commit.hash], bench=[pattern], launch_method=method, pull=False, _returns=chosen)
        finally:
            patches.after_result.remove(after_result)

    def _judge(self, commits: Sequence[Commit], *, newest: bool) -> None:
        history, settings = self.workspace.history, self.workspace.settings
        built = self._known_to_build()
        heads = [commit for commit in commits if commit.hash in built and commit not in self.outcome.unbuildable]
        for head in heads:
            for base in revisions.earlier(history, head, built):
                if self._compare(base, head, Span.STEP):
                    break
            if (
                newest
                and head is heads[-1]
                and len(older := revisions.earlier(history, head, built)[: settings.baseline_steps]) > 1
            ):
                self._compare(older[-1], head, Span.DRIFT)
            if not ((notes := journal.load_notes(self.workspace.result_file(head.hash))) and notes.tracked):
                self.context.note(head.hash, tracked=True)

    def _known_to_build(self) -> set[str]:
        """On any machine, so that a new machine's first commit is judged too."""
        suffix = f"-{self.workspace.environment}.json"
        measured = {path.name.removesuffix(suffix) for path in results.result_files(self.workspace.results_dir)}
        failed = {notes.commit for notes in self._notes() if notes.build_error}
        return {commit.hash for commit in self.workspace.history if commit.hash[:8] in measured} - failed

    def _compare(self, base: Commit, head: Commit, span: Span) -> bool:
        """False if the base no longer builds."""
        workspace, settings = self.workspace, self.workspace.settings
        settled = self._judged(base, head) | (self._explained(base, head) if span is Span.DRIFT else set())
        for conditions in settings.conditions:
            skip = frozenset(
                (one.case, one.metric)
                for one in settled
                if (one.dtype, one.device) == (conditions.dtype, conditions.device)
            )
            plan = Plan(tuple(workspace.cases), skip=skip)
            if not plan.series:
                continue
            try:
                builds = [workspace.locator.build_commit(commit.hash, commit.name) for commit in (base, head)]
                comparison = compare(
                    builds[0], builds[1], plan, conditions, settings.track_rules, progress=self.progress
                )
            except BuildFailed as error:
                log.warning("%s", error)
                return False
            verdicts = journal.Verdicts(
                base=base.hash,
                head=head.hash,
                environment=workspace.environment,
                span=span,
                judged_at=time.time(),
                comparison=comparison,
            )
            journal.save_verdicts(workspace.results_dir, verdicts)
            self.outcome.comparisons.append(accept.apply(comparison, settings.accept))
        return True

    def _verdicts(self, head: Commit) -> Iterator[journal.Verdicts]:
        stored = journal.all_verdicts(self.workspace.results_dir, head.hash)
        return (one for one in stored if one.environment == self.workspace.environment)

    def _judged(self, base: Commit, head: Commit) -> set[Series]:
        comparisons = [one.comparison for one in self._verdicts(head) if one.base == base.hash]
        return {
            Series(result.case, one.dtype, one.device, result.metric) for one in comparisons for result in one.results
        }

    def _explained(self, base: Commit, head: Commit) -> set[Series]:
        """A series with a known change on the way needs no baseline: it would be found again."""
        history = self.workspace.history
        between = history[history.index(base) + 1 : history.index(head) + 1]
        changes = (change for commit in between for one in self._verdicts(commit) for change in ledger.changes_in(one))
        return {change.series for change in changes if change.result.verdict is not Verdict.BETTER}

    def _publish(self) -> None:
        self.progress("Publishing", 0, 1)
        with _quiet_asv():
            self.outcome.front_page = publishing.publish(self.conf).as_uri()


@contextlib.contextmanager
def _quiet_asv() -> Iterator[None]:
    """asv's tables would bury the progress. Its last words are kept for an error."""
    printed = io.StringIO()
    handler, root = logging.StreamHandler(printed), logging.getLogger()
    root.addHandler(handler)
    try:
        with contextlib.redirect_stdout(printed):
            yield
    except (util.UserError, util.ProcessError) as error:
        if isinstance(error.__context__, KeyboardInterrupt):
            raise KeyboardInterrupt from None
        raise CannotMeasure(f"asv: {error}\n{printed.getvalue()[-1500:]}".rstrip()) from None
    finally:
        root.removeHandler(handler)


@contextlib.contextmanager
def _time_limit(seconds: float | None) -> Iterator[None]:
    """Interrupts even a compile. Every step is safe to cut short, since a kill may do the same."""

    def stop(*_: object) -> None:
        raise _OutOfTime

    if seconds is None:
        yield
        return
    previous = signal.signal(signal.SIGALRM, stop)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
