"""The commands about a workspace: track, status and serve."""

import functools
import http.server
from collections.abc import Collection
from typing import Any

import click
from click.core import ParameterSource

from opperf_lib import api
from opperf_lib.api.keywords import OfCases, OfMetrics
from opperf_lib.cli import helping, options
from opperf_lib.cli.destination import Destination, exit_code
from opperf_lib.errors import BadInput
from opperf_lib.workspace.workspace import Workspace


@helping.command("track", "1.8.0..1.9.1 --check")
@click.argument("revisions", required=False)
@options.of(OfCases, OfMetrics, api.track)
@click.option("--check", is_flag=True, help="Exit 1 on a new finding, and 3 if the newest revision has no verdict.")
@options.fail_on
@options.reports("junit")
def track_command(revisions: str | None, check: bool, fail_on: Collection[str], **given: Any) -> int:
    """Measure what is missing, judge neighbours, and publish the site.

    REVISIONS is A..B (both included), one revision, ALL, or N for the tip and N before it.
    The default is every release, or in a source workspace the commits since the last one tracked.
    """
    destination = Destination.take_from(given, fail_on)
    report = api.track(revisions, on_report=destination.deliver, progress=True, **given)
    has_the_flag = click.get_current_context().get_parameter_source("fail_on") is ParameterSource.COMMANDLINE
    return exit_code(report, fail_on) if check or has_the_flag else 0


@helping.command("status", "--op Pooling")
@options.of(OfCases, OfMetrics, api.status)
@options.reports("junit")
def status_command(**given: Any) -> None:
    """List the open problems, what to fix first at the top.

    It reads what `track` has stored, and measures nothing.
    """
    Destination.take_from(given).deliver_from(lambda: api.status(**given))


@helping.command("serve", "--port 8000")
@click.option("--port", type=click.IntRange(0, 65535), default=8080, show_default=True, help="0 picks a free one.")
def serve_command(port: int) -> None:
    """Serve the site, to this machine alone."""
    site = Workspace.require().html_dir
    if not (site / "index.html").exists():
        raise BadInput(f"there is no site in {site} yet. Run `opperf track` or `asv publish` first.")
    try:
        server = http.server.ThreadingHTTPServer(
            ("127.0.0.1", port), functools.partial(http.server.SimpleHTTPRequestHandler, directory=site)
        )
    except OSError as error:
        raise BadInput(f"cannot serve on port {port}: {error.strerror}. Choose another with --port.") from None
    with server:
        click.echo(f"Serving http://127.0.0.1:{server.server_port}/ (Ctrl-C stops)")
        server.serve_forever()
