"""The `classic` command, which hands its arguments to OpPerf's command line inside a build."""

import contextlib
import subprocess
from typing import Any

import click

from opperf_lib.api.keywords import OfEnvironment, OfRepository
from opperf_lib.api.request import UserRequest
from opperf_lib.builds import cache
from opperf_lib.cli import options
from opperf_lib.report import progress


@click.command("classic", context_settings={"ignore_unknown_options": True}, add_help_option=False)
@click.option("--build", metavar="BUILD")
@options.of(OfRepository, OfEnvironment)
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def classic_command(build: str | None, repo: str | None, arguments: tuple[str, ...], **given: Any) -> int:
    """OpPerf's command line, on the installed MXNet or on --build."""
    request = UserRequest({"repo": repo, **given})
    with contextlib.ExitStack() as held:
        with progress.shown():
            found = request.locator.build(request.build_or_default(build))
            held.enter_context(cache.hold_machine())
        command = found.command("opperf_lib.classic.opperf", *arguments)
        return subprocess.run(command, env=found.search_environment(), check=False).returncode
