"""A user's script. It is measured in an interpreter of its own, and profiled in this one."""

import functools
import os
import tempfile
from dataclasses import dataclass, replace

from opperf_lib.catalog.script import ScriptCase
from opperf_lib.measure.gaps import KnownGap, Unsupported, reason_of
from opperf_lib.measure.scripts import entry
from opperf_lib.measure.scripts.mirror import Mirror
from opperf_lib.measure.scripts.supervising import ScriptRun
from opperf_lib.measure.workload import NOTHING_TO_TIME, Pass, Workload
from opperf_lib.protocol.whole_runs import RunSoFar
from opperf_lib.records import Conditions, Metric, NoResult, Reason, Status

_TURN_WHEN_ALONE = 0.05  # seconds; memory is looked at between turns


@dataclass(frozen=True, kw_only=True)
class _ScriptWorkload(Workload):
    case: ScriptCase
    device: str

    @functools.cached_property
    def _run(self) -> ScriptRun:
        has_one_core = self.device == "cpu" and len(os.sched_getaffinity(0)) == 1
        return ScriptRun(self.case.file, self.case.arguments, self.case.folder, has_one_core=has_one_core)

    def advance(self, seconds: float) -> RunSoFar:
        """A GPU would work on through a stop, unseen, so there a script's turn never ends."""
        return self._run.advance(seconds, to_the_end=self.device != "cpu")

    def own_reading(self, metric: Metric) -> float:
        while not (so_far := self.advance(_TURN_WHEN_ALONE)).has_ended:
            pass
        return so_far.reading(metric)

    def forward(self) -> Pass:
        """The run that a profiler watches. It changes this process for good, which serves nothing afterwards."""
        mirror = Mirror([self.case.folder, self.case.file.parent])
        os.chdir(mirror.place_of(self.case.folder))
        os.environ["TMPDIR"] = tempfile.tempdir = str(mirror.temporary)
        return replace(NOTHING_TO_TIME, run=functools.partial(_run_here, self.case, mirror))


def check(case: ScriptCase, conditions: Conditions) -> None:
    """A script that fails is a result to report, not a mistake in a command."""


def bind(case: ScriptCase, conditions: Conditions) -> Workload:
    if not case.file.is_file():
        raise Unsupported(f"its script, {case.file}, is not on this machine")
    return _ScriptWorkload(NOTHING_TO_TIME.run, (), (), case=case, device=conditions.device)


def _run_here(case: ScriptCase, mirror: Mirror) -> None:
    try:
        entry.run_as_main(str(mirror.place_of(case.file)), case.arguments)
    except (Exception, SystemExit) as error:
        raise KnownGap(
            NoResult(Status.FAILED, f"it raised {type(error).__name__}: {reason_of(error)}", Reason.RAISED)
        ) from None
