"""What the two sides compute: whether it is the same, where it begins to differ, and how far it agrees."""
