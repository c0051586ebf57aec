"""Gathers the evidence on one result. Whatever cannot be had costs its own section, and leaves a line that says why."""

import contextlib
import logging
import mmap
import statistics
import tempfile
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from opperf_lib import wording
from opperf_lib.catalog.case import Case
from opperf_lib.compare.explanation import Breakdown, Explanation, Figures, Work
from opperf_lib.errors import CannotMeasure
from opperf_lib.explain import differences, instructions, parts, perf, profiles, pyspy, symbols
from opperf_lib.explain.both import Both, ProbedSides, Value
from opperf_lib.explain.tools import Unavailable
from opperf_lib.meters.meter import Clue, Sampling
from opperf_lib.protocol import probes
from opperf_lib.protocol.probes import Target
from opperf_lib.runner.plan import Progress
from opperf_lib.runner.pool import DEFAULT_TIMEOUT, WorkerPool
from opperf_lib.runner.process import NoAnswer
from opperf_lib.system import deadline
from opperf_lib.system.variables import WITHOUT_BULKING

_SECONDS_OF_A_STEP, _CALLS_OF_A_STEP = 90, 40  # it may take the first, and the time of so many calls
_TRACE_SECONDS, _USAGE_SECONDS = 0.4, 0.2
_LEAST_SAMPLED_SECONDS, _MOST_SAMPLED_SECONDS = 0.8, 2.0
_RATE, _HIGHEST_RATE, _FIRST_CALL_SAMPLES = 1499, 9999, 200
_WHOLE_RUN_SAMPLES = 3000
_TIME_ELSEWHERE = "Sleep, and whatever other processes of the script do, count as outside any operator."
_MEMORY_ELSEWHERE = "Python, MXNet's import and the script's other processes count as outside the allocator."
_FAULT_SAMPLES = 200  # more, and a burst of them could overflow perf's buffer

log = logging.getLogger(__name__)


@dataclass
class _Sampled:
    """What the profilers saw of one side, or why they saw nothing."""

    native: list[profiles.Frames] | Unavailable = field(default_factory=list)
    python: Counter[profiles.Labels] | Unavailable = field(default_factory=Counter)
    call_seconds: float = 0.0


class Gathering:
    def __init__(self, probed: ProbedSides, case: Case, begun: Explanation, total: Figures, *, callgrind: bool) -> None:
        self.found = begun
        self._probed, self._case, self._total, self._callgrind = probed, case, total, callgrind
        self._is_graph = False
        self._usages: Both[probes.Usage] | None = None

    def gather(self, progress: Progress, without: Collection[Clue] = ()) -> Explanation:
        steps = self.steps(without)
        for done, (evidence, step) in enumerate(steps):
            progress(f"Explaining {self.found.case}: {evidence}", done, len(steps))
            with self.attempt(evidence):
                step()
        return self.found

    def steps(self, without: Collection[Clue] = ()) -> list[tuple[str, Callable[[], None]]]:
        """The steps that the meter asks for, each with the name of its evidence."""
        ways = {
            Clue.OPERATORS: ("operators", self._operators),
            Clue.BLOCKS_AT_PEAK: ("allocations", self._peak),
            Clue.LEFTOVERS: ("allocations", self._leak),
            Clue.KERNELS: ("kernels", self._kernels),
            Clue.PRIMITIVES: ("kernels", self._primitives),
            Clue.WORK: ("page faults", self._work),
            Clue.FUNCTIONS: ("functions", self._functions),
            Clue.FUNCTIONS_THAT_TOUCH_MEMORY: ("functions", self._functions_that_touch_memory),
            Clue.LAYERS: ("layers", self._layers),
            Clue.INSTRUCTIONS: ("instructions", self._instructions),
        }
        return [ways[clue] for clue in self.found.metric.meter.explained_by if clue not in without]

    @contextlib.contextmanager
    def attempt(self, evidence: str) -> Iterator[None]:
        """A step that outlasts its time is given up. The caller's own deadline still ends everything."""
        seconds = _SECONDS_OF_A_STEP + _CALLS_OF_A_STEP * self._longest_call
        try:
            with deadline.after(min(seconds, deadline.seconds_left())):
                yield
        except deadline.OutOfTime:
            deadline.check()
            self._add(
                missing=(*self.found.missing, f"No {evidence}: that was stopped after {wording.duration(seconds)}.")
            )
        except Exception as error:  # whatever a profiler does, the verdicts must still be reported
            why = str(error) if isinstance(error, Unavailable | NoAnswer | CannotMeasure) else repr(error)
            self._add(missing=(*self.found.missing, f"No {evidence}: {why[:300].strip().rstrip('.')}."))

    @property
    def _longest_call(self) -> float:
        """In seconds. A change in memory does not tell, so the time that counts as hung stands in."""
        if self.found.metric.meter.unit == "seconds":
            return max(self._total.base, self._total.head)
        return (self._case.whole_run.with_a_run if self._case.whole_run else DEFAULT_TIMEOUT) / _CALLS_OF_A_STEP

    @property
    def _is_of_whole_process(self) -> bool:
        return self.found.metric.total is None

    def _add(self, **evidence: Any) -> None:
        self.found = replace(self.found, **evidence)

    def _each(
        self, work: Callable[[WorkerPool, Target], Value], sides: Both[WorkerPool] | None = None, *, timed: bool = True
    ) -> Both[Value]:
        cases = dict(zip(sides or self._probed.sides, self._case.sides, strict=True))
        for side in cases:
            side.prepare_to_read([self.found.metric])  # so that both import at once
        return self._probed.each(
            lambda side: work(side, Target(cases[side], side.conditions, self.found.metric)), sides, timed=timed
        )

    def _unbulked(self) -> Both[WorkerPool]:
        return self._probed.derived("without bulking", lambda side: side.with_variables(WITHOUT_BULKING))

    def _operators(self) -> None:
        traces = self._each(_trace_operators, self._unbulked())
        self._is_graph = bool(traces.head.nodes)
        self._add(operators=self._of_main_process(parts.operators(traces, self._total), _TIME_ELSEWHERE))

    def _of_main_process(self, breakdown: Breakdown, note: str) -> Breakdown:
        return replace(breakdown, notes=(*breakdown.notes, note)) if self._case.whole_run else breakdown

    def _layers(self) -> None:
        """Only the forward pass has layers, since the nodes of a gradient's graph have no names that a user knows."""
        if self.found.operators and self._is_graph and not self.found.metric.is_backward:
            traces = self._each(_trace_operators, self._probed.derived("in order", _running_nodes_in_order))
            self._add(layers=parts.layers(traces, self.found.operators, self._total))

    def _kernels(self) -> None:
        traces = self._trace_kernels(_TRACE_SECONDS)
        self._add(kernels=parts.kernels(Both(traces.base.calls, traces.head.calls), self._total))

    def _primitives(self) -> None:
        primitives = differences.of_primitives(self._trace_kernels(0))
        self._add(differences=(*self.found.differences, *primitives))

    def _trace_kernels(self, seconds: float) -> Both[probes.KernelTrace]:
        traces = self._each(lambda side, target: side.probe(probes.TraceKernels(target, seconds)))
        self._add(differences=(*self.found.differences, *differences.of_libraries(traces)))
        return traces

    def _work(self) -> None:
        usages = self._each(lambda side, target: side.probe(probes.ReadUsage(target, _USAGE_SECONDS)))
        self._usages = usages
        self._add(work=_work_of(usages))

    def _functions(self) -> None:
        # A small change needs more samples to stand out from their scatter.
        size = abs(self._total.gain) / min(self._total.base, self._total.head) or 1
        seconds = min(max(0.3 / size, _LEAST_SAMPLED_SECONDS), _MOST_SAMPLED_SECONDS)
        rate = _RATE
        if self.found.metric.meter.sampling is Sampling.ALONE:  # a first call is all that there is to sample
            rate = round(min(max(_FIRST_CALL_SAMPLES / self._total.base, _RATE), _HIGHEST_RATE))
        if self._case.whole_run:  # every sample holds a piece of the stack, so a long run would fill the disk
            rate = round(min(rate, max(_WHOLE_RUN_SAMPLES / max(self._total.base, self._total.head), 1)))
        base, head = self._each(lambda side, target: _sample(side, target, seconds, rate))
        with self.attempt("native functions"):
            stacks = _or_raise(base.native, head.native)
            self._add_native(stacks)
        with self.attempt("Python functions"):
            self._add_python(_or_raise(base.python, head.python), Both(base.call_seconds, head.call_seconds))

    def _add_python(self, stacks: Both[Counter[profiles.Labels]], call_seconds: Both[float]) -> None:
        if self._usages:
            if any(usage.in_children > usage.cpu / 2 for usage in self._usages):
                raise Unavailable("the call does its work in another process.")
            stacks = Both(*map(pyspy.without_queueing, stacks, call_seconds, self._usages))
        self._add(python_functions=profiles.python(stacks, self._total))

    def _add_native(self, stacks: Both[list[profiles.Frames]]) -> None:
        """perf sees no sleep. It tells the kernel's share better than Linux's own count, if it may look there."""
        work = self.found.work
        in_kernel = Figures(*(sum(symbols.KERNEL in stack for stack in side) / max(len(side), 1) for side in stacks))
        sees_kernel = bool(in_kernel.base or in_kernel.head)
        awake = Figures(1 - work.asleep.base, 1 - work.asleep.head) if work else Figures(1, 1)
        unseen = work.in_system if work and not sees_kernel else Figures(0, 0)
        sampled = Figures(self._total.base * (awake.base - unseen.base), self._total.head * (awake.head - unseen.head))
        self._add(functions=profiles.native(Both(*stacks), sampled))
        if work and sees_kernel:
            self._add(work=replace(work, in_system=Figures(in_kernel.base * awake.base, in_kernel.head * awake.head)))

    def _instructions(self) -> None:
        if self._case.whole_run:
            return
        if not all(side.conditions.can_fork for side in self._probed.sides):
            raise Unavailable("they are counted on one CPU thread only, since idle threads spin.")
        try:
            counts, counted_by = self._each(instructions.by_counters), "hardware counters"
        except Unavailable as error:
            counts, counted_by = self._simulate(str(error).partition(". ")[0].rstrip(".")), "callgrind"
        self._add(instructions=Figures(*counts), counted_by=counted_by)

    def _simulate(self, why: str) -> Both[float]:
        if not self._callgrind:
            raise Unavailable(f"{why}. `opperf explain` counts them with callgrind, unless given --no-callgrind.")
        if max(self._total.base, self._total.head) > instructions.LONGEST_SIMULATED_CALL:
            raise Unavailable(f"{why}, and this call is too long for callgrind.")
        log.info("Counting instructions with callgrind, which --no-callgrind leaves out.")
        sides = self._probed.derived("simulated", lambda side: instructions.simulated(side, self._probed.scratch))
        return self._each(instructions.by_callgrind, sides, timed=False)

    def _peak(self) -> None:
        blocks = self._each(lambda side, target: side.probe(probes.TracePeak(target)), self._unbulked(), timed=False)
        held = parts.peak(Both(*blocks), self._total, is_whole_process=self._is_of_whole_process)
        self._add(allocations=self._of_main_process(held, _MEMORY_ELSEWHERE))

    def _leak(self) -> None:
        leftovers = self._each(
            lambda side, target: side.probe(probes.TraceLeftovers(target)), self._unbulked(), timed=False
        )
        self._add(allocations=parts.leak(leftovers, self._total))

    def _functions_that_touch_memory(self) -> None:
        period = max(1, round(max(self._total.base, self._total.head) / mmap.PAGESIZE / _FAULT_SAMPLES))
        stacks = self._each(lambda side, target: _sample_faults(side, target, period), timed=False)
        # A whole run's peak also holds Python and MXNet's import, which no sample has seen.
        sampled = Figures(*(len(side) * period * mmap.PAGESIZE for side in stacks))
        profile = profiles.native(Both(*stacks), sampled if self._case.whole_run else self._total)
        note = "Memory counts for the function that first writes to it."
        self._add(functions=replace(profile, notes=(note, *profile.notes)))


def _trace_operators(side: WorkerPool, target: Target) -> probes.OperatorTrace:
    return side.probe(probes.TraceOperators(target, _TRACE_SECONDS))


def _running_nodes_in_order(side: WorkerPool) -> WorkerPool:
    return side.with_variables(WITHOUT_BULKING | {"MXNET_ENGINE_TYPE": "NaiveEngine"})


def _work_of(usages: Both[probes.Usage]) -> Work:
    def sides(figure: Callable[[probes.Usage], float]) -> Figures:
        return Figures(*map(figure, usages))

    return Work(
        page_faults=sides(lambda one: one.page_faults),
        context_switches=sides(lambda one: one.context_switches),
        cpu_over_wall=sides(lambda one: one.busy_cores),
        in_system=sides(lambda one: one.in_system / (one.cpu + one.asleep)),
        asleep=sides(lambda one: one.asleep / (one.cpu + one.asleep)),
    )


def _or_raise(base: Value | Unavailable, head: Value | Unavailable) -> Both[Value]:
    if isinstance(base, Unavailable):
        raise base
    if isinstance(head, Unavailable):
        raise head
    return Both(base, head)


def _sample(side: WorkerPool, target: Target, seconds: float, rate: int) -> _Sampled:
    """Both profilers watch the same calls, and either may fail by itself."""
    sampled = _Sampled()
    with tempfile.TemporaryDirectory() as scratch:
        native_file, python_file = Path(scratch, "native"), Path(scratch, "python")
        with side.probing(target) as session, contextlib.ExitStack() as by_perf, contextlib.ExitStack() as by_spy:
            pid = session.ask(probes.GetReady(target)).pid
            try:
                by_perf.enter_context(perf.recording(pid, perf.cpu_time(rate), native_file))
            except Unavailable as error:
                sampled.native = error
            try:
                by_spy.enter_context(pyspy.recording(pid, python_file))
            except Unavailable as error:
                sampled.python = error
            has_a_profiler = not all(isinstance(one, Unavailable) for one in (sampled.native, sampled.python))
            calls = session.ask(probes.CallFor(target, seconds if has_a_profiler else 0))
        sampled.call_seconds = statistics.fmean(end - start for start, end in calls.spans)
        if not isinstance(sampled.native, Unavailable):
            sampled.native = [sample.frames for sample in perf.read_samples(native_file, calls)]
        if not isinstance(sampled.python, Unavailable):
            sampled.python = pyspy.read_stacks(python_file)
    return sampled


def _sample_faults(side: WorkerPool, target: Target, period: int) -> list[profiles.Frames]:
    """Only anonymous memory counts, since the code that a call pages in is no part of its peak."""
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "faults")
        with side.probing(target) as session:
            pid = session.ask(probes.GetReady(target)).pid
            with perf.recording(pid, perf.page_faults(period), file):
                calls = session.ask(probes.CallFor(target, _TRACE_SECONDS))
        samples = perf.read_samples(file, calls, with_addresses=True)
    regions = [perf.region_at(sample.address, calls.regions) for sample in samples]
    return [sample.frames for sample, region in zip(samples, regions, strict=True) if not (region and region.file)]
