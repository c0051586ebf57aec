"""The home of `benchmark.opperf`. Other folders named benchmark on the path stay importable."""

import pkgutil

__path__ = pkgutil.extend_path(__path__, __name__)
