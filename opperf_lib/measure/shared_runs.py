"""asv reads each metric in a fork of its own. This lets the forks of one process share a case's long run."""

import json
import tempfile

from opperf_lib.measure import metering
from opperf_lib.records import LONG_RUN_METRICS, Metric, NoResult


class SharedRuns:
    """Make it before the forks, which inherit its file and run one after another."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile("a+")  # noqa: SIM115

    def read(self, subject: metering.BoundCase, label: str, metric: Metric) -> float | NoResult:
        case = [label, subject.dtype, subject.device]
        self._file.seek(0)
        known: dict[str, float] = {key[-1]: value for *key, value in map(json.loads, self._file) if key[:-1] == case}
        if metric in known:
            return known[metric]
        value = metering.read(subject, [metric])[metric]
        for other in (one for one in LONG_RUN_METRICS if one.is_backward in subject.runs):
            if not isinstance(found := metering.read(subject, [other])[other], NoResult):
                print(json.dumps([*case, other, found]), file=self._file, flush=True)
        return value
