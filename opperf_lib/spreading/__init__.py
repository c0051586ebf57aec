"""Splits a run or a comparison among hosts, and joins their reports."""
