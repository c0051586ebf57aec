"""OpPerf's helpers."""
