"""What `track` asks of asv: to record each revision's own numbers, and to publish them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from opperf_lib.asv_adapter import measuring, publishing
from opperf_lib.asv_adapter.ahead import measuring_ahead
from opperf_lib.asv_adapter.context import Context
from opperf_lib.builds.git import Commit
from opperf_lib.runner.plan import Progress
from opperf_lib.system import deadline


@dataclass(frozen=True)
class Recorder:
    conf: Any  # asv's
    progress: Progress

    def find_benchmarks(self, context: Context, commits: Sequence[Commit]) -> None:
        measuring.find_benchmarks(context.command, commits)

    def measure(self, context: Context, commit: Commit, following: Commit | None) -> set[Commit]:
        """Returns the revisions of which something was missing. A spare core may take the `following` one."""
        # A compile would disturb the measuring, so only builds that are there already go two at a time.
        if context.workspace.revisions.compiles or not measuring.is_missing(context.workspace, commit):
            following = None
        with measuring_ahead(context, self.conf, following) as went_ahead:
            measured = {commit} if measuring.measure_missing(context, self.conf, commit, self.progress) else set()
        return measured | {following} if following and went_ahead else measured

    def publish(self) -> str:
        """Returns the address of the front page."""
        self.progress("Publishing", 0, 1)
        with measuring.quiet_asv(), deadline.after(None):
            return publishing.publish(self.conf).as_uri()
