"""`opperf_lib.classic`, under the name that OpPerf's scripts import."""

import importlib.util

import opperf_lib.classic

if not importlib.util.find_spec("mxnet"):
    raise ModuleNotFoundError("no MXNet is installed here. Install one, or use `opperf classic --build 1.9.1`")

__path__ = opperf_lib.classic.__path__
