"""Chooses the results of a comparison that are worth explaining, and explains each."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from opperf_lib.builds.build import Build
from opperf_lib.builds.locate import Locator
from opperf_lib.catalog.case import Case
from opperf_lib.compare import findings
from opperf_lib.compare.comparison import Comparison, Result
from opperf_lib.compare.explanation import Explanation, Figures
from opperf_lib.compare.verdicts import Verdict
from opperf_lib.explain import differences, summary
from opperf_lib.explain.both import Both, ProbedSides
from opperf_lib.explain.gathering import Gathering
from opperf_lib.meters.meter import Scale
from opperf_lib.records import Conditions
from opperf_lib.runner.machine import claim_lanes
from opperf_lib.runner.plan import Progress, ignore_progress
from opperf_lib.runner.pool import DEFAULT_TIMEOUT, WorkerPool

MOST_EXPLAINED = 3

_MOST_FILES = 20
_WITHOUT_A_CHANGE = {
    Verdict.SAME: "No change is confirmed, so there is no cause to name.",
    Verdict.UNSURE: "The change is not confirmed, so no cause is named; more --pairs may settle it.",
}

AnyComparison = TypeVar("AnyComparison", bound=Comparison)


def regressions(comparison: Comparison) -> list[Result]:
    """The largest of each finding that raises an alarm, the worst first."""
    leads = [finding.results[0] for finding in findings.find(comparison.results, comparison.threshold)]
    return [result for result in leads if result.is_alarm and result.verdict is Verdict.WORSE]


def most_telling(comparison: Comparison) -> list[Result]:
    """Each finding comes before a second result of any. Without a change, the result closest to one is taken."""
    found = findings.find(comparison.results, comparison.threshold)
    changed = [*(finding.results[0] for finding in found), *(result for finding in found for result in finding.results)]
    unsure = [result for result in comparison.results if result.verdict is Verdict.UNSURE]
    closest = sorted(unsure or comparison.results, key=findings.size_of_change, reverse=True)[:1]
    return list(dict.fromkeys(changed)) or closest


@dataclass(frozen=True)
class Explainer:
    """The builds and cases are those that the comparison was made with."""

    builds: Both[Build]
    conditions: Both[Conditions]
    cases: Sequence[Case]
    locator: Locator | None = None  # where the builds' sources are
    timeout: float = DEFAULT_TIMEOUT
    callgrind: bool = False
    progress: Progress = ignore_progress

    def explained(self, comparison: AnyComparison, results: Sequence[Result]) -> AnyComparison:
        return replace(comparison, explanations=tuple(self.explain(comparison, results)))

    def explain(self, comparison: Comparison, results: Sequence[Result]) -> Iterator[Explanation]:
        """Explanations come one at a time, so that a caller who runs out of time keeps the earlier ones."""
        if results:
            with self._probed() as probed:
                for result in results:
                    yield self._explain(probed, comparison, result)

    @contextlib.contextmanager
    def _probed(self) -> Iterator[ProbedSides]:
        on_cpu = all(side.device == "cpu" for side in self.conditions)
        with claim_lanes(max(self.conditions, key=lambda side: side.cores), 2 if on_cpu else 1) as lanes:
            base = WorkerPool(self.builds.base, self.conditions.base, lanes[:1], self.timeout)
            head = WorkerPool(self.builds.head, self.conditions.head, lanes[-1:], self.timeout)
            with ProbedSides(Both(base, head), at_once=len(lanes) > 1) as probed:
                yield probed

    def _explain(self, probed: ProbedSides, comparison: Comparison, result: Result) -> Explanation:
        case = next(case for case in self.cases if case.label == result.case)
        settings, total = tuple(differences.of_settings(comparison)), _total(result)
        packages = tuple(differences.of_packages(comparison))
        sources = differences.of_sources(self.locator, self.builds, case)
        found = Explanation(
            case=result.case,
            metric=result.metric,
            total=total,
            differences=(*settings, *packages, *differences.of_features(comparison)),
            changed_files=sources.reaching[:_MOST_FILES] if sources else (),
            shared_files=sources.shared[:_MOST_FILES] if sources else (),
        )
        if total is None:
            return replace(
                found, summary=f"It gave no number on one side or both: {result.intermittent or result.reason}"
            )
        if result.verdict is not Verdict.SAME:
            found = Gathering(probed, case, found, total, callgrind=self.callgrind).gather(self.progress)
        if result.verdict in _WITHOUT_A_CHANGE:
            return summary.unconfirmed(found, _WITHOUT_A_CHANGE[result.verdict])
        found = replace(found, summary=f"In a long run: {result.how}." if result.how else "")
        return summary.summarized(found, settings if self.builds.base == self.builds.head else (), packages)


def _total(result: Result) -> Figures | None:
    """A time's ratio is better known than either of its values."""
    if result.base is None or result.head is None or not result.has_size:
        return None
    by_ratio = result.metric.meter.scale is Scale.RATIO and result.ratio
    return Figures(result.base, result.base * by_ratio if by_ratio else result.head)
