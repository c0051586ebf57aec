"""The commands that judge one build against another: compare, bisect and merge."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import click

from opperf_lib import api
from opperf_lib.api.keywords import Comparing, Judging
from opperf_lib.cli import helping, options
from opperf_lib.cli.destination import Destination, exit_code


@helping.command("compare", "1.6.0 1.7.0 --op Pooling")
@click.argument("base")
@click.argument("head", required=False)
@options.of(Comparing, api.compare)
@options.fail_on
@click.option("--build-only", is_flag=True, help="Stop once both builds are in the cache.")
@options.reports("junit")
def compare_command(base: str, head: str | None, fail_on: Collection[str], build_only: bool, **given: Any) -> int:
    """Judge HEAD against BASE, measured in pairs.

    In place of the two, main...HEAD compares HEAD with the point where it left main. Revisions
    need --repo, or a workspace made with it. To compare settings, name one build twice and give
    a side its own, as in --head-threads 2.
    """
    fail_on = options.fail_on_for(fail_on, (base, head), given)
    destination = Destination.take_from(given, fail_on)
    if build_only:
        del given["cluster"], given["explain"], given["sweep"]
        api.build_both(base, head, progress=True, **given)
        return 0
    report = destination.deliver_from(lambda: api.compare(base, head, progress=True, **given))
    return exit_code(report, fail_on)


@helping.command("bisect", "1.4.1 1.9.1 --op Pooling/max2d_32x3x64x64")
@click.argument("good")
@click.argument("bad")
@options.of(Judging, api.bisect)
@options.reports("junit")
def bisect_command(good: str, bad: str, **given: Any) -> None:
    """Find the commit that made a case worse.

    It follows the chosen case and metric that differs most between GOOD and BAD. After an
    interruption, the same command goes on where it stopped.
    """
    Destination.take_from(given).deliver_from(lambda: api.bisect(good, bad, progress=True, **given))


@helping.command("merge", "shard-1.json shard-2.json -o report.md")
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@options.fail_on
@options.reports("junit")
def merge_command(files: tuple[Path, ...], fail_on: Collection[str], **given: Any) -> int:
    """Join the JSON reports of shards.

    Given one whole report, it turns that into another format.
    """
    report = Destination.take_from(given, fail_on).deliver_from(lambda: api.merge(*files))
    return exit_code(report, fail_on) if isinstance(report, api.Comparison | api.TrackReport) else 0
