"""Pooling and convolution."""

from opperf_lib import catalog
from opperf_lib.classic.running import category_function

run_pooling_operators_benchmarks = category_function("run_pooling_operators_benchmarks", catalog.POOLING)
run_convolution_operators_benchmarks = category_function("run_convolution_operators_benchmarks", catalog.CONVOLUTION)
run_transpose_convolution_operators_benchmarks = category_function(
    "run_transpose_convolution_operators_benchmarks",
    catalog.DECONVOLUTION,
    order=("ctx", "profiler", "int64_tensor", "dtype", "warmup", "runs"),
)
