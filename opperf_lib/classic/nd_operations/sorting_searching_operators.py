"""Sorting and searching."""

from opperf_lib import catalog
from opperf_lib.classic.running import category_function

run_sorting_searching_operators_benchmarks = category_function(
    "run_sorting_searching_operators_benchmarks", catalog.SORTING
)
