"""What a workspace has stored: asv's results, notes, verdicts, and how each change stands."""
