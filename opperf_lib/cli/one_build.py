"""The commands about one build: list, coverage and run."""

from typing import Any

import click

from opperf_lib import api
from opperf_lib.api.keywords import Measuring, OfCases, OfEnvironment, OfRepository
from opperf_lib.cli import helping, options
from opperf_lib.cli.destination import Destination


@helping.command("list", "--category pooling -o cases.toml")
@options.of(OfCases, OfRepository, OfEnvironment)
@click.option("--build", metavar="BUILD", help="The build that infers a model's shapes, or runs a script.")
@options.reports("toml")
def list_command(build: str | None, **given: Any) -> None:
    """List the chosen cases, or save them as a case file."""
    Destination.take_from(given).deliver_from(lambda: api.list_cases(build, progress=True, **given))


@helping.command("coverage", "1.9.1")
@click.argument("build", required=False)
@options.of(OfRepository, OfEnvironment)
@options.reports()
def coverage_command(build: str | None, **given: Any) -> None:
    """Check a build's operators against the catalogue."""
    Destination.take_from(given).deliver_from(lambda: api.coverage(build, progress=True, **given))


@helping.command("run", "1.9.1 --op dot")
@click.argument("build", required=False)
@options.of(Measuring, api.run)
@options.reports("junit")
def run_command(build: str | None, **given: Any) -> None:
    """Measure one build's times and memory.

    The default BUILD is the tip of a source workspace, else the installed MXNet, else 1.9.1.
    """
    Destination.take_from(given).deliver_from(lambda: api.run(build, progress=True, **given))
