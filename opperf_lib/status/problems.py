"""The one list of problems. Every view and every count of them comes from `find`."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from opperf_lib.archive.changes import Change, Entry, Standing, State
from opperf_lib.archive.pairings import Track
from opperf_lib.archive.results import Series
from opperf_lib.archive.status_report import Triage
from opperf_lib.archive.timeline import Timeline
from opperf_lib.builds import cache
from opperf_lib.catalog.case import operator_of
from opperf_lib.compare import accept, findings
from opperf_lib.compare.comparison import Result
from opperf_lib.compare.findings import Finding
from opperf_lib.compare.verdicts import Verdict
from opperf_lib.records import Metric, Status
from opperf_lib.status import missing
from opperf_lib.status.missing import MissingCase

_STATES = (State.OPEN, State.ACCEPTED, State.FIXED)
_IN_DOUBT = (Standing.UNSURE, Standing.DOES_NOT_RUN, Standing.WRONG, Standing.UNDER_THE_FLOOR)
_WEIGHT_OF_A_MODEL = 2  # users run models, so one that is 1.5 times slower ranks with an operator at 2.25
_SHARE_OF_A_CAUSE = 0.5


class Kind(StrEnum):
    WRONG = "wrong"
    BROKEN = "broken"
    WORSE = "worse"


@dataclass(frozen=True)
class Problem:
    """One series that is worse now than it was, or broken or wrong, however many steps made it so."""

    series: Series
    track: Track
    kind: Kind
    state: State
    regression: Entry | None = None  # the one of which most is left. Its base is the problem's
    fault: Entry | None = None  # where it broke, or its output changed
    failure: MissingCase | None = None  # where it fails, and no verdict blames a revision
    steps: tuple[Change, ...] = ()  # the confirmed changes since its base, the largest regression first
    accepted: str | None = None
    triage: Triage | None = None

    @property
    def id(self) -> str:
        return cache.digest(self.track.environment, self.series.key)[:8]

    @property
    def culprit(self) -> Change | None:
        """The step to look at."""
        return self.fault or (self.steps[0] if self.kind is Kind.WORSE else None)

    @property
    def reason(self) -> str | None:
        """How it fails, or how its output has changed."""
        if self.fault:
            result = self.fault.result
            return result.output_change if self.fault.is_wrong else result.intermittent or result.reason
        return self.failure.reason if self.failure else None

    @property
    def rank(self) -> tuple[object, ...]:
        """Leaks and peaks count from their floors, so that they take their places among the times."""
        size, is_in_doubt = 0.0, self.failure is not None
        if self.regression and self.kind is Kind.WORSE:
            result = self.regression.result if self.state is State.FIXED else self.regression.latest.result
            size = _loss(result) * (_WEIGHT_OF_A_MODEL if result.is_of_a_model and result.meter.takes_turns else 1)
            is_in_doubt = self.regression.standing in _IN_DOUBT
        return _STATES.index(self.state), list(Kind).index(self.kind), is_in_doubt, -size, self.series, self.track


@dataclass(frozen=True)
class Fold:
    """The problems that share a step and a cause, the worst first. People know it as an entry of the list."""

    problems: tuple[Problem, ...]
    finding: Finding | None  # of the first one's step


def find(timeline: Timeline) -> list[Fold]:
    """What is open comes first, then what is accepted, then what is fixed; in each, what to look at first."""
    by_series: dict[tuple[str, Series], Problem] = {}
    for problem in sorted(
        [*_faults(timeline), *_failures(timeline), *_regressions(timeline)], key=lambda one: one.rank
    ):
        key = problem.track.environment, problem.series
        first = by_series.setdefault(key, problem)
        is_still_measured = first.kind is not Kind.BROKEN  # else an earlier slowdown would pass for its story
        if problem.regression and is_still_measured and problem.state is first.state is not State.FIXED:
            by_series[key] = replace(first, regression=problem.regression, steps=problem.steps)
    return _folded(timeline, [replace(one, triage=_triage(timeline, one)) for one in by_series.values()])


def in_all(folds: Iterable[Fold], state: State | None = None) -> list[Problem]:
    return [problem for fold in folds for problem in fold.problems if state in (None, problem.state)]


def is_named(entry: Triage, problem: Problem, timeline: Timeline) -> bool:
    series = problem.series
    return entry.case == problem.id or accept.names(
        entry.case, entry.metric, series.case, series.metric, timeline.own_labels
    )


def _triage(timeline: Timeline, problem: Problem) -> Triage | None:
    return next((entry for entry in timeline.triage if is_named(entry, problem, timeline)), None)


def _regressions(timeline: Timeline) -> Iterator[Problem]:
    by_series: dict[tuple[str, Series], list[Entry]] = defaultdict(list)
    for entry in timeline.entries:
        if entry.is_regression:
            by_series[entry.verdicts.environment, entry.series].append(entry)
    for entries in by_series.values():
        lead = max(entries, key=lambda entry: _claim_to_lead(timeline, entry))
        end = timeline.position[lead.fixed_by] if lead.fixed_by else len(timeline.revisions)
        steps = [
            one for one in (lead, *lead.later) if one.result.has_size and timeline.position[one.verdicts.head] <= end
        ]
        steps.sort(key=lambda step: -_loss(step.result))
        yield Problem(
            lead.series, lead.track, Kind.WORSE, lead.state, lead, steps=tuple(steps), accepted=lead.result.accepted
        )


def _claim_to_lead(timeline: Timeline, entry: Entry) -> tuple[float, ...]:
    """Of a series' regressions, that of which most is left leads. If all are fixed, the last story is told whole."""
    state, start = -_STATES.index(entry.state), -timeline.position[entry.verdicts.base]
    if entry.fixed_by:
        return state, timeline.position[entry.fixed_by], start
    return state, entry.standing not in _IN_DOUBT, _loss(entry.latest.result), start


def _loss(result: Result) -> float:
    """The size of a change, negative for an improvement."""
    is_higher = result.ratio > 1 if result.ratio else findings.gain(result) > 0
    return findings.size_of_change(result) * (1 if is_higher == result.higher_is_worse else -1)


def _faults(timeline: Timeline) -> Iterator[Problem]:
    """A case breaks for every meter alike, so its first metric stands for all of them."""
    faults = [entry for entry in timeline.entries if entry.is_broken or entry.is_wrong]
    faults.sort(
        key=lambda one: (
            _STATES.index(one.state),
            -timeline.position[one.verdicts.head],
            list(Metric).index(one.series.metric),
        )
    )
    leads: dict[Hashable, Entry] = {}
    for entry in faults:
        leads.setdefault((entry.subject, entry.is_wrong and entry.series.metric.is_backward, entry.is_wrong), entry)
    for entry in leads.values():
        kind, accepted = (
            (Kind.WRONG, entry.result.output_accepted) if entry.is_wrong else (Kind.BROKEN, entry.result.accepted)
        )
        yield Problem(entry.series, entry.track, kind, entry.state, fault=entry, accepted=accepted)


def _failures(timeline: Timeline) -> Iterator[Problem]:
    blamed = {
        (one.verdicts.environment, one.series.case) for one in timeline.entries if one.is_broken and not one.fixed_by
    }
    for failure in missing.in_newest(timeline, Status.FAILED):
        series = failure.series
        if (failure.track.environment, series.case) not in blamed:
            broken = Result(
                operator=operator_of(series.case), case=series.case, metric=series.metric, verdict=Verdict.BROKEN
            )
            accepted = accept.with_acceptance(broken, timeline.acceptances, timeline.own_labels).accepted
            state = State.ACCEPTED if accepted else State.OPEN
            yield Problem(series, failure.track, Kind.BROKEN, state, failure=failure, accepted=accepted)


def _folded(timeline: Timeline, problems: Sequence[Problem]) -> list[Fold]:
    """A step's findings tell which problems go together, and so does one cause in their explanations."""
    by_result = _findings(problem.culprit for problem in problems if problem.culprit)
    by_finding: dict[Hashable, list[Problem]] = defaultdict(list)
    for problem in problems:
        finding = by_result.get(id(problem.culprit.result)) if problem.culprit else None
        alike = (
            (finding.subject, finding.results[0].metric.meter.family) if finding else operator_of(problem.series.case)
        )
        by_finding[_step(problem), alike].append(problem)
    by_cause: dict[Hashable, list[Problem]] = defaultdict(list)
    for key, members in by_finding.items():
        cause = next(filter(None, (_cause(timeline, problem) for problem in members)), None)
        by_cause[(_step(members[0]), "cause", cause) if cause else key] += members
    ranked = [sorted(members, key=lambda one: one.rank) for members in by_cause.values()]
    return [Fold(tuple(one), by_result.get(id(one[0].culprit.result)) if one[0].culprit else None) for one in ranked]


def _findings(steps: Iterable[Change]) -> dict[int, Finding]:
    """By the identity of each step's result."""
    found, by_comparison = {}, dict[int, dict[tuple[str, Metric], Finding]]()
    for step in steps:
        comparison = step.verdicts.comparison
        if id(comparison) not in by_comparison:
            every = findings.find(comparison.results, comparison.threshold)
            by_comparison[id(comparison)] = {
                (one.case, one.metric): finding for finding in every for one in finding.results
            }
        if finding := by_comparison[id(comparison)].get((step.result.case, step.result.metric)):
            found[id(step.result)] = finding
    return found


def _step(problem: Problem) -> Hashable:
    culprit = problem.culprit
    ends = (culprit.verdicts.base, culprit.verdicts.head) if culprit else None
    return problem.state, problem.kind, problem.track.environment, ends


def _cause(timeline: Timeline, problem: Problem) -> str | None:
    """The error that breaks it, or the code to which its explanation puts most of the change."""
    if problem.kind is Kind.BROKEN:
        return problem.reason
    explained = timeline.explanation(problem.culprit) if problem.culprit else None
    if not (explained and explained.explanation.causes):
        return None
    cause, profile = explained.explanation.causes[0], explained.explanation.functions
    is_a_function = any(part.name == cause.name and part.is_function for part in profile.parts) if profile else False
    names_code = is_a_function or cause.evidence == "python_functions"
    return cause.name if names_code and cause.share >= _SHARE_OF_A_CAUSE else None
