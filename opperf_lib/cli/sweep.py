"""The command that searches for changes between the cases."""

from collections.abc import Collection
from typing import Any

import click

from opperf_lib import api
from opperf_lib.api.keywords import Comparing
from opperf_lib.cli import helping, options
from opperf_lib.cli.destination import Destination, exit_code


@helping.command("sweep", "1.9.1 2.0.0b1 --op sum --op np.add")
@click.argument("base")
@click.argument("head", required=False)
@options.of(api.sweep, Comparing)
@options.fail_on
@options.reports("junit", "toml")
def sweep_command(base: str, head: str | None, fail_on: Collection[str], **given: Any) -> int:
    """Search for the calls on which HEAD is worse than BASE.

    It makes up calls of the chosen operators, screens them on both sides, confirms what changed
    in fresh pairs, and says where. Here the default threshold is 25%, and the default timeout 5s.
    With -o FILE.toml, the confirmed draws become a case file.
    """
    fail_on = options.fail_on_for(fail_on, (base, head), given)
    report = Destination.take_from(given, fail_on).deliver_from(lambda: api.sweep(base, head, progress=True, **given))
    return exit_code(report, fail_on)
