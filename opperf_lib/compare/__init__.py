"""Paired comparison of two sides: pairing, statistics, verdicts and findings."""
