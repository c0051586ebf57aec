"""The command that finds the fastest way to run a case."""

from typing import Any

import click

from opperf_lib import api
from opperf_lib.api.keywords import Judging
from opperf_lib.cli import helping, options
from opperf_lib.cli.destination import Destination


@helping.command("tune", "1.9.1 --model net-symbol.json --shape data=1,3,224,224")
@click.argument("builds", nargs=-1, metavar="BUILD...")
@options.of(api.tune, Judging)
@options.reports()
def tune_command(builds: tuple[str, ...], **given: Any) -> None:
    """Find the fastest way to run one model, script or case.

    It tries each BUILD and a table of settings, confirms the winner against the first BUILD as
    given, and ends with what to paste. Malloc is stock here, as it is in your own program.
    """
    Destination.take_from(given).deliver_from(lambda: api.tune(*builds, progress=True, **given))
