"""Random draws."""

from opperf_lib import catalog
from opperf_lib.classic.running import category_function

run_mx_random_sampling_operators_benchmarks = category_function(
    "run_mx_random_sampling_operators_benchmarks", catalog.RANDOM
)
