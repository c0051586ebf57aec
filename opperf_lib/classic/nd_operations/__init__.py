"""OpPerf's category functions."""
