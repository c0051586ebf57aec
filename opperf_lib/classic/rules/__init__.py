"""OpPerf's defaults."""
