"""Paired comparison of two builds: pairing, statistics, verdicts and bisection."""
