"""Operators that move, reshape, repeat, round, join and split."""

from opperf_lib import catalog
from opperf_lib.classic.running import category_function

run_rearrange_operators_benchmarks = category_function("run_rearrange_operators_benchmarks", catalog.REARRANGE)
run_shape_operators_benchmarks = category_function("run_shape_operators_benchmarks", catalog.SHAPE)
run_expanding_operators_benchmarks = category_function("run_expanding_operators_benchmarks", catalog.EXPANDING)
run_rounding_operators_benchmarks = category_function("run_rounding_operators_benchmarks", catalog.ROUNDING)
run_join_split_operators_benchmarks = category_function("run_join_split_operators_benchmarks", catalog.JOIN_SPLIT)
