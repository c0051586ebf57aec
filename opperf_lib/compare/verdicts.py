"""From what the pairs saw to a verdict. Pure decisions: no process, no clock."""

import math
import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from opperf_lib.catalog.case import Case
from opperf_lib.compare import intervals
from opperf_lib.compare.intervals import PAIRS_TO_ALARM, PAIRS_TO_CLEAR, Interval
from opperf_lib.compare.turns import LEAST_DEVIATION, Estimate
from opperf_lib.compare.values.agreement import Agreement
from opperf_lib.errors import BadInput
from opperf_lib.protocol import elements
from opperf_lib.protocol.calls import Calls, Course
from opperf_lib.records import Metric, NoResult, OutputSummary, Status

_CONFIRMATIONS = 2  # processes in which a case must fail before that counts
_PEAKS_TO_CLEAR = 3  # where they differ; equal ones clear at once
_PEAKS_TO_ALARM = 6  # a peak that is a toss between two values splits the builds once in 2,000 times
_USEFUL_PRECISION = 0.1  # of a change's size
_LARGE_RATIO = 1.2
_BEYOND_LUCK = 2.0  # the worst that one process's luck does; it does not do so in every pair
_FINEST = 3.0  # runs against a copy support no lower floor on a pair's noise than this gives
_COARSE = 0.2  # a threshold that the noise of a single turn seldom reaches
_COARSE_PRECISION = 0.03  # about the luck of a fork, which more turns would not remove
# For each element of a case. Now and then malloc splits a freed array's place, and the next array needs another.
_BYTES_OF_SPLIT_ARRAYS = 8
_TRIES_OF_A_FAILING_BASE = 4
_RECURRENCES_TO_STOP = 4  # failures of a head that sometimes runs, after which no more are looked for
_CHANCE_OF_A_FLAKE = 0.05

Outputs = tuple[OutputSummary, ...] | None


class Verdict(StrEnum):
    BROKEN = "broken"
    WORSE = "worse"
    BETTER = "better"
    UNSURE = "unsure"
    NEW = "new"
    SAME = "same"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Rules:
    threshold: float = 0.05
    memory_floor: int = 65536
    most_pairs: int = 20
    pairs_unless_large: int | None = None  # a smaller budget, for all but what looks like a large change
    # A timing that is not better gets pairs until its 95% interval is this narrow and, if same, under the threshold.
    precision: float | None = None
    jobs: int | None = None  # how many pairs run at a time; by default, what the machine can bear
    is_raised: bool = False  # the threshold is above the user's, for the sake of a noisy meter or case

    def __post_init__(self) -> None:
        for pairs in (self.most_pairs, self.pairs_unless_large):
            if pairs is not None and pairs < PAIRS_TO_ALARM:
                raise BadInput(f"a verdict needs at least {PAIRS_TO_ALARM} pairs, not {pairs}.")
        if self.jobs is not None and self.jobs < 1:
            raise BadInput(f"cannot run {self.jobs} pairs at a time: give a number above 0.")

    @property
    def fineness(self) -> float:
        """How many times more precise than usual a small threshold asks each pair to be."""
        return min(max(math.sqrt(Rules.threshold / self.threshold), 1), _FINEST)

    @property
    def least_deviation(self) -> float:
        """The noise that every pair is taken to have."""
        return LEAST_DEVIATION / self.fineness

    @property
    def is_coarse(self) -> bool:
        return self.threshold >= _COARSE

    @property
    def pairs_to_clear(self) -> int:
        """The interval of two pairs is so wide that only a coarse threshold has room for it."""
        return 2 if self.is_coarse and not self.is_raised else PAIRS_TO_CLEAR

    @property
    def precision_of_turns(self) -> float:
        """A pair's turns stop when its log ratio is known this well."""
        return _COARSE_PRECISION if self.is_coarse else self.least_deviation

    @property
    def leeway(self) -> float:
        """Under a coarse threshold, a pair needs only a glance at a log ratio that lies this near to 0."""
        return math.log1p(self.threshold) / 2 if self.is_coarse else 0.0


def pairs_for(threshold: float) -> int:
    """The budget of a user who gives none."""
    return round(Rules.most_pairs * Rules(threshold).fineness)


@dataclass(frozen=True)
class LongRuns:
    """The two long runs of a pair, and the typical calls that the same processes made before them."""

    base: Course
    head: Course
    typical: float  # their log ratio


@dataclass(frozen=True)
class Observation:
    """What one pair of processes saw of one case and metric."""

    base: float | NoResult
    head: float | NoResult
    estimate: Estimate | None = None  # where both sides were timed
    outputs: tuple[Outputs, Outputs] = (None, None)  # for a caller that has only their summaries
    output_change: str | None = None
    agreement: Agreement | None = None
    cost: float = 0.0  # the seconds that the pair took, where the case is one whole run
    calls: tuple[tuple[Calls, Calls], ...] = ()  # the base's and the head's, in each fork that was timed
    long_runs: LongRuns | None = None
    generated_code: int = 0  # the bytes of it that the head holds beyond the base's, where their peaks differ

    @property
    def how_outputs_changed(self) -> str | None:
        return self.output_change or output_change(*self.outputs)


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    settled: bool  # more pairs would not be worth their time
    interval: Interval | None = None
    detectable: float | None = None  # the smallest ratio that would have been shown

    def turned(self) -> "Judgement":
        """The judgement of a number of which more is better."""
        opposite = {Verdict.WORSE: Verdict.BETTER, Verdict.BETTER: Verdict.WORSE}
        return replace(self, verdict=opposite.get(self.verdict, self.verdict))


def parse_threshold(text: str) -> float:
    match = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*(%?)\s*", text)
    if match and not match[2]:
        number = float(match[1])
        meant = number * 100 if number < 1 else (number - 1) * 100 if 1 < number < 2 else number
        raise BadInput(f'the threshold "{text}" needs a percent sign. Did you mean "{meant:g}%"?')
    if not match or not 0 < float(match[1]) <= 1000:
        raise BadInput(f'no threshold "{text}": write a percentage above 0 and at most 1000, such as 5%.')
    return float(match[1]) / 100


def threshold_for(usual: float, case: Case | None, metric: Metric) -> float:
    """A meter or a case may be too noisy for the usual threshold."""
    return max(usual, metric.meter.least_threshold, case.least_threshold if case else 0)


def floor_for(usual: int, case: Case | None, metric: Metric) -> int:
    """The bytes by which an amount must change as well."""
    is_of_many_calls = case and metric.leader and metric.meter.repeats_exactly and not case.whole_run
    return int(metric.meter.floor(usual)) + (case.elements * _BYTES_OF_SPLIT_ARRAYS if case and is_of_many_calls else 0)


def ruled_out_by_same(threshold: float) -> float:
    """The smallest ratio that a timing's `same` excludes."""
    return 1 + 2 * threshold


def judge_time(estimates: Sequence[Estimate], rules: Rules, timings: int, earlier: int) -> Judgement:
    """`timings` is how many the whole report judges, and `earlier` how many of the pairs the last look had."""
    pairs = len(estimates)
    if pairs < rules.pairs_to_clear:
        return Judgement(Verdict.UNSURE, settled=False)
    strict = intervals.ratio_interval(
        estimates, intervals.alarm_error(timings, rules.most_pairs), rules.least_deviation
    )
    size = max(strict.ratio, 1 / strict.ratio)
    past_threshold, spent = size > 1 + rules.threshold, pairs >= (rules.pairs_unless_large or math.inf)
    has_a_size = spent or (past_threshold and own_interval(estimates, rules).is_within(_USEFUL_PRECISION))
    if pairs >= PAIRS_TO_ALARM and past_threshold and not strict.low <= 1 <= strict.high:
        return Judgement(Verdict.WORSE if strict.ratio > 1 else Verdict.BETTER, has_a_size, strict)
    low, high = (math.exp(end(one.log_ratio for one in estimates)) for end in (min, max))
    if pairs >= PAIRS_TO_ALARM and max(low, 1 / high) > max(_BEYOND_LUCK, 1 + rules.threshold):
        seen = Interval(strict.ratio, low, high)  # a large change scatters, and would need many pairs for a t interval
        return Judgement(Verdict.WORSE if low > 1 else Verdict.BETTER, has_a_size, seen)
    error_rate = intervals.clearing_error(earlier, pairs, rules.most_pairs, rules.pairs_to_clear)
    usual = intervals.ratio_interval(estimates, error_rate, rules.least_deviation)
    if max(usual.high, 1 / usual.low) < ruled_out_by_same(rules.threshold):
        # An estimate past the threshold may yet be shown, and that is tested first.
        return Judgement(Verdict.SAME, spent or not past_threshold, usual)
    detectable = max(strict.high / strict.ratio, 1 + rules.threshold)
    return Judgement(Verdict.UNSURE, spent and size < _LARGE_RATIO, usual, detectable)


def own_interval(estimates: Sequence[Estimate], rules: Rules) -> Interval:
    """The 95% interval of one case alone. It says how large a change is, and decides nothing."""
    if len(estimates) < rules.pairs_to_clear:  # only a long run is cleared by so few
        return intervals.assumed_interval(estimates)
    return intervals.ratio_interval(estimates, 0.05, rules.least_deviation)


def judge_memory(base: Sequence[float], head: Sequence[float], rules: Rules) -> Judgement:
    """Peaks mostly repeat to the byte, so the interval is simply the range of what was seen."""
    before, after = statistics.median_low(base), statistics.median_low(head)
    low, ratio, high = (
        top / bottom if min(top, bottom) > 0 else max(top, 1) / max(bottom, 1)
        for top, bottom in ((min(head), max(base)), (after, before), (max(head), min(base)))
    )
    interval = Interval(ratio, low, high)

    def grew(smaller: float, larger: float, share: float) -> bool:
        return larger - smaller > max(rules.memory_floor, abs(smaller) * share)

    if grew(max(base), min(head), rules.threshold) or grew(max(head), min(base), rules.threshold):
        if len(base) < min(_PEAKS_TO_ALARM, rules.most_pairs):
            return Judgement(Verdict.UNSURE, False, interval)
        return Judgement(Verdict.WORSE if after > before else Verdict.BETTER, True, interval)
    share = rules.threshold * (2 if len(base) >= _PEAKS_TO_CLEAR else 1)
    if grew(min(base), max(head), share) or grew(min(head), max(base), share):
        return Judgement(Verdict.UNSURE, len(base) >= _PEAKS_TO_CLEAR, interval)
    return Judgement(Verdict.SAME, True, interval)


def judge_gaps(observations: Sequence[Observation]) -> Judgement | None:
    """The verdict where one side or both gave no number; None where the numbers decide."""
    on_base = [seen.base for seen in observations if isinstance(seen.base, NoResult)]
    on_head = [seen.head for seen in observations if isinstance(seen.head, NoResult)]
    base_ran, head_ran = len(on_base) < len(observations), len(on_head) < len(observations)
    is_confirmed = len(observations) >= _CONFIRMATIONS
    if not base_ran and not head_ran:
        is_skipped = all(gap.status is Status.SKIPPED for gap in on_base)
        if is_skipped and all(gap.status is Status.SKIPPED for gap in on_head):
            return Judgement(Verdict.SKIPPED, settled=True)
        # A base that failed by chance must not hide a head that always fails.
        return Judgement(Verdict.SKIPPED, is_confirmed if is_skipped else len(observations) >= _TRIES_OF_A_FAILING_BASE)
    if not (base_ran and head_ran):
        verdict = Verdict.BROKEN if base_ran else Verdict.NEW
        return Judgement(verdict if is_confirmed else Verdict.UNSURE, is_confirmed)
    both = sum(isinstance(seen.base, NoResult) and isinstance(seen.head, NoResult) for seen in observations)
    head_only, base_only = len(on_head) - both, len(on_base) - both
    if (head_only >= _CONFIRMATIONS and not on_base) or _is_lopsided(head_only, base_only):
        return Judgement(Verdict.BROKEN, settled=head_only >= _RECURRENCES_TO_STOP)
    if head_only + base_only + both == len(observations):  # they never ran in the same pair
        return Judgement(Verdict.UNSURE, settled=False)
    return None


def _is_lopsided(head_only: int, base_only: int) -> bool:
    """The sign test: whether a case that fails now and then on both sides does so more on the head."""
    count = head_only + base_only
    return bool(sum(math.comb(count, fewer) for fewer in range(base_only + 1)) / 2**count < _CHANCE_OF_A_FLAKE)


def change_of_form(base: Sequence[OutputSummary], head: Sequence[OutputSummary]) -> str | None:
    before, after = (", ".join(f"{one.dtype}{list(one.shape)}" for one in side) or "nothing" for side in (base, head))
    return None if before == after else f"it was {before} and is {after}"


def output_change(base: Outputs, head: Outputs) -> str | None:
    """How a deterministic case's outputs differ beyond what rounding explains, as far as summaries show."""
    if base is None or head is None:
        return None
    if change := change_of_form(base, head):
        return change
    for before, after in zip(base, head, strict=True):
        values = zip((before.mean_magnitude, *before.picks), (after.mean_magnitude, *after.picks), strict=True)
        worst = max(abs(new - old) / max(abs(old), before.mean_magnitude, 1e-30) for old, new in values)
        if worst > elements.tolerance(before.dtype):
            return f"its values differ by up to {min(worst, 100):.1%} of their size"
    return None
