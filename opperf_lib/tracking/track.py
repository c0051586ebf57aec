"""`opperf track`: measure what is missing through asv, judge neighbours in pairs, and publish."""

import contextlib
import logging
import math
import signal
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from opperf_lib.builds.git import Commit
from opperf_lib.compare.comparison import Comparison
from opperf_lib.errors import BuildFailed, CannotMeasure
from opperf_lib.runner.plan import Progress, ignore_progress
from opperf_lib.tracking import publishing, revisions
from opperf_lib.tracking.judging import Judge
from opperf_lib.tracking.measuring import measure_missing, quiet_asv
from opperf_lib.tracking.session import asv_config, session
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
    conf, outcome = asv_config(workspace), Outcome()

    def publish() -> str:
        progress("Publishing", 0, 1)
        with quiet_asv():
            return publishing.publish(conf).as_uri()

    def measure(commit: Commit) -> None:
        try:
            outcome.measured += [commit] if measure_missing(context, conf, commit, progress) else []
        except BuildFailed as error:
            log.warning("%s", error)
            outcome.unbuildable.append(commit)

    with session(workspace, conf, measures=True) as context:
        commits = _choose(workspace, which, steps)
        judge = Judge(context, progress, outcome.comparisons)
        try:
            with _time_limit(max_seconds):
                for batch in _in_batches(commits, measure):
                    if outcome.measured and batch[0] is commits[0] and len(commits) > 1:
                        on_preview(publish())
                    judge.judge(batch, with_baseline=batch[-1] is commits[-1])
        except _OutOfTime:
            outcome.out_of_time = True
        outcome.front_page = publish()
    if len(outcome.unbuildable) == len(commits):
        raise CannotMeasure("none of the revisions builds.")
    return outcome


def _choose(workspace: Workspace, which: str | None, steps: int | None) -> list[Commit]:
    commits = workspace.history
    if which:
        commits = revisions.named(workspace.locator.repository, commits, which)
    elif not workspace.tracks_releases:
        notes = workspace.notes()
        commits = revisions.since_last(
            commits, {one.commit for one in notes if one.tracked}, {one.commit for one in notes if one.begun}
        )
    return revisions.spread(commits, steps) if steps else commits


def _in_batches(commits: list[Commit], measure: Callable[[Commit], None]) -> Iterator[list[Commit]]:
    """Under a time limit, measuring pauses when half the rest is spent, or a backlog would never be judged."""
    waiting = list(commits)
    while waiting:
        halfway = time.monotonic() + (signal.getitimer(signal.ITIMER_REAL)[0] or math.inf) / 2
        batch: list[Commit] = []
        while waiting and (not batch or time.monotonic() < halfway):
            batch.append(waiting.pop(0))
            measure(batch[-1])
        yield batch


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
