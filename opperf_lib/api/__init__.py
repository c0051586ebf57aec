"""opperf from Python. The commands' options are keywords, results are typed, and failures are exceptions.

Nothing is printed unless `progress=True` is given. See docs/api.md.
"""

import logging

from opperf_lib.api.of_workspace import status, track
from opperf_lib.api.one_build import coverage, list_cases, run
from opperf_lib.api.reports import CheckFailed, NothingMeasured, check, load, merge, save
from opperf_lib.api.tuning import tune
from opperf_lib.api.two_builds import bisect, build_both, compare, explain, sweep
from opperf_lib.archive.status_report import StatusReport
from opperf_lib.archive.track_report import TrackReport
from opperf_lib.bisecting.bisection import Bisection
from opperf_lib.compare.comparison import Comparison, Explained, Result
from opperf_lib.compare.explanation import Explanation
from opperf_lib.compare.verdicts import Verdict
from opperf_lib.errors import BadInput, CannotMeasure, OpperfError
from opperf_lib.explain.one_build import Profiled
from opperf_lib.records import Metric, Status
from opperf_lib.report import notebook
from opperf_lib.report.kinds import STORED
from opperf_lib.report.of_build import CaseList, CoverageReport
from opperf_lib.runner.run import Reading, RunReport
from opperf_lib.sweeping.sweep import Region, Sweep
from opperf_lib.tuning.tuned import Tuned

__all__ = [
    "BadInput",
    "Bisection",
    "CannotMeasure",
    "CheckFailed",
    "Comparison",
    "Explained",
    "Explanation",
    "Metric",
    "NothingMeasured",
    "OpperfError",
    "Profiled",
    "Reading",
    "Region",
    "Result",
    "RunReport",
    "Status",
    "StatusReport",
    "Sweep",
    "TrackReport",
    "Tuned",
    "Verdict",
    "bisect",
    "build_both",
    "check",
    "compare",
    "coverage",
    "explain",
    "list_cases",
    "load",
    "merge",
    "run",
    "save",
    "status",
    "sweep",
    "track",
    "tune",
]  # fmt: skip

logging.getLogger("opperf_lib").addHandler(logging.NullHandler())  # or Python would print warnings by itself

for _kind in (*STORED.values(), CaseList, CoverageReport):
    setattr(_kind, "_repr_html_", notebook.render)  # noqa: B010 (results lie below reports, and cannot import them)
