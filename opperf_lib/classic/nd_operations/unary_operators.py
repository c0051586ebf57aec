"""Unary operators."""

from opperf_lib import catalog
from opperf_lib.classic.running import category_function

run_mx_unary_operators_benchmarks = category_function("run_mx_unary_operators_benchmarks", catalog.UNARY)
