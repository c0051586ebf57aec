"""Where OpPerf 1.7 has the rearranging operators."""

from opperf_lib.classic.nd_operations.array_manipulation_operators import run_rearrange_operators_benchmarks

__all__ = ["run_rearrange_operators_benchmarks"]
