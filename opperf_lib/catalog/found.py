"""A draw that a sweep confirmed, and that a history now follows."""

from dataclasses import dataclass, field

from opperf_lib.catalog.case import Case
from opperf_lib.records import Metric


@dataclass(frozen=True, kw_only=True)
class FoundCase(Case):
    """Only the passes in which it was found are followed, so that it adds little to each run."""

    found_in: tuple[Metric, ...] = field(compare=False)

    __hash__ = Case.__hash__

    @property
    def metrics(self) -> tuple[Metric, ...]:
        return self.found_in
