"""What a run is to measure, and what every report says of that."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

from opperf_lib import catalog
from opperf_lib.builds import cache
from opperf_lib.catalog.case import LARGE_ELEMENTS, Case, operator_of
from opperf_lib.catalog.selection import Shard
from opperf_lib.errors import BadInput
from opperf_lib.protocol import messages
from opperf_lib.records import USUAL_METRICS, Conditions, Machine, Metric, NoResult, Reason
from opperf_lib.runner.pool import WorkerPool


class Progress(Protocol):
    def __call__(self, step: str, done: int, total: int) -> None: ...


def ignore_progress(step: str, done: int, total: int) -> None:
    pass


@dataclass(frozen=True, kw_only=True)
class ReportHeader:
    """Where and how a report was measured. In a comparison, the conditions are those of the base."""

    machine: Machine
    other_machines: tuple[Machine, ...] = ()  # where the rest of a merged report was measured
    device: str
    dtype: str
    threads: int
    tune_malloc: bool
    left_out: int  # cases of the full suite that were not chosen
    notes: tuple[str, ...] = ()
    selection: str  # a digest of what was chosen, equal in all shards of one run
    shard: Shard | None = None

    @property
    def conditions(self) -> Conditions:
        return Conditions(self.device, self.dtype, self.threads, self.tune_malloc, env=())


@dataclass(frozen=True)
class Plan:
    chosen: tuple[Case, ...]
    metrics: tuple[Metric, ...] = USUAL_METRICS  # with all the usual ones, each case's extra ones come too
    shard: Shard | None = None
    notes: tuple[str, ...] = ()  # how the cases were chosen, and what could not be
    options: tuple[str, ...] = ()  # what a command needs, besides --op, to reach these cases again
    skip: frozenset[tuple[str, Metric]] = frozenset()  # by label: what needs no measuring
    known_to_run: frozenset[str] = frozenset()  # labels that some other build has run, so they hold no mistake
    models: tuple[str | None, str | None] = (None, None)  # what sets the base's model apart, and the head's
    long_run: bool | None = None  # whether every case gets one unasked, or none; otherwise each case says

    @cached_property
    def cases(self) -> list[Case]:
        return self.shard.of(self.chosen) if self.shard else list(self.chosen)

    @property
    def checked_cases(self) -> list[Case]:
        return [case for case in self.cases if case.label not in self.known_to_run]

    @cached_property
    def series(self) -> list[tuple[Case, Metric]]:
        return self._series_of(self.cases)

    @cached_property
    def timings_in_all_shards(self) -> int:
        """How many results share the rate of false alarms. A case that raises none must not blunt the others."""
        can_alarm = [case for case in self.chosen if case.raises_alarms]
        series = self._series_of(can_alarm)
        return sum(not (metric.meter.repeats_exactly or is_long(case, metric)) for case, metric in series)

    @cached_property
    def long_series_in_all_shards(self) -> int:
        return sum(is_long(*series) for series in self._series_of(self.chosen))

    @property
    def left_out(self) -> int:
        return len(set(catalog.suite_cases(catalog.Suite.FULL)) - set(self.chosen))

    def setting(self, machine: Machine, conditions: Conditions) -> dict[str, Any]:
        """The fields of `ReportHeader`."""
        return {
            "machine": machine,
            "device": conditions.device,
            "dtype": conditions.dtype,
            "threads": conditions.threads,
            "tune_malloc": conditions.tune_malloc,
            "left_out": self.left_out,
            "notes": self.notes,
            "selection": selection_digest((case.label, metric) for case, metric in self._series_of(self.chosen)),
            "shard": self.shard,
        }

    def _series_of(self, cases: Sequence[Case]) -> list[tuple[Case, Metric]]:
        with_extras = set(USUAL_METRICS) <= set(self.metrics)

        def comes_unasked(case: Case, metric: Metric) -> bool:
            if self.long_run is None or case.whole_run or not metric.leader:
                return with_extras and metric in case.extra_metrics
            is_worth_it = case.raises_alarms and case.elements < LARGE_ELEMENTS
            return self.long_run and is_worth_it and metric.leader in self.metrics

        return [
            (case, metric)
            for case in cases
            for metric in case.metrics
            if metric in self.metrics or comes_unasked(case, metric)
            if (case.label, metric) not in self.skip
        ]


def selection_digest(series: Iterable[tuple[str, Metric]]) -> str:
    return cache.digest(sorted((label, str(metric)) for label, metric in series))


def is_long(case: Case, metric: Metric) -> bool:
    """A case that is one whole run gives all its metrics from that."""
    return metric.meter.is_long and not case.whole_run


def by_pass(series: Iterable[tuple[Case, Metric]]) -> list[tuple[Case, list[Metric]]]:
    """Each case with the metrics of one of its passes, which one process can measure together.

    The long runs of both passes count as a third.
    """
    passes: dict[tuple[Case, bool | None], list[Metric]] = {}
    for case, metric in series:
        passes.setdefault((case, None if is_long(case, metric) else metric.is_backward), []).append(metric)
    return [(case, metrics) for (case, _), metrics in passes.items()]


def check_own_cases(cases: Sequence[Case], crews: Sequence[WorkerPool]) -> None:
    """A case from a file that no build can call is a mistake in the file, not a skip."""
    own = tuple(case for case in cases if case.origin)
    faults = [pool.ask(messages.FindGaps(own, pool.conditions)) for pool in crews] if own else []
    mistakes = [
        f"{case.origin}: {faults[-1][case.label].reason}"
        for case in own
        if all(case.label in one and is_mistake(case.label, one[case.label]) for one in faults)
    ]
    if mistakes:
        raise BadInput("\n".join(mistakes[:20]))


def is_mistake(label: str, fault: NoResult) -> bool:
    """An operator of the catalogue is no typing mistake, even where this release lacks it."""
    return not (fault.code is Reason.UNKNOWN_OPERATOR and operator_of(label) in catalog.OPERATORS)
