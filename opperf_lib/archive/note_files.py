"""Keeps what asv's result files cannot hold: why a number is missing, and how far `track` has come."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from opperf_lib import storage
from opperf_lib.catalog.coverage import Coverage
from opperf_lib.records import NoResult

NOTES = ".notes"  # not .json, which asv would try to read as a result


@dataclass(frozen=True, kw_only=True)
class Notes:
    """Notes are kept beside the result file of the same name."""

    format: int = 1
    commit: str
    environment: str
    written_at: float
    begun: bool = False  # `opperf track` has started on this commit
    tracked: bool = False  # and has finished with it
    fills_in: bool = False  # it had been tracked in another environment by then, so its findings are not news
    build_error: str | None = None
    postponed: str | None = None  # why the last attempt gave no build, where the next one may
    gaps: dict[str, NoResult] = field(default_factory=dict)  # by `Series.key`
    coverage: Coverage | None = None


def load_notes(result_file: Path) -> Notes | None:
    path = result_file.with_suffix(NOTES)
    return storage.load(path, Notes) if path.exists() else None


def save_notes(result_file: Path, notes: Notes) -> None:
    storage.save(result_file.with_suffix(NOTES), notes)


def all_notes(results_dir: Path) -> Iterator[tuple[str, Notes]]:
    """Every file of notes, with the name of its machine."""
    return ((path.parent.name, notes) for path, notes in storage.load_each(results_dir.glob(f"*/*{NOTES}"), Notes))
