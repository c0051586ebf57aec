"""Weight updates."""

from opperf_lib import catalog
from opperf_lib.classic.running import category_function

run_optimizer_operators_benchmarks = category_function("run_optimizer_operators_benchmarks", catalog.OPTIMIZER)
