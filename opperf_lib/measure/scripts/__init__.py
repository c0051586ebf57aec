"""Runs a user's script: in a folder of its own, in turns with another, or while its calls are recorded."""
