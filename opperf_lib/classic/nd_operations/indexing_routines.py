"""Indexing."""

from opperf_lib import catalog
from opperf_lib.classic.running import category_function

run_indexing_routines_benchmarks = category_function("run_indexing_routines_benchmarks", catalog.INDEXING)
