"""Basic layers."""

from opperf_lib import catalog
from opperf_lib.classic.running import category_function

run_nn_basic_operators_benchmarks = category_function("run_nn_basic_operators_benchmarks", catalog.NN_BASIC)
