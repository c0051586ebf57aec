"""Reads asv's results, and keeps notes and verdicts beside them."""
