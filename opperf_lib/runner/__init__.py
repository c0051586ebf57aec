"""Starts and watches measuring processes."""
