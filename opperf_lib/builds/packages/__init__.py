"""A side's environment: the Python and packages that its build declares, and those that the user adds."""
