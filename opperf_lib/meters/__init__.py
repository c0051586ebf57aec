"""How each kind of number is read, judged and worded. `records.Metric` names the meters in use.

A meter is imported by drivers and by measuring processes alike, so it reaches MXNet only through its `Subject`.
"""

import pkgutil

from opperf_lib.meters.meter import Meter


def load(name: str) -> Meter:
    """The meter that `MODULE:CLASS` names in this package."""
    meter: Meter = pkgutil.resolve_name(f"{__name__}.{name}")()
    return meter
