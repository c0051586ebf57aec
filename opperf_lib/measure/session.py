"""Answers a driver's requests about one pass of one case, or one question about the build."""

import contextlib
import functools
import gc
import statistics
import sys
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

import mxnet as mx
from numpy.typing import NDArray

from opperf_lib.catalog.case import Case
from opperf_lib.measure import (
    call_log,
    code_pages,
    graph,
    heap,
    kinds,
    memory,
    metering,
    outputs,
    placement,
    registry,
    screening,
    steady,
    thread_places,
    timing,
    varying,
)
from opperf_lib.measure.answering import Answering
from opperf_lib.measure.gaps import Unsupported, gap_of
from opperf_lib.measure.long_run import Run
from opperf_lib.measure.models import denormals
from opperf_lib.measure.users_code import idle_cost
from opperf_lib.measure.waiting import Waiting
from opperf_lib.measure.workload import NOTHING_TO_TIME, Pass, Workload
from opperf_lib.protocol import answers, calls, messages, together, whole_runs
from opperf_lib.records import Conditions, NoResult, Status
from opperf_lib.released import messages as released
from opperf_lib.system.distributions import distributions_in
from opperf_lib.system.own_time import Sample


class Responder:
    timed: Pass
    long_run: Run

    def __init__(self) -> None:
        self.conditions = Conditions()
        self.workload: Workload | None = None
        self.answering = Answering()
        self.waiting = Waiting()
        self.modes = contextlib.ExitStack()
        self.log: list[Sample] = []
        self.long_runs: dict[bool, Run] = {}
        self.inspected: list[NDArray[Any]] = []

    def serve(self, connection: Connection) -> None:
        with self.modes, contextlib.suppress(EOFError, ConnectionError):
            while True:
                self.waiting.until(connection.poll)
                request = connection.recv()
                try:
                    answer = self.answer(request)
                except Exception as error:
                    answer = gap_of(error, self.conditions)
                connection.send(answer)

    def answer(self, request: messages.Request[Any]) -> object:
        match request:
            case messages.TimeBlock(seconds, drop_first):
                typical = timing.time_block(self.timed, seconds, drop_first=drop_first, log=self.log)
                return idle_cost.out_of_block(self.timed, typical)
            case messages.TimeSteadily(samples, seconds):
                return idle_cost.out_of_samples(self.timed, steady.take_samples(self.timed, samples, seconds))
            case messages.Warm(case, conditions, backward):
                workload = self.bind(case, conditions)
                self.timed = workload.backward() if backward else workload.forward()
                self.log = []
                return timing.warm_up(self.timed, self.log)
            case messages.TellLastCall():
                return self.log[-1].seconds if self.log else 0.0
            case messages.PlaceThreads():
                self.modes.callback(thread_places.release, placement.cores())
                return thread_places.place(self.timed, placement.cores())
            case messages.ReleaseThreads():
                thread_places.release(placement.cores())
                return None
            case calls.TellCalls(least):
                return call_log.tell(self.timed, self.log, least)
            case calls.BeginLongRun(case, conditions, backward):
                return self.begin_long_run(self.subject(case, conditions), backward=backward)
            case calls.RunOn(count, lead_in):
                return self.long_run.run_on(count, lead_in)
            case calls.EndLongRun(closely):
                return self.long_run.end(closely=closely)
            case messages.Widen(backward) if self.workload:
                return self.widen(self.workload, backward=backward)
            case messages.Read(case, conditions, metrics):
                return metering.read(self.subject(case, conditions), metrics)
            case messages.Screen(case, conditions):
                if self.workload:
                    self.unbind()
                seen, self.timed, self.inspected = screening.screen(request, lambda: self.bind(case, conditions))
                return seen
            case together.KeepCalling(seconds):
                self.waiting.keep_calling(self.timed, seconds)
                return None
            case together.TimeMean(seconds):
                times = timing.time_calls(self.timed, seconds=seconds, log=self.log)
                return idle_cost.out_of_block(self.timed, statistics.fmean(times)), len(times)
            case messages.ReadGeneratedCode():
                return memory.generated_code()
            case messages.CopyCode():
                code_pages.copy_those_in_use()
                return None
            case messages.Unbind():
                self.unbind()
                return None
            case messages.IsAsNew(device):
                self.unbind()
                return memory.holds_nothing(registry.context_of(device))
            case messages.CheckFinite():
                return outputs.all_finite(self.timed)
            case messages.ChecksumOutputs():
                return outputs.checksums(self.timed)
            case messages.InspectOutputs():
                found, self.inspected = outputs.inspect(self.timed)
                return found
            case messages.CountSensitive() if self.workload:
                return outputs.count_sensitive(self.workload, self.timed, self.inspected)
            case messages.FetchOutput(position):
                return self.inspected[position].tobytes(), self.inspected[position].dtype.str
            case messages.Identify(with_fingerprint):
                fingerprint = placement.fingerprint() if with_fingerprint else None
                about = mx.__version__, registry.features(), registry.commit(), registry.count_gpus()
                return messages.Identity(*about, fingerprint, sys.version.split()[0], distributions_in(sys.path))
            case messages.ListOperators():
                return registry.operators_of_all_namespaces()
            case messages.FindGaps(cases, conditions):
                return {case.label: fault for case in cases if (fault := _fault(case, conditions))}
            case messages.FindDenormals(file):
                return denormals.shares_in(file)
            case messages.ReadModel(text, shapes, imports):
                return graph.read_calls(text, shapes, imports)
            case whole_runs.Advance(case, conditions, seconds):
                return self.bind(case, conditions).advance(seconds)
            case whole_runs.RecordCalls(case, conditions):
                from opperf_lib.measure.scripts import recording

                return recording.record(self.bind(case, conditions).forward().run)
            case answers.Question() if self.workload:
                return self.answering.answer(request, self.workload, self.timed)
            case messages.ListBenchmarks(folder, module):
                from opperf_lib.measure.kinds import python_code

                return python_code.users_cases_in(folder, module)
            case released.FindFaults() | released.Peak() | released.Summarize():
                return released.answer(request, self.answer, lambda: outputs.summarize(self.timed))
        return self.probe(request)

    @functools.cached_property
    def probe(self) -> Callable[[Any], object]:
        """The probes are imported on first use, since every pair of a comparison would wait for them."""
        from opperf_lib.measure.probes import Prober

        return Prober(self.bind).answer

    def bind(self, case: Case, conditions: Conditions) -> Workload:
        if self.workload is None:
            self.conditions = Conditions(conditions.device, case.dtype or conditions.dtype)
            placement.settle(conditions)
            self.modes.enter_context(heap.shifted_at_random())
            self.workload = Workload.of(case, conditions)
            self.modes.enter_context(self.workload.mode())
        return self.workload

    def subject(self, case: Case, conditions: Conditions) -> metering.BoundCase:
        workload = self.bind(case, conditions)
        return metering.BoundCase(workload, case.backward, conditions.device, self.long_runs, self.conditions.dtype)

    def begin_long_run(self, subject: metering.BoundCase, *, backward: bool) -> float | None:
        begin = functools.partial(subject.begin_long_run, backward=backward)
        if not (run := subject.if_differentiable(begin) if backward else begin()):
            return None
        self.long_run, self.timed, self.log = run, run.step, run.earlier
        return run.call_seconds

    def widen(self, workload: Workload, *, backward: bool) -> bool:
        if not varying.widen(workload, with_zero=not backward):
            return False
        if backward:  # the gradients are those of the last call
            timing.time_calls(self.timed)
        elif workload.writes_to_an_input:
            workload.tried.discard("forward")
            self.timed = workload.forward()  # the earlier pass would put the usual values back
        return True

    def unbind(self) -> None:
        self.long_runs.clear()
        self.modes.close()
        self.workload, self.timed, self.inspected = None, NOTHING_TO_TIME, []
        gc.collect()
        mx.nd.waitall()  # the engine frees arrays in its own time


def _fault(case: Case, conditions: Conditions) -> NoResult | None:
    try:
        kinds.of(case).check(kinds.in_this_revision(case), conditions)
    except Unsupported as error:
        return NoResult(Status.SKIPPED, str(error), error.code)
    return None
