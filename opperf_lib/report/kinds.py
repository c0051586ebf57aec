"""What a command can have to report, and reading it back."""

from pathlib import Path

from opperf_lib import storage
from opperf_lib.archive.status_report import StatusReport
from opperf_lib.archive.track_report import TrackReport
from opperf_lib.bisecting.bisection import Bisection
from opperf_lib.compare.comparison import Comparison, Explained
from opperf_lib.errors import BadInput
from opperf_lib.explain.one_build import Profiled
from opperf_lib.report.of_build import CaseList, CoverageReport
from opperf_lib.runner.run import RunReport
from opperf_lib.sweeping.sweep import Sweep
from opperf_lib.tuning.tuned import Tuned

Report = Comparison | RunReport | CoverageReport | CaseList | TrackReport | StatusReport | Tuned

STORED: dict[str, type[Report]] = {
    kind.kind: kind
    for kind in (RunReport, Profiled, Comparison, Explained, Bisection, Sweep, TrackReport, StatusReport, Tuned)
}


def read_report(path: Path) -> Report:
    data = storage.read(path)
    kind = STORED.get(str(data.get("kind")))
    if kind is None:
        raise BadInput(f"{path}: not a JSON report of {', '.join(STORED)}.")
    return storage.convert(data, kind, path)
