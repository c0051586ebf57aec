"""Chooses the sides that `compare` is asked about: tries builds and settings, and drops the slow."""
