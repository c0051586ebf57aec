"""A quick look at one draw on both sides. It only nominates: what is reported is measured again."""

import contextlib
import math
import statistics
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from opperf_lib.catalog.case import Case
from opperf_lib.protocol import messages
from opperf_lib.protocol.elements import Elements
from opperf_lib.protocol.messages import Screened
from opperf_lib.records import Metric, NoResult, Reason, Status
from opperf_lib.runner.pool import WorkerPool
from opperf_lib.runner.reading import PassReader
from opperf_lib.sweeping import rounding
from opperf_lib.sweeping.sweep import Change

BEYOND_NOISE = 2.5  # a ratio that luck with addresses does not give
_OUTLASTS_CACHES = 0.001  # seconds
_LOOKS_IN_A_PROCESS = 400  # oneDNN keeps a kernel for every shape that it has seen
_PLAINLY_FASTER, _PLAINLY_SLOWER = 0.5, 6
_NOT_FINITE = NoResult(Status.FAILED, "an output is not finite", Reason.NOT_FINITE)


@dataclass(frozen=True)
class Look:
    """What the screen saw of one pass that the base can run."""

    case: Case
    change: Change | None = None
    base: float = 0.0  # seconds
    ratio: float | None = None  # None where the head failed
    is_random: bool = False


@dataclass
class Screen:
    base: WorkerPool
    head: WorkerPool
    threshold: float
    looks: int = 0

    def look(self, case: Case, metric: Metric) -> Look | NoResult:
        """The answer is the base's reason where it does not take the draw."""
        self.looks += 1
        if self.looks % _LOOKS_IN_A_PROCESS == 0:
            self.base.end_sharing()
            self.head.end_sharing()
        look = self._look(case, metric, shares=True)
        if isinstance(look, Look) and look.change is Change.WORSE and (look.ratio or 0) < BEYOND_NOISE:
            again = self._look(case, metric, shares=True)  # at other addresses
            look = min(look, again, key=lambda one: one.ratio or math.inf) if isinstance(again, Look) else look
        if isinstance(look, Look) and look.change is Change.WRONG and not self._base_repeats(case, metric):
            return NoResult(Status.SKIPPED, "its output depends on memory that it did not write")
        return look

    def _look(self, case: Case, metric: Metric, *, shares: bool) -> Look | NoResult:
        with _reader(self.base, case, metric, shares) as base:
            before = _screened(base, self.base, case)
            if before.refusal:
                return before.refusal
            with _reader(self.head, case, metric, shares) as head:
                after = _screened(head, self.head, case)
                if not after.refusal:
                    return self._compared(case, metric, base, head, before, after)
        if shares and after.refusal.code in (Reason.CRASHED, Reason.OUT_OF_MEMORY):  # an earlier draw may be to blame
            return self._look(case, metric, shares=False)
        return Look(case, Change.BROKEN, before.seconds)

    def _compared(
        self, case: Case, metric: Metric, base: PassReader, head: PassReader, before: Screened, after: Screened
    ) -> Look:
        ratio = after.seconds / before.seconds
        is_plain = ratio < _PLAINLY_FASTER or (ratio > _PLAINLY_SLOWER and after.seconds > _OUTLASTS_CACHES)
        if not is_plain and abs(math.log(ratio)) > math.log1p(self.threshold) / 2:
            ratio = _after_further_turns(ratio, base, head, min(before.seconds, after.seconds))
        bound = 1 + self.threshold
        change = Change.WORSE if ratio > bound else Change.BETTER if ratio < 1 / bound else None
        look = Look(case, change, before.seconds, ratio)
        if before.outputs == after.outputs or self.base.conditions.dtype != self.head.conditions.dtype:
            return look
        if [one[:2] for one in before.outputs] != [one[:2] for one in after.outputs]:
            return replace(look, change=Change.WRONG)
        differing = [at for at, (old, new) in enumerate(zip(before.outputs, after.outputs, strict=True)) if old != new]
        pairs = {at: (_fetched(base, at), _fetched(head, at), before.outputs[at][1]) for at in differing}
        pairs = {at: pair for at, pair in pairs.items() if rounding.differ(case, *pair)}
        if not pairs:
            return look
        inspected = base.ask(messages.InspectOutputs())
        if not (inspected and inspected.repeat):
            return replace(look, is_random=True)
        if "float" not in (case.dtype or self.base.conditions.dtype):
            return replace(look, change=Change.WRONG)
        exact = _screened(base, self.base, replace(case, dtype="float64"))
        has_truth = [one[0] for one in exact.outputs] == [one[0] for one in before.outputs]
        is_wrong = not has_truth or any(rounding.differ(case, *pair, _fetched(base, at)) for at, pair in pairs.items())
        return replace(look, change=Change.WRONG) if is_wrong else look

    def _base_repeats(self, case: Case, metric: Metric) -> bool:
        """MXNet takes some calls that make no sense, and then reads past the end of an array."""
        sums = []
        for is_dirty in (False, True):
            with _reader(self.base, case, metric, shares=not is_dirty) as base:
                seen = _screened(base, self.base, case, on_dirty_memory=is_dirty)
                if seen.refusal:
                    return False
                sums.append([(_fetched(base, at), dtype) for at, (_, dtype, _) in enumerate(seen.outputs)])
        pairs = zip(*sums, strict=True)
        return not any(
            old.size != new.size or rounding.differ(case, old, new, dtype) for (old, dtype), (new, _) in pairs
        )


@contextlib.contextmanager
def _reader(pool: WorkerPool, case: Case, metric: Metric, shares: bool) -> Iterator[PassReader]:
    with contextlib.ExitStack() as stack:
        yield PassReader(pool, case, [metric], stack, shares=shares and pool.conditions.can_fork)


def _screened(reader: PassReader, pool: WorkerPool, case: Case, *, on_dirty_memory: bool = False) -> Screened:
    seen = reader.ask(messages.Screen(case, pool.conditions, reader.backward, on_dirty_memory))
    if seen is None:
        return Screened(refusal=reader.failure)
    return seen if seen.is_finite else Screened(refusal=_NOT_FINITE)


def _after_further_turns(ratio: float, base: PassReader, head: PassReader, call_seconds: float) -> float:
    """The sides take turns, so that a change in the machine's speed cancels. A third decides if two disagree."""
    block = messages.TimeBlock(0, drop_first=call_seconds < _OUTLASTS_CACHES)
    ratios = [ratio]
    for order in ((head, base), (base, head)):
        times = {side: side.ask(block) for side in order}
        if (before := times[base]) and (after := times[head]):
            ratios.append(after / before)
        if abs(math.log(ratios[-1] / ratio)) < abs(math.log(ratio)) / 4:
            break
    return statistics.median(ratios)


def _fetched(reader: PassReader, position: int) -> Elements:
    answer = reader.ask(messages.FetchOutput(position))
    return np.frombuffer(*answer) if answer else np.empty(0)
