"""Linear algebra."""

from opperf_lib import catalog
from opperf_lib.classic.running import category_function

run_linalg_operators_benchmarks = category_function("run_linalg_operators_benchmarks", catalog.LINALG)
