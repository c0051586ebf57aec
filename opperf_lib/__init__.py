"""A performance-regression tracker for MXNet's operators."""

# Measuring processes import this package without the driver's dependencies: import nothing else here.
from opperf_lib.released import paths

paths.install()

__version__ = "0.2.0"
