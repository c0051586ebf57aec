"""Losses."""

from opperf_lib import catalog
from opperf_lib.classic.running import category_function

run_loss_operators_benchmarks = category_function("run_loss_operators_benchmarks", catalog.LOSS)
