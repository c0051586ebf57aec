"""asv reads each metric in a fork of its own. This lets the forks of one process share a case's long run."""

import json
import tempfile

from opperf_lib.measure import metering
from opperf_lib.records import LONG_RUN_METRICS, Metric, NoResult, Reason, Status


class SharedRuns:
    """Make it before the forks, which inherit its file and run one after another."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile("a+")  # noqa: SIM115

    def read(self, subject: metering.BoundCase, label: str, metric: Metric) -> float | NoResult:
        case = [label, subject.dtype, subject.device]
        self._file.seek(0)
        known = {key[-1]: value for *key, value in map(json.loads, self._file) if key[:-1] == case}
        if isinstance(stored := known.get(metric), str):
            return NoResult(Status.SKIPPED, stored, Reason.UNSUPPORTED)
        if stored is not None:
            return float(stored)
        value = metering.read(subject, [metric])[metric]
        for other in (one for one in LONG_RUN_METRICS if one.is_backward in subject.runs):
            found = metering.read(subject, [other])[other]
            if not isinstance(found, NoResult):
                print(json.dumps([*case, other, found]), file=self._file, flush=True)
            elif found.code is Reason.UNSUPPORTED:  # or a tail that lacks its calls would make the run again
                print(json.dumps([*case, other, found.reason]), file=self._file, flush=True)
        return value
