"""Keeps what `track` has swept, and the cases that it found, with one file for each revision so that they merge."""

import contextlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from opperf_lib import storage
from opperf_lib.catalog.case import Case
from opperf_lib.catalog.found import FoundCase
from opperf_lib.errors import BadInput
from opperf_lib.records import Metric
from opperf_lib.sweeping.sweep import as_drawn

ENDING = ".sweep"


@dataclass(frozen=True)
class Find:
    case: Case
    metric: Metric
    where: str  # the rule of its region, in words


@dataclass(frozen=True, kw_only=True)
class StoredSweep:
    format: int = 1
    head: str
    environment: str
    variant: str | None
    swept_at: float
    draws: dict[str, int]  # of each operator whose turn it was
    finds: tuple[Find, ...] = ()
    retired: tuple[str, ...] = ()  # the labels of earlier finds that are followed no longer


def save(results_dir: Path, machine: str, sweep: StoredSweep) -> None:
    storage.save(results_dir / machine / f"{sweep.head[:8]}-{sweep.environment}{ENDING}", sweep)


def load_all(results_dir: Path) -> list[StoredSweep]:
    """Those of every machine and variant, the oldest first. `track` sets a damaged one aside."""
    found = []
    for path in results_dir.glob(f"*/*{ENDING}"):
        with contextlib.suppress(BadInput):
            found += [sweep for _, sweep in storage.load_each([path], StoredSweep)]
    return sorted(found, key=lambda sweep: sweep.swept_at)


def followed(sweeps: Iterable[StoredSweep]) -> list[FoundCase]:
    """The finds that have not been retired, the oldest first."""
    finds: list[Find] = []
    for sweep in sweeps:
        finds = [*(one for one in finds if one.case.label not in sweep.retired), *sweep.finds]
    cases = {one.case.label: as_drawn(one.case) for one in finds}
    return [
        FoundCase(**vars(case), found_in=tuple(dict.fromkeys(one.metric for one in finds if one.case.label == label)))
        for label, case in cases.items()
    ]


def rules(sweeps: Iterable[StoredSweep]) -> dict[str, str]:
    """The rule of every find's region, by its label."""
    return {find.case.label: find.where for sweep in sweeps for find in sweep.finds}
