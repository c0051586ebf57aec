"""The base of the asv classes, and the asv benchmark types that time and meter them."""

import abc
import contextlib
import functools
import gc
import json
import os
import pickle
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

import mxnet as mx
from asv_runner.benchmarks import _base, benchmark_types
from asv_runner.benchmarks.mark import SkipNotImplemented
from asv_runner.benchmarks.peakmem import PeakMemBenchmark
from asv_runner.benchmarks.time import TimeBenchmark

from opperf_lib import catalog
from opperf_lib.catalog.code import OUR_MODULE
from opperf_lib.measure import inputs, kinds, metering, outputs, placement, registry, steady, timing
from opperf_lib.measure.gaps import Unsupported, gap_of
from opperf_lib.measure.shared_runs import SharedRuns
from opperf_lib.measure.workload import Pass, Workload
from opperf_lib.records import METERED_METRICS, REASON_MARK, Conditions, Metric, NoResult, Status

_WORKSPACE = json.loads(os.environ.get("OPPERF_WORKSPACE_AXES", "{}"))
_SECONDS_OF_A_LONG_RUN = 0.25  # it gives only a chart's point; the verdict has runs of its own
_LONG_RUNS = SharedRuns()

USER = catalog.Category(
    catalog.USER_CATEGORY,
    "The workspace's own cases.",
    # The driver has read and checked them, and has written this file for its own processes.
    pickle.loads(Path(_WORKSPACE["own_cases"]).read_bytes()) if "own_cases" in _WORKSPACE else [],
)


class OperatorBenchmark(abc.ABC):
    """asv passes over this class, because it is abstract, and finds its subclasses."""

    version = "1"  # explicit, so that an edit here does not drop the history
    param_names = ("case", "dtype", "device")
    params: ClassVar[list[list[str]]]
    # One sample to a round: samples taken together share the machine's mood, and asv would read
    # their agreement as significance. Not six rounds, with which asv's rank test can flag nothing.
    rounds = 5
    repeat = 1
    sample_time = 0.006

    step: Pass
    workload: Workload

    @property
    @abc.abstractmethod
    def category(self) -> catalog.Category: ...

    def __init_subclass__(cls) -> None:
        category = vars(cls)["category"]
        taken = set() if category is USER else {case.label for case in USER.cases}  # on a clash, the user's case wins
        labels = [case.label for case in category.cases if case.label not in taken]
        cls.params = [labels, _WORKSPACE.get("dtypes", ["float32"]), _WORKSPACE.get("devices", ["cpu"])]
        if not labels:  # asv cannot take an empty axis, so it must find no method
            for metric in METERED_METRICS:
                setattr(cls, metric.asv_name, None)
        if cls.__module__.rpartition(".")[2] == OUR_MODULE:
            _add_later_classes(cls.__module__)

    def setup(self, case: str, dtype: str, device: str) -> None:
        if hasattr(self, "workload"):
            return
        chosen = next(one for one in self.category.cases if one.label == case)
        conditions = Conditions(device, dtype)
        self.conditions = replace(conditions, dtype=chosen.dtype or dtype)
        self.label = case
        self.has_backward, self.is_whole_run = chosen.backward, bool(chosen.whole_run)
        placement.settle(conditions)
        with self.explained(skip=NotImplementedError):
            self.workload = Workload.of(chosen, conditions)

    def time_forward(self, case: str, dtype: str, device: str) -> None:
        self.step.run()

    def time_backward(self, case: str, dtype: str, device: str) -> None:
        self.step.run()

    def peakmem_forward(self, case: str, dtype: str, device: str) -> float:
        return self.read(Metric.PEAKMEM_FORWARD)

    def peakmem_backward(self, case: str, dtype: str, device: str) -> float:
        return self.read(Metric.PEAKMEM_BACKWARD)

    def read(self, metric: Metric) -> float:
        with self.explained(skip=SkipNotImplemented), self.workload.mode():
            device, dtype = self.conditions.device, self.conditions.dtype
            subject = metering.BoundCase(self.workload, self.has_backward, device, {}, dtype, _SECONDS_OF_A_LONG_RUN)
            value = _LONG_RUNS.read(subject, self.label, metric)
            if isinstance(value, NoResult):
                raise Unsupported(value.reason, code=value.code)
            return value

    @contextlib.contextmanager
    def explained(self, skip: type[Exception]) -> Iterator[None]:
        """Prints why there is no number, where the driver can find it, and tells asv which gap it is."""
        try:
            yield
        except Exception as error:
            gap = gap_of(error, self.conditions)
            print(f"{REASON_MARK}{gap.code}: {gap.reason}", file=sys.stderr, flush=True)
            if gap.status is Status.SKIPPED:
                raise skip(gap.reason) from None
            raise


def _method_for(metric: Metric) -> Callable[..., float]:
    def method(self: OperatorBenchmark, case: str, dtype: str, device: str) -> float:
        return self.read(metric)

    method.__name__ = metric.asv_name
    vars(method)["unit"] = metric.meter.unit
    return method


def _add_later_classes(module_name: str) -> None:
    """A workspace's file has the categories of the opperf that wrote it. A class that it defines replaces ours."""
    names = vars(sys.modules[module_name])
    for category in catalog.CATEGORIES:
        name = category.name.replace("_", " ").title().replace(" ", "")
        if category not in catalog.ND_CATEGORIES and name not in names:
            names[name] = None  # making the class comes back here
            members = {"__module__": module_name, "__doc__": category.summary, "category": category}
            names[name] = type(name, (OperatorBenchmark,), members)


def _wait_in_users_method(benchmark: Any) -> None:
    """MXNet's calls return before their work is done."""
    method = benchmark.func

    def waiting(*params: object) -> None:
        method(*params)
        mx.nd.waitall()

    if not isinstance(getattr(method, "__self__", None), OperatorBenchmark):
        benchmark.func = waiting


def _read_each_source_once() -> None:
    """asv would parse the same few methods for each of 300 benchmarks, which takes longer than MXNet's import."""
    read, sources = _base.get_source_code, dict[tuple[object, ...], str]()

    def remembered(methods: list[object]) -> str:
        functions = tuple(getattr(method, "__func__", method) for method in methods)
        if functions not in sources:
            sources[functions] = read(methods)
        return sources[functions]

    _base.get_source_code, _base.code_fingerprint = remembered, functools.cache(_base.code_fingerprint)


class _PassTime(TimeBenchmark):  # type: ignore[misc]
    """asv's own loop has no untimed step between calls, which a backward pass needs."""

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        _wait_in_users_method(self)

    def do_setup(self) -> Any:
        is_skipped = super().do_setup()
        mx.nd.waitall()  # or the timed call would wait for what `setup` began
        return is_skipped

    def run(self, *params: str) -> Any:
        owner = getattr(self.func, "__self__", None)
        if not isinstance(owner, OperatorBenchmark):
            return super().run(*params)
        with owner.explained(skip=SkipNotImplemented), owner.workload.mode():
            if owner.is_whole_run:
                return {"samples": [float(f"{owner.read(Metric.TIME_FORWARD):.5g}")], "number": 1}
            owner.step = owner.workload.backward() if self.name.endswith("backward") else owner.workload.forward()
            timing.warm_up(owner.step)
            count = self.repeat if isinstance(self.repeat, int) and self.repeat > 0 else OperatorBenchmark.repeat
            samples = steady.take_samples(owner.step, count, count * self.sample_time)
            if not outputs.all_finite(owner.step):  # such a time would describe no real use
                raise ArithmeticError(
                    f"{'a gradient' if self.name.endswith('backward') else 'an output'} is not finite"
                )
        return {"samples": [float(f"{sample:.5g}") for sample in samples], "number": 1}

    def do_profile(self, filename: str | None = None) -> None:
        """`asv profile` calls the method alone, so the untimed step comes first."""
        owner = getattr(self.func, "__self__", None)
        if isinstance(owner, OperatorBenchmark):
            owner.step.prepare()
        super().do_profile(filename)


class _PassPeak(PeakMemBenchmark):  # type: ignore[misc]
    """asv's own meter reads the whole process, about 200 MB whatever the operator."""

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        _wait_in_users_method(self)

    def run(self, *params: str) -> Any:
        is_ours = isinstance(getattr(self.func, "__self__", None), OperatorBenchmark)
        return self.func(*params) if is_ours else super().run(*params)


for _metric in METERED_METRICS:
    if not hasattr(OperatorBenchmark, _metric.asv_name):  # so a new meter needs no method here
        setattr(OperatorBenchmark, _metric.asv_name, _method_for(_metric))
placement.check_imported_build()
registry.registered_names()
kinds.load_all()
inputs.draw_ahead()
_read_each_source_once()
benchmark_types[:0] = [_PassTime, _PassPeak]
gc.freeze()
