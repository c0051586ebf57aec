"""The command that says why two sides differ."""

from typing import Any

import click

from opperf_lib import api
from opperf_lib.api.keywords import Comparing
from opperf_lib.cli import helping, options
from opperf_lib.cli.destination import Destination


@helping.command("explain", "1.6.0 1.7.0 --op Pooling/max2d_32x3x64x64")
@click.argument("base")
@click.argument("head", required=False)
@options.of(Comparing, api.explain)
@options.reports()
def explain_command(base: str, head: str | None, **given: Any) -> None:
    """Say why HEAD differs from BASE, or where one build's time goes.

    It confirms the change in time or memory, and then profiles both sides. It uses perf, py-spy and
    valgrind where they are installed, and works without them. With -o FILE.html there are flame graphs too.
    """
    Destination.take_from(given).deliver_from(lambda: api.explain(base, head, progress=True, **given))
