"""Chooses the results of a comparison that are worth explaining, and explains each."""

import contextlib
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from opperf_lib import wording
from opperf_lib.builds.build import Build
from opperf_lib.builds.locate import Locator
from opperf_lib.catalog.case import Case
from opperf_lib.compare import findings
from opperf_lib.compare.comparison import Comparison, Result
from opperf_lib.compare.explanation import Explanation, Figures
from opperf_lib.compare.verdicts import Rules, Verdict
from opperf_lib.errors import CannotMeasure
from opperf_lib.explain import differences, pointing, summary, values
from opperf_lib.explain.both import Both, ProbedSides
from opperf_lib.explain.gathering import Gathering
from opperf_lib.meters.meter import Clue, Scale
from opperf_lib.records import Conditions
from opperf_lib.runner.lanes import claim_lanes
from opperf_lib.runner.plan import Plan, Progress, ignore_progress
from opperf_lib.runner.pool import DEFAULT_TIMEOUT, WorkerPool
from opperf_lib.runner.process import NoAnswer
from opperf_lib.tuning.candidate import Candidate
from opperf_lib.tuning.remedies import Remedying
from opperf_lib.tuning.trials import Trials

MOST_EXPLAINED = 3

_MOST_FILES = 20
_WITHOUT_A_CHANGE = {
    Verdict.SAME: "No change is confirmed, so there is no cause to name.",
    Verdict.UNSURE: "The change is not confirmed, so no cause is named; more --pairs may settle it.",
}

log = logging.getLogger(__name__)

AnyComparison = TypeVar("AnyComparison", bound=Comparison)


def regressions(comparison: Comparison) -> list[Result]:
    """The largest of each finding that raises an alarm, the worst first."""
    leads = [finding.results[0] for finding in findings.find(comparison.results, comparison.threshold)]
    return [result for result in leads if result.is_alarm and result.verdict is Verdict.WORSE]


def can_have_a_remedy(result: Result) -> bool:
    return result.verdict is Verdict.WORSE and result.metric.is_time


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
    tells_early: bool = False  # each answer is logged before the slow steps that only add to it

    def explained(self, comparison: AnyComparison, results: Sequence[Result]) -> AnyComparison:
        return replace(comparison, explanations=tuple(self.explain(comparison, results)))

    def explain(self, comparison: Comparison, results: Sequence[Result]) -> Iterator[Explanation]:
        """Explanations come one at a time, so that a caller who runs out of time keeps the earlier ones."""
        if results:
            with self._probed() as probed:
                for result in results:
                    yield self._explain(probed, comparison, result)

    def remedied(self, comparison: Comparison, explanation: Explanation) -> Explanation:
        """Looks for a remedy, where the explanation is of a confirmed regression in time."""
        result = next(
            one for one in comparison.results if (one.case, one.metric) == (explanation.case, explanation.metric)
        )
        if not can_have_a_remedy(result):
            return explanation
        trials = self._trials(self._case_of(result), result, comparison)
        remedying = Remedying(trials, *self._candidates, result)
        try:
            told = remedying.attempt(pointing.settings_for(explanation))
        except (CannotMeasure, NoAnswer) as error:  # the explanation must still be reported
            told = [f"No remedy could be tried: {wording.gist(str(error))}"]
        return replace(explanation, remedies=tuple(remedying.remedies), on_remedies=tuple(told))

    @property
    def _candidates(self) -> Both[Candidate]:
        return Both(*map(Candidate, self.builds, self.conditions))

    def _case_of(self, result: Result) -> Case:
        return next(case for case in self.cases if case.label == result.case)

    def _trials(self, case: Case, result: Result, comparison: Comparison) -> Trials:
        rules = Rules(comparison.threshold, comparison.memory_floor)
        return Trials(case, result.metric, Plan((case,)), rules, self.timeout, self.progress)

    @contextlib.contextmanager
    def _probed(self) -> Iterator[ProbedSides]:
        on_cpu = all(side.device == "cpu" for side in self.conditions)
        with claim_lanes(max(self.conditions, key=lambda side: side.cores), 2 if on_cpu else 1) as lanes:
            base = WorkerPool(self.builds.base, self.conditions.base, lanes[:1], self.timeout)
            head = WorkerPool(self.builds.head, self.conditions.head, lanes[-1:], self.timeout)
            with ProbedSides(Both(base, head), at_once=len(lanes) > 1) as probed:
                yield probed

    def _explain(self, probed: ProbedSides, comparison: Comparison, result: Result) -> Explanation:
        case = self._case_of(result)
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
        if result.verdict is Verdict.SAME:
            return summary.unconfirmed(found, _WITHOUT_A_CHANGE[result.verdict])

        def summed_up(found: Explanation) -> Explanation:
            if result.verdict in _WITHOUT_A_CHANGE:
                return summary.unconfirmed(found, _WITHOUT_A_CHANGE[result.verdict])
            found = replace(found, summary=f"In a long run: {result.how}." if result.how else "")
            return summary.summarized(found, settings if self.builds.base == self.builds.head else (), packages)

        gathering, on_values = Gathering(probed, case, found, total, callgrind=self.callgrind), list[str]()
        found = gathering.gather(self.progress, without=[Clue.INSTRUCTIONS])
        if self.tells_early:
            log.info("%s, %s: %s", result.case, result.words, summed_up(found).summary)
        if result.verdict not in _WITHOUT_A_CHANGE and result.metric.is_time:
            with gathering.attempt("other values"):
                on_values += self._on_other_values(probed, comparison, result)
        found = summed_up(gathering.gather(self.progress, without=set(Clue) - {Clue.INSTRUCTIONS}))
        return replace(found, summary=" ".join([found.summary, *on_values]))

    def _on_other_values(self, probed: ProbedSides, comparison: Comparison, result: Result) -> Iterator[str]:
        for other in values.of_case(self._case_of(result), probed.sides):
            if other.about or values.looks_gone(other.case, result, probed.sides):
                trials = replace(self._trials(other.case, result, comparison), rules=values.RULES)
                timed = trials.confirm(*self._candidates).comparison
                yield from filter(None, [timed and values.told(other, timed.results[0], result.ratio or 1)])


def _total(result: Result) -> Figures | None:
    """A time's ratio is better known than either of its values."""
    if result.base is None or result.head is None or not result.has_size:
        return None
    by_ratio = result.metric.meter.scale is Scale.RATIO and result.ratio
    return Figures(result.base, result.base * by_ratio if by_ratio else result.head)
