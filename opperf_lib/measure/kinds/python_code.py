"""A benchmark in Python, found, set up and skipped by asv's own runner."""

import contextlib
import functools
import hashlib
import itertools
import math
import numbers
import os
import pickle
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mxnet as mx

from opperf_lib.catalog import benchmark_files, code
from opperf_lib.catalog.code import CodeCase
from opperf_lib.measure import registry
from opperf_lib.measure.gaps import KnownGap, Unsupported
from opperf_lib.measure.users_code import idle_cost, returned
from opperf_lib.measure.workload import NOTHING_TO_TIME, Pass, Workload
from opperf_lib.records import Conditions, Metric, NoResult, Reason, Status
from opperf_lib.system import files

try:
    from asv_runner import discovery
    from asv_runner.benchmarks.mark import SkipNotImplemented

    from opperf_lib.measure.users_code import asv_discovery
except ImportError:  # an interpreter of the user's own can still measure every other kind
    discovery = None

_FRAMEWORK = Path(__file__).parents[1] / "framework"


class _Fixture:
    """A benchmark's `setup` and `teardown`, in the folder that its `setup_cache` wrote to."""

    def __init__(self, benchmark: Any, context: Any, *, is_seeded: bool) -> None:
        self._benchmark, self._context, self._is_seeded = benchmark, context, is_seeded
        self._undo: contextlib.ExitStack | None = None

    @property
    def is_empty(self) -> bool:
        return not (self._benchmark._setups or self._benchmark._teardowns)

    def set_up(self) -> None:
        if self._undo:
            return
        with contextlib.ExitStack() as undo:
            undo.enter_context(self._context)
            if self._benchmark.setup_cache_key:
                undo.enter_context(contextlib.chdir(_cache_folder(self._benchmark)))
                self._benchmark.set_cache(_cached(self._benchmark))
            if self._benchmark._current_params in self._benchmark._skip_tuples:
                raise Unsupported("its skip_params leave out these parameters")
            if self._is_seeded:
                returned.seed_alike()
            try:
                for setup in self._benchmark._setups:
                    setup(*self._benchmark._build_params())
            except NotImplementedError as error:
                raise Unsupported(str(error) or "its setup raised NotImplementedError") from None
            undo.callback(self._benchmark.do_teardown)
            mx.nd.waitall()
            self._undo = undo.pop_all()

    def tear_down(self) -> None:
        undo, self._undo = self._undo, None
        if undo:
            undo.close()

    def renew(self) -> None:
        self._benchmark.do_teardown()
        self._benchmark.do_setup()
        mx.nd.waitall()


@dataclass(frozen=True, kw_only=True)
class _CodeWorkload(Workload):
    fixture: _Fixture
    is_timed: bool
    is_users: bool
    check_outputs: bool

    @contextlib.contextmanager
    def mode(self) -> Iterator[None]:
        self.fixture.set_up()
        try:
            yield
        finally:
            self.fixture.tear_down()

    def own_reading(self, metric: Metric) -> float | None:
        return _number_in(self.forward_once()[0]) if metric.meter.is_read_by_the_case else None

    def forward_once(self) -> list[Any]:
        """What the benchmark returned."""
        if self.tried:
            self._prepare()
        return [self._call_once()]

    def _call_once(self) -> Any:
        self.tried.add("forward")
        try:
            result = self.call()
        except SkipNotImplemented as error:
            raise Unsupported(str(error) or "it raised SkipNotImplemented") from None
        mx.nd.waitall()
        return result

    def forward(self) -> Pass:
        if not self.is_timed:
            return NOTHING_TO_TIME
        if not self.tried:
            self.forward_once()
        return Pass(
            self._prepare,
            idle_cost.with_wait(self.call),
            results=self._arrays if self.check_outputs else list,
            bare_call=self.call if self.is_users else None,
            may_batch=self.fixture.is_empty,
        )

    def _arrays(self) -> list[Any]:
        returned.seed_alike()
        self._prepare()
        returned.seed_anew()
        return list(returned.arrays_in(self._call_once()))

    def _prepare(self) -> None:
        if self.is_users:
            self.fixture.renew()


def check(case: CodeCase, conditions: Conditions) -> None:
    """A benchmark that no build can run is a failure to report, not a mistake in a command."""


def bind(case: CodeCase, conditions: Conditions) -> Workload:
    if not case.is_users and conditions.dtype != "float32":
        raise Unsupported(f"it is written for float32, not {conditions.dtype}")
    if case.gap:
        raise KnownGap(case.gap)
    is_timed = Metric.TIME_FORWARD in case.metrics
    # The noise of a tracked number is left alone, since its verdict must allow for it.
    check_outputs = case.is_users and is_timed and case.check_outputs
    if check_outputs:
        returned.seed_alike()  # its module may draw when it is imported
    benchmark = _find(case)
    device = contextlib.nullcontext() if case.is_users else registry.context_of(conditions.device)
    fixture = _Fixture(benchmark, device, is_seeded=check_outputs)
    fixture.set_up()
    method = benchmark.run if Metric.TRACK in case.metrics else benchmark.func  # asv knows how to get its own number
    return _CodeWorkload(
        functools.partial(method, *benchmark._build_params()),
        differentiable=(),
        originals=(),
        fixture=fixture,
        is_timed=is_timed,
        is_users=case.is_users,
        check_outputs=check_outputs,
        starts_processes=case.starts_processes,
    )


def users_cases_in(folder: Path, module: str | None = None) -> tuple[CodeCase, ...]:
    """The cases of every benchmark that asv finds there, but for opperf's own classes."""
    _require_asv_runner()
    modules = benchmark_files.users_modules(folder) if module is None else [module]
    found = [one for name in modules for one in asv_discovery.describe(folder, name)]
    no_values = NoResult(Status.SKIPPED, "one of its parameters has no values", Reason.UNSUPPORTED)
    empty = [one for one in found if not all(one["params"])]
    stand_ins = (code.stand_in(folder, f"{one['name']}.params", one["module"], no_values) for one in empty)
    return (*code.cases_in(folder, found), *stand_ins)


def _number_in(result: Any) -> float:
    if isinstance(result, dict) and "samples" in result:
        result = min(result["samples"])
    if not isinstance(result, numbers.Real):
        raise TypeError(f"it must return a number, not {type(result).__name__}")
    if math.isnan(result):
        raise Unsupported("it returned NaN, which asv reads as a skip")
    if math.isinf(result):
        raise ArithmeticError("it returned infinity")
    return float(result)


def _require_asv_runner() -> None:
    if discovery is None:
        raise Unsupported("the build's Python lacks asv_runner, which runs benchmark classes. Install it there")


def _find(case: CodeCase) -> Any:
    _require_asv_runner()
    folder = case.folder or _FRAMEWORK
    if not folder.is_dir():
        raise Unsupported(f"its code, {folder}, is not on this machine")
    asv_discovery.look_only_in([] if case.module is None else [case.module])
    try:
        benchmark = discovery.get_benchmark_from_name(str(folder), case.benchmark)
    except ValueError as error:
        if "Could not find benchmark" not in str(error):
            raise
        raise Unsupported(f"with MXNet {mx.__version__} it is not defined") from None
    combinations = list(itertools.product(*benchmark.params))
    if case.combination not in combinations:
        raise Unsupported(f"with MXNet {mx.__version__} its params lack this combination")
    benchmark.set_param_idx(combinations.index(case.combination))
    return benchmark


def _cache_folder(benchmark: Any) -> Path:
    """The forks of one worker share it, and the driver removes it with that worker."""
    folder = Path(os.environ["OPPERF_SCRATCH"], hashlib.sha256(benchmark.setup_cache_key.encode()).hexdigest()[:16])
    folder.mkdir(exist_ok=True)
    return folder


def _cached(benchmark: Any) -> Any:
    file = Path("cache.pickle")
    if not file.exists():
        files.write_whole(file, pickle.dumps(benchmark.do_setup_cache()))
    return pickle.loads(file.read_bytes())
