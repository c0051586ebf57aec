"""Makes up calls of an operator from its cases. It needs no build."""
