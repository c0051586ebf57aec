"""`opperf_lib.classic`, under the name that OpPerf's scripts import."""

import opperf_lib.classic

__path__ = opperf_lib.classic.__path__
