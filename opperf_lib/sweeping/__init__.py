"""Searches for changes between the cases: draws calls, screens them, and has `compare` confirm what it finds."""
