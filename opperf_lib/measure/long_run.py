"""Makes a pass's calls as an application does: with the collector on, on inputs that change, and reading the result."""

import contextlib
import gc
import sys
import time
from collections.abc import Sequence
from typing import Any

import mxnet as mx
import numpy as np

from opperf_lib.measure import timing
from opperf_lib.measure.varying import VARIANTS, Feed
from opperf_lib.measure.workload import Workload
from opperf_lib.meters.leak import Heap
from opperf_lib.meters.long_run import CALLS, is_over
from opperf_lib.meters.meter import Level, Subject, Unreadable
from opperf_lib.meters.peaks import ResidentPeak
from opperf_lib.protocol import elements
from opperf_lib.protocol.calls import Course, Stretch
from opperf_lib.system import own_time
from opperf_lib.system.own_time import Sample

SECONDS_ALONE = 0.5  # of a run that has no other side to take turns with
_STRETCHES = 20
_IDLE_SECONDS = 0.03
_MOST_GROWTH = 500_000_000  # bytes
_PICKS = 61  # elements of each result, which must recur with its input

_TIMES = [(name, float) for name in Sample._fields]
_CALL = np.dtype([*_TIMES, ("number", int), ("variant", int), ("picks", float, _PICKS)])


class Run:
    """A meter's `LongRun`. Its records are allocated beforehand, or they would look like a leak."""

    def __init__(self, subject: Subject, workload: Workload, *, backward: bool) -> None:
        self._backward, self._feed = backward, Feed(workload)
        self._calls, self._levels = np.zeros(CALLS, _CALL), np.zeros((CALLS, len(Level._fields)), int)
        self._calls["picks"] = 0  # touches its pages, which would otherwise count in the peak
        self._timed = self._stretches = self._highest = 0
        self._in_collector = self._in_children = 0.0
        self._clock_of_stretches = own_time.OwnClock()  # so that a busy machine does not shorten the run
        self._result: Any = None
        self._dtype = np.dtype(float)
        self._heap: Heap | None = None
        with contextlib.suppress(Unreadable):  # the meter will say so
            self._heap = Heap()
        self._peak = Unreadable("the peak is that of the forward calls") if backward else self._start_peak(subject)
        self.step = workload.backward() if backward else workload.forward()
        self._gradient = workload.differentiable[0].grad if backward else None
        if isinstance(self._peak, ResidentPeak):
            self._peak.forget()  # making the pass has copied its inputs
        self.earlier: list[Sample] = []  # the calls of the timing loop, which come first
        self.call_seconds = timing.warm_up(self.step, self.earlier)
        self._made = 0

    def _start_peak(self, subject: Subject) -> ResidentPeak | Unreadable:
        self._feed.renew()
        try:
            peak = ResidentPeak(subject)
            peak.start()
        except Unreadable as error:
            return error
        return peak

    @property
    def seconds(self) -> Sequence[float]:
        return tuple(self._calls["seconds"][: self._timed].tolist())

    @property
    def cpu(self) -> float:
        return float(self._calls["cpu"].sum()) + self._in_children

    def levels(self) -> Sequence[Level]:
        return [Level(*row) for row in self._levels[: self._stretches].tolist()]

    def peak(self) -> int:
        if isinstance(self._peak, Unreadable):
            raise self._peak
        return self._highest

    def call_again(self) -> None:
        self.prepare()
        self.call()

    def prepare(self) -> None:
        self._result = None
        self._made += 1
        if self._backward:
            self._feed.overwrite()
        else:
            self._feed.renew()
        self.step.prepare()

    def call(self) -> None:
        self._result = _read(self._compute())
        mx.nd.waitall()

    def _compute(self) -> Any:
        """A training loop reads no gradients, so one stands for them all."""
        if not self._backward:
            return self._feed.call()
        self.step.run()
        return self._gradient

    def _seconds_of_reading(self) -> float:
        self.prepare()
        returned = self._compute()
        mx.nd.waitall()
        return own_time.clock().time(lambda: _read(returned)).seconds

    def run_on(self, calls: int, lead_in: int = 0) -> Stretch:
        if not self._timed:
            self._in_children = -own_time.cpu_of_descendants()
        stretch = self._calls[self._timed : self._timed + calls]
        whole = self._clock_of_stretches.time(lambda: self._fill(stretch, lead_in))
        self._timed += len(stretch)
        return Stretch(float(stretch["seconds"].sum()), whole.seconds, self._note_level() > _MOST_GROWTH)

    def _fill(self, stretch: Any, lead_in: int) -> None:
        """The collector is held back between calls, so that what it does falls within one."""
        timed = own_time.clock().time
        gc.disable()
        gc.callbacks.append(self._watch_collector)
        try:
            for _ in range(lead_in):
                self.call_again()
            for at in range(len(stretch)):
                self.prepare()
                stretch[at] = (*timed(self.call_with_collector), self._made, self._feed.variant, self._picks())
        finally:
            gc.callbacks.remove(self._watch_collector)
            gc.enable()

    def run_alone(self, seconds: float) -> None:
        calls = max(1, min(CALLS, int(seconds / self.call_seconds)) // _STRETCHES)
        elapsed = 0.0
        while self._timed < CALLS:
            stretch = self.run_on(calls)
            elapsed += stretch.elapsed
            if is_over(self._timed, elapsed, 0 if stretch.is_too_large else seconds):
                break
        self._close()

    def _close(self) -> None:
        self._in_children = max(self._in_children + own_time.cpu_of_descendants(), 0)
        if isinstance(self._peak, ResidentPeak):  # now, since working out the other figures takes memory too
            self._highest = self._peak.read()

    def end(self, *, closely: bool) -> Course:
        self._close()
        reading = min(self._seconds_of_reading() for _ in range(2)) if closely else 0.0
        self._feed.restore()
        calls = self._calls[: self._timed]
        return Course(
            numbers=tuple((calls["number"] + len(self.earlier) + 1).tolist()),
            seconds=tuple(self.seconds),
            in_collector=self._in_collector / len(calls),
            in_reading=reading,
            busy_when_idle=_busy_share(_IDLE_SECONDS) if closely else 0.0,
            disturbed=float(np.mean(calls["taken_off"] + calls["left_in"] > 0)),
            inflated=float(calls["left_in"].sum() / calls["seconds"].sum()),
            strays=self._strays(calls),
        )

    def call_with_collector(self) -> None:
        gc.enable()
        self.call()
        gc.disable()

    def _watch_collector(self, phase: str, _: object) -> None:
        self._in_collector += time.perf_counter() * (1 if phase == "stop" else -1)

    def _picks(self) -> Any:
        picks = np.zeros(_PICKS)
        if self._result and self._result[0].dtype.kind in "fiub":
            some = self._result[0].ravel()[:: max(self._result[0].size // _PICKS, 1)][:_PICKS]
            picks[: some.size] = some
            self._dtype = some.dtype
        return picks

    def _strays(self, calls: Any) -> int:
        first = np.zeros((VARIANTS, _PICKS))
        variants, places = np.unique(calls["variant"], return_index=True)
        first[variants] = calls["picks"][places]
        expected = first[calls["variant"]]
        is_finite = np.isfinite(expected)
        typical = np.abs(expected[is_finite]).sum() / max(np.count_nonzero(expected[is_finite]), 1)
        allowed = np.maximum(np.abs(expected), typical) * elements.tolerance(self._dtype.name)
        with np.errstate(invalid="ignore"):
            return int((is_finite & ~(np.abs(calls["picks"] - expected) <= allowed)).any(axis=1).sum())

    def _note_level(self) -> int:
        """Returns the growth since the first."""
        self._result = None
        self._levels[self._stretches] = (
            self._made,
            self._heap.live_bytes() if self._heap else 0,
            sys.getallocatedblocks(),
        )
        self._stretches += 1
        return int(self._levels[self._stretches - 1, 1] - self._levels[0, 1])


def _read(returned: Any) -> list[Any]:
    arrays = returned if isinstance(returned, list | tuple) else [returned]
    return [array.asnumpy() for array in arrays if isinstance(array, mx.nd.NDArray)]


def _busy_share(seconds: float) -> float:
    start, cpu = time.perf_counter(), time.process_time() + own_time.cpu_of_descendants()
    time.sleep(seconds)
    return (time.process_time() + own_time.cpu_of_descendants() - cpu) / (time.perf_counter() - start)
