"""Counts the instructions of one call: by the processor's own counters, or else by callgrind."""

import re
import statistics
import tempfile
from dataclasses import dataclass
from pathlib import Path

from opperf_lib.builds.build import Build
from opperf_lib.explain import perf
from opperf_lib.explain.tools import VALGRIND, VGDB, Unavailable
from opperf_lib.protocol import probes
from opperf_lib.protocol.probes import Target
from opperf_lib.runner.pool import WorkerPool

LONGEST_SIMULATED_CALL = 0.25  # seconds without callgrind, which is some fifty times slower
HARDWARE_EVENT = "instructions:u"

_COUNTED_SECONDS = 0.3
_SIMULATED_CALLS = 3
_SIMULATED_TIMEOUT = 300.0
_TOTAL = re.compile(r"^totals: (\d+)", re.MULTILINE)


def by_counters(side: WorkerPool, target: Target, event: str = HARDWARE_EVENT) -> float:
    """Many calls, less as many preparations."""
    counts = []
    with side.probing(target) as session, tempfile.TemporaryDirectory() as scratch:
        ready, file = session.ask(probes.GetReady(target)), Path(scratch, "count")
        times = max(3, round(_COUNTED_SECONDS / ready.call_seconds))
        for only_prepare in (False, True):
            with perf.counting(ready.pid, event, file):
                session.ask(probes.CallTimes(target, times, only_prepare))
            counts.append(perf.read_count(file))
    return (counts[0] - counts[1]) / times


@dataclass(frozen=True, kw_only=True)
class _Simulated(Build):
    """It starts without counting, or the import would take minutes. The marker writes out the count so far."""

    valgrind: str
    folder: Path

    def command(self, *target: str) -> list[str]:
        options = ["--tool=callgrind", "--instr-atstart=no", f"--dump-before={probes.MARKER}", "--dump-line=no"]
        places = [f"--callgrind-out-file={self.folder}/%p", f"--vgdb-prefix={self.folder}/vgdb"]
        forks = ["--trace-children=yes", "--trace-children-skip=*"]  # so that a fork listens to vgdb
        return [self.valgrind, "--quiet", *options, *places, *forks, *super().command(*target)]


def simulated(side: WorkerPool, folder: Path) -> WorkerPool:
    build = _Simulated(**vars(side.build), valgrind=VALGRIND.path(), folder=folder)
    return WorkerPool(build, side.conditions, (), _SIMULATED_TIMEOUT)


def by_callgrind(side: WorkerPool, target: Target) -> float:
    """`side` is a `simulated` one."""
    assert isinstance(side.build, _Simulated)
    folder = side.build.folder
    with side.probing(target) as session:
        pid = session.ask(probes.GetReady(target)).pid
        switch = [f"--pid={pid}", f"--vgdb-prefix={folder}/vgdb", "--max-invoke-ms=0", "instrumentation", "on"]
        with VGDB.started(switch) as vgdb:
            while vgdb.process.poll() is None:  # valgrind listens only while the process runs
                session.ask(probes.GetReady(target))
            vgdb.finish()
        session.ask(probes.CallTimes(target, _SIMULATED_CALLS))
    # The first dump of each call holds what came before it.
    dumps = [folder / f"{pid}.{2 * call}" for call in range(1, _SIMULATED_CALLS + 1)]
    totals = [_TOTAL.search(dump.read_text(errors="replace")) for dump in dumps if dump.exists()]
    counts = [int(total[1]) for total in totals if total]
    if len(counts) < _SIMULATED_CALLS or not all(counts):
        raise Unavailable("callgrind counted nothing.")
    return statistics.median(counts)
