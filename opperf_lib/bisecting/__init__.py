"""Finds the revision that made a case worse."""
