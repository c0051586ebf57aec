"""The built-in cases, in the 23 categories of OpPerf."""
