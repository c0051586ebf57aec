"""Groups a comparison's changes into findings that say where to look, worst first."""

import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from opperf_lib.catalog.layouts import sibling_label
from opperf_lib.compare.comparison import Result
from opperf_lib.compare.verdicts import Rules, Verdict
from opperf_lib.records import PASS_TIMES, Metric, Reason

CHANGES = (Verdict.BROKEN, Verdict.WORSE, Verdict.BETTER, Verdict.NEW)

_LONGEST_DISPATCH = 100e-6  # seconds; a larger gain in every call is not a matter of dispatch
_LEAST_OPERATORS = 4
_LEAST_AGREEMENT = 0.7
_ALIKE = 3  # gains within this factor count as the same gain
_TINY_ELEMENTS = 16
_FAR_LARGER = 100


class Cost(StrEnum):
    DISPATCH = "dispatch"  # in every call of every operator
    GENERATED_CODE = "generated_code"  # once in a process, whichever operator needs it first
    PER_CALL = "per_call"
    WITH_DATA = "grows_with_data"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    operator: str | None  # None for a cost that several share
    cost: Cost
    results: tuple[Result, ...]  # the largest change first
    unchanged: tuple[str, ...] = ()  # the operator's cases that stayed the same
    total: Result | None = None  # where only the allocator's share of a peak has changed, the whole of that peak
    after_convolution: Result | None = None  # the same call on a Convolution's layout, if the change is not there

    @property
    def accepted(self) -> str | None:
        return self.results[0].accepted

    @property
    def subject(self) -> str:
        if self.operator:
            return subject_of(self.results[0])
        return "generated code" if self.cost is Cost.GENERATED_CODE else "every call"

    @property
    def typical_gain(self) -> float:
        return statistics.median(map(gain, self.results))


@dataclass(frozen=True)
class ModelChange:
    metric: Metric
    base: float
    head: float
    interval: tuple[float, float]
    layers: tuple[Result, ...]  # those that changed, by how much they move the total
    not_counted: int
    graph: Result | None = None  # without it, the figures are sums over the layers
    untimed: tuple[Result, ...] = ()  # the layers that lack a time on either side


def gain(result: Result) -> float:
    """Head less base, in the metric's unit."""
    return (result.head or 0) - (result.base or 0)


def size_of_change(result: Result) -> float:
    """The size by which changes are ranked."""
    if result.difference_95 and gain(result):
        return abs(gain(result)) / max(abs(result.base or 0), abs(result.head or 0))
    if not result.ratio:
        return 0.0
    return result.metric.meter.size(result.base or 0, result.head or 0, result.ratio, Rules.memory_floor)


def subject_of(result: Result) -> str:
    """What a finding is about. Two models, or two tracked numbers, have no more in common than two operators."""
    if result.is_of_a_model or result.metric.meter.is_read_by_the_case:
        return result.case
    return result.operator if result.has_passes else result.case.partition("(")[0]  # a benchmark, on any parameters


def find(results: Sequence[Result], threshold: float) -> list[Finding]:
    results = [result for result in results if result.stands_alone]
    findings = [
        one
        for verdict in (Verdict.WORSE, Verdict.BETTER)
        for one in (_dispatch(results, verdict, threshold), _generated_code(results, verdict, threshold))
        if one
    ]
    explained = {result for finding in findings for result in finding.results}
    by_operator: dict[str, list[Result]] = defaultdict(list)
    groups: dict[tuple[object, ...], list[Result]] = defaultdict(list)
    by_series: dict[tuple[str, Metric | None], Result] = {(one.case, one.metric): one for one in results}
    for result in results:
        by_operator[subject_of(result)].append(result)
        if result.verdict in CHANGES and result not in explained:
            family = result.metric.meter.family if result.has_size else None  # a case breaks for every meter alike
            total = by_series.get((result.case, result.metric.total))
            hides_growth = total and (result.verdict, total.verdict) == (Verdict.BETTER, Verdict.WORSE)
            lead = total if total and hides_growth else result
            groups[subject_of(result), lead.verdict, family, lead.accepted].append(result)
    findings += [_of_operator(group, by_operator[subject_of(group[0])]) for group in groups.values()]
    return sorted(
        findings, key=lambda one: (CHANGES.index(one.verdict), bool(one.accepted), -size_of_change(one.results[0]))
    )


def _of_operator(changed: list[Result], siblings: list[Result]) -> Finding:
    # The total of a peak leads, and its allocator's share follows.
    changed = sorted(changed, key=lambda one: (one.metric.total is None, size_of_change(one)), reverse=True)
    worst = changed[0]
    alike = [result for result in siblings if result.metric is worst.metric and result.ratio]
    touched = {result.case for result in changed}
    unchanged = tuple(result.case for result in alike if result.verdict is Verdict.SAME and result.case not in touched)
    cost = _cost(worst, alike) if worst.metric.meter.takes_turns and worst.ratio and worst.elements else Cost.UNKNOWN
    totals = (one for one in siblings if (one.case, one.metric) == (worst.case, worst.metric.total) and one.ratio)
    others = (one for one in alike if one.case == sibling_label(worst.case))
    differing = (one for one in others if one.verdict not in (worst.verdict, Verdict.UNSURE))
    return Finding(
        worst.verdict, worst.operator, cost, tuple(changed), unchanged, next(totals, None), next(differing, None)
    )


def _cost(worst: Result, alike: list[Result]) -> Cost:
    """Sets what the operator's smallest case gained against the most that a far larger one did."""
    smallest = min(alike, key=lambda result: result.elements)
    larger = [result for result in alike if result.elements >= smallest.elements * _FAR_LARGER]
    changed = [abs(gain(result)) for result in larger if result.verdict is worst.verdict]
    if changed and max(changed) > _ALIKE * abs(gain(smallest)):
        return Cost.WITH_DATA
    if smallest.verdict is worst.verdict and (larger or smallest.elements <= _TINY_ELEMENTS):
        return Cost.PER_CALL
    return Cost.UNKNOWN


def _dispatch(results: Sequence[Result], verdict: Verdict, threshold: float) -> Finding | None:
    """The same few microseconds, in most of the calls that are quick enough to show them."""
    explained: list[Result] = []
    for metric in PASS_TIMES:
        timed = [result for result in results if result.metric is metric and result.ratio]
        changed = [
            one for one in timed if one.verdict is verdict and not one.accepted and abs(gain(one)) < _LONGEST_DISPATCH
        ]
        if not changed:
            continue
        typical = statistics.median(abs(gain(result)) for result in changed)
        agreeing = {result for result in changed if typical / _ALIKE <= abs(gain(result)) <= typical * _ALIKE}
        would_show = [result for result in timed if typical > 2 * threshold * (result.base or 0)]
        enough = len({result.operator for result in agreeing}) >= _LEAST_OPERATORS
        if enough and would_show and statistics.fmean(one in agreeing for one in would_show) >= _LEAST_AGREEMENT:
            explained += agreeing
    ordered = tuple(sorted(explained, key=lambda result: (-size_of_change(result), result.case)))
    return Finding(verdict, None, Cost.DISPATCH, ordered) if ordered else None


def _generated_code(results: Sequence[Result], verdict: Verdict, threshold: float) -> Finding | None:
    """The peaks that would be the same but for such code. Each process pays for it once, however many use it."""

    def is_all_code(one: Result) -> bool:
        least = max(one.metric.meter.floor(Rules.memory_floor), (one.base or 0) * threshold)
        code = one.generated_code or 0
        return abs(gain(one) - code) < min(least, abs(code))

    explained = [one for one in results if one.verdict is verdict and not one.accepted and is_all_code(one)]
    ordered = tuple(sorted(explained, key=lambda result: (-abs(gain(result)), result.case)))
    return Finding(verdict, None, Cost.GENERATED_CODE, ordered) if ordered else None


def model_changes(results: Sequence[Result]) -> list[ModelChange]:
    """Each pass's time of each whole graph. Layers from a case file have no graph, so their sum stands in for it."""
    changes = []
    for metric in PASS_TIMES:
        of_pass = [result for result in results if result.metric is metric]
        graphs = [one for one in of_pass if one.is_of_a_model]
        leads = [one for one in of_pass if one.is_lead]
        for graph in graphs:
            if graph.base and graph.head and (ends := graph.size_interval):
                # Older reports name no graph for a layer. They have one model with layers, which comes last.
                layers = [one for one in leads if (one.lead_of or graphs[-1].case) == graph.case]
                untimed = _untimed(layers)
                changes.append(
                    ModelChange(metric, graph.base, graph.head, ends, _moved(layers), len(untimed), graph, untimed)
                )
        if total := _sum_of_layers(metric, [one for one in of_pass if one.calls and not one.is_lead]):
            changes.append(total)
    return changes


def _sum_of_layers(metric: Metric, layers: Sequence[Result]) -> ModelChange | None:
    """The interval adds up the layers' own ends."""
    timed = [
        ((one.calls or 0) * one.base, one.ratio, one.interval)
        for one in layers
        if one.base and one.ratio and one.interval
    ]
    total = sum(weight for weight, _, _ in timed)
    if not total:
        return None
    head = sum(weight * ratio for weight, ratio, _ in timed)
    low, high = (sum(weight * ends[end] for weight, _, ends in timed) / total for end in (0, 1))
    untimed = _untimed(layers)
    return ModelChange(metric, total, head, (low, high), _moved(layers), len(untimed), untimed=untimed)


def _moved(layers: Sequence[Result]) -> tuple[Result, ...]:
    moved = [one for one in layers if one.verdict in (Verdict.WORSE, Verdict.BETTER)]
    return tuple(sorted(moved, key=lambda one: -abs(gain(one)) * (one.calls or 0)))


def _untimed(layers: Sequence[Result]) -> tuple[Result, ...]:
    """A layer that has no gradient on either side costs nothing in the backward pass."""
    return tuple(one for one in layers if not one.ratio and one.reason_code is not Reason.NO_GRADIENT)
