"""`opperf_lib.tracking.track`, whose outcome names commits where a `TrackReport` has their names."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from opperf_lib.archive.track_report import OpenRegression, TrackReport
from opperf_lib.builds.git import Commit
from opperf_lib.compare.comparison import Comparison
from opperf_lib.runner.plan import Progress, ignore_progress
from opperf_lib.tracking import loop
from opperf_lib.workspace.workspace import Workspace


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
    report = loop.track(
        workspace,
        which,
        steps=steps,
        max_seconds=max_seconds,
        progress=progress,
        on_preview=on_preview,
        variants=variants,
        on_report=on_report,
    )
    commits = {commit.name: commit for commit in workspace.history}
    return Outcome(
        report.front_page,
        [commits[name] for name in report.measured],
        [commits[name] for name in report.unbuildable],
        list(report.comparisons),
        report.out_of_time,
        list(report.filled_in),
        report.unjudged,
        list(report.open),
    )
