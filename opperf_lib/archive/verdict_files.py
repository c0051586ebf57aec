"""Keeps the paired verdicts beside asv's results."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import Any

from opperf_lib import storage
from opperf_lib.archive import identities
from opperf_lib.compare.comparison import Comparison

# Not .json, which asv would try to read as a result.
VERDICTS = ".verdicts"


class Span(StrEnum):
    STEP = "step"  # against the nearest earlier revision
    DRIFT = "drift"  # against an older baseline
    DIRECT = "direct"  # any two revisions, at a user's request. These are no part of the history's findings
    NOW = "now"  # against the revision before a regression, to tell how it stands. These find nothing new either


@dataclass(frozen=True, kw_only=True)
class StoredComparison:
    format: int = 3
    base: str
    head: str
    environment: str
    span: Span
    judged_at: float
    comparison: Comparison
    reported: bool = True  # its findings count as new until a run of `track` has told of them
    fills_in: bool = False  # it adds to a revision that was tracked already, so its findings are not news
    versions: dict[str, str] = field(default_factory=dict, compare=False)  # as in `Identities`; saving sets them

    @staticmethod
    def upgrade(data: dict[str, Any]) -> dict[str, Any]:
        """Format 3 differs from 2 only in that its readers leave a file with an unknown metric alone."""
        return data | ({"format": 2, "reported": True} if data["format"] == 1 else {"format": 3})


def verdicts_file(results_dir: Path, verdicts: StoredComparison) -> Path:
    comparison = verdicts.comparison
    conditions = f"{comparison.device.replace(':', '')}-{comparison.dtype}-{comparison.selection[:8]}"
    name = f"{verdicts.head[:8]}-{verdicts.environment}-{verdicts.span}-{verdicts.base[:8]}-{conditions}{VERDICTS}"
    return results_dir / comparison.machine.name / name


def save_verdicts(results_dir: Path, verdicts: StoredComparison) -> None:
    path = verdicts_file(results_dir, verdicts)
    if path.exists():
        storage.load(path, StoredComparison)  # raises rather than replace a newer opperf's file
    current = identities.load(results_dir).versions
    versions = {result.case: current[result.case] for result in verdicts.comparison.results if result.case in current}
    storage.save(path, replace(verdicts, versions=versions))


def all_verdicts(results_dir: Path, head: str = "", *, with_direct: bool = False) -> Iterator[StoredComparison]:
    """The verdicts of every machine; with `head`, only those that judge that commit."""
    found = _current(results_dir, results_dir.glob(f"*/{head[:8]}*{VERDICTS}"))
    spans = (Span.STEP, Span.DRIFT, Span.DIRECT) if with_direct else (Span.STEP, Span.DRIFT)
    return (stored for stored in found if stored.span in spans)


def every_comparison(results_dir: Path, bases: Iterable[str] | None = None) -> Iterator[StoredComparison]:
    """The comparisons of every span; with `bases`, only those against one of these commits."""
    paths: Iterable[Path] = results_dir.glob(f"*/*{VERDICTS}")
    if bases is not None:
        wanted = {base[:8] for base in bases}
        paths = (path for path in paths if not wanted.isdisjoint(path.name.split("-")[1:]))
    return _current(results_dir, paths)


def on_any_version(results_dir: Path, head: str) -> Iterator[StoredComparison]:
    """The comparisons that judge this commit, with the results that the edit of a case has made stale."""
    return (stored for _, stored in storage.load_each(results_dir.glob(f"*/{head[:8]}*{VERDICTS}"), StoredComparison))


def _current(results_dir: Path, paths: Iterable[Path]) -> Iterator[StoredComparison]:
    """A verdict belongs to one version of its case, and no reader sees it once that has changed."""
    known = identities.load(results_dir)
    for _, stored in storage.load_each(paths, StoredComparison):
        every = stored.comparison.results
        kept = tuple(result for result in every if known.is_current(result.case, stored.versions.get(result.case)))
        if len(kept) == len(every):
            yield stored
        elif kept:
            yield replace(stored, comparison=replace(stored.comparison, results=kept))
