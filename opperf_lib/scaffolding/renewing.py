"""`opperf init --update --renew-packages`: resolves a workspace's unpinned packages again."""

import tempfile
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from opperf_lib.builds.packages import equipping
from opperf_lib.builds.packages.pins import Pins
from opperf_lib.system import files
from opperf_lib.workspace import config
from opperf_lib.workspace.workspace import RENEWAL_FILE, Workspace, renewal_named_by


def renew(folder: Path) -> list[str]:
    """Returns what has changed, in words. Other packages mean other series, so without a change nothing is written.

    The renewal is marked beside asv.conf.json, because CI keeps the results, and their pins, on another branch.
    """
    workspace = Workspace.load(folder / config.FILE_NAME)
    changes: list[str] = []
    with workspace.locked(), tempfile.TemporaryDirectory() as scratch:
        fresh = Pins(Path(scratch))
        for variant in workspace.with_variants:
            build = variant.locator.bare(variant.locator.default())
            choice = equipping.choose(build, replace(variant.additions, pins=fresh))
            if choice and (now := choice.resolution):
                before = variant.additions.pins.find(now.key)
                earlier = before.versions | before.commits if before else {}
                changes += [
                    f"{name} to {at.rpartition('@')[2]}"
                    for name, at in (now.versions | now.commits).items()
                    if earlier.get(name) != at
                ]
        if changes:
            text = f"The packages were last resolved anew at {datetime.now(UTC).isoformat()}.\n"
            for resolution in fresh.stored():
                workspace.pins_of(renewal_named_by(text)).keep(resolution)
            files.write_whole(folder / RENEWAL_FILE, text)
    return list(dict.fromkeys(changes))
