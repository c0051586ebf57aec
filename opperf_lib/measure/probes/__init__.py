"""Answers the probes that explain a change."""

import contextlib
import functools
import os
from collections.abc import Callable
from typing import Any

from opperf_lib.catalog.case import Case
from opperf_lib.measure.probes import allocations, kernels, operators, process
from opperf_lib.measure.probes.calling import Caller
from opperf_lib.measure.workload import Workload
from opperf_lib.protocol import probes
from opperf_lib.records import Conditions


class Prober:
    def __init__(self, bind: Callable[[Case, Conditions], Workload]) -> None:
        self._bind = bind
        self._caller: Caller | None = None

    def answer(self, probe: probes.Probe[Any]) -> object:
        get_ready = functools.partial(self._get_ready, probe.target)
        match probe:
            case probes.GetReady():
                with contextlib.suppress(OSError):
                    process.let_driver_attach()
                return probes.Readiness(os.getpid(), get_ready().call_seconds)
            case probes.CallFor(_, seconds):
                return probes.Calls(tuple(get_ready().spans(seconds)), process.regions())
            case probes.CallTimes(_, times, only_prepare):
                process.call_marked(get_ready(), times, only_prepare=only_prepare)
                return None
            case probes.ReadUsage(_, seconds):
                return process.usage(get_ready(), seconds)
            case probes.TraceOperators(_, seconds):
                return operators.trace(get_ready, seconds)
            case probes.TraceKernels(_, seconds):
                return kernels.trace(get_ready, seconds)
            case probes.TracePeak():
                return allocations.at_peak(get_ready)
            case probes.TraceLeftovers():
                return allocations.left_over(get_ready)
        raise TypeError(f"unknown probe {probe!r}")

    def _get_ready(self, target: probes.Target) -> Caller:
        self._caller = self._caller or Caller.of(self._bind(target.case, target.conditions), target)
        return self._caller
