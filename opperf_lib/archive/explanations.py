"""Keeps the explanations of a history's regressions, one small file each, beside the verdicts."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from opperf_lib import storage
from opperf_lib.archive import identities
from opperf_lib.archive.results import Series
from opperf_lib.builds import cache
from opperf_lib.compare.comparison import Comparison
from opperf_lib.compare.explanation import Explanation
from opperf_lib.errors import BadInput

ENDING = ".explanation"

Key = tuple[str, str, str, Series]  # the base commit, the head commit, the environment and the series


@dataclass(frozen=True, kw_only=True)
class StoredExplanation:
    format: int = 2
    base: str
    head: str
    environment: str
    comparison: Comparison  # with the one result that is explained
    explanation: Explanation
    version: str | None = None  # of its case, as in `Identities`; saving sets it

    @staticmethod
    def upgrade(data: dict[str, Any]) -> dict[str, Any]:
        """Format 2 differs from 1 only in that its readers leave a file with an unknown metric alone."""
        return data | {"format": 2}

    @property
    def key(self) -> Key:
        series = Series(self.explanation.case, self.comparison.dtype, self.comparison.device, self.explanation.metric)
        return self.base, self.head, self.environment, series

    @property
    def name(self) -> str:
        """The name is safe in a path and in an address."""
        return f"{self.head[:8]}-{cache.digest(self.base, self.head, self.environment, self.key[-1].key)}"


def save(results_dir: Path, stored: StoredExplanation) -> None:
    stored = replace(stored, version=identities.load(results_dir).versions.get(stored.explanation.case))
    storage.save(results_dir / stored.comparison.machine.name / f"{stored.name}{ENDING}", stored)


def load_all(results_dir: Path, head: str = "") -> dict[Key, StoredExplanation]:
    """The explanations of every machine; with `head`, only those of that commit."""
    known, every = identities.load(results_dir), _readable(results_dir, head)
    return {stored.key: stored for stored in every if known.is_current(stored.explanation.case, stored.version)}


def _readable(results_dir: Path, head: str) -> Iterator[StoredExplanation]:
    for path in sorted(results_dir.glob(f"*/{head[:8]}*{ENDING}")):
        with contextlib.suppress(BadInput):  # a finding stands without its explanation
            yield storage.load(path, StoredExplanation)
