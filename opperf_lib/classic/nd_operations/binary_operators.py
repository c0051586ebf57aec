"""Operators of two inputs."""

from opperf_lib import catalog
from opperf_lib.classic.running import category_function

run_mx_binary_broadcast_operators_benchmarks = category_function(
    "run_mx_binary_broadcast_operators_benchmarks", catalog.BROADCAST
)
run_mx_binary_element_wise_operators_benchmarks = category_function(
    "run_mx_binary_element_wise_operators_benchmarks", catalog.ELEMENTWISE
)
run_mx_binary_misc_operators_benchmarks = category_function(
    "run_mx_binary_misc_operators_benchmarks", catalog.BINARY_MISC
)
