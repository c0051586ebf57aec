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

from opperf_lib.catalog.code import CodeCase, users_cases
from opperf_lib.measure import registry
from opperf_lib.measure.gaps import Unsupported
from opperf_lib.measure.workload import NOTHING_TO_TIME, Pass, Workload
from opperf_lib.records import Conditions, Metric
from opperf_lib.system import files

try:
    from asv_runner import discovery
    from asv_runner.benchmarks.mark import SkipNotImplemented
except ImportError:  # an interpreter of the user's own can still measure every other kind
    discovery = None

_FRAMEWORK = Path(__file__).parents[1] / "framework"
_OUR_AXES = ("case", "dtype", "device")


class _Fixture:
    """A benchmark's `setup` and `teardown`, in the folder that its `setup_cache` wrote to."""

    def __init__(self, benchmark: Any, context: Any) -> None:
        self._benchmark, self._context = benchmark, context
        self._undo: contextlib.ExitStack | None = None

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
    setup_once: bool
    is_timed: bool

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
        self.tried.add("forward")
        try:
            returned = self.call()
        except SkipNotImplemented as error:
            raise Unsupported(str(error) or "it raised SkipNotImplemented") from None
        mx.nd.waitall()
        return [returned]

    def forward(self) -> Pass:
        if not self.is_timed:
            return NOTHING_TO_TIME
        call, wait = self.call, mx.nd.waitall

        def run() -> None:
            call()
            wait()

        if not self.tried:
            self.forward_once()
        return Pass(self._prepare, run, results=list)

    def _prepare(self) -> None:
        if not self.setup_once:
            self.fixture.renew()


def check(case: CodeCase, conditions: Conditions) -> None:
    """A benchmark that no build can run is a failure to report, not a mistake in a command."""


def bind(case: CodeCase, conditions: Conditions) -> Workload:
    if not case.is_users and conditions.dtype != "float32":
        raise Unsupported(f"it is written for float32, not {conditions.dtype}")
    benchmark = _find(case)
    device = contextlib.nullcontext() if case.is_users else registry.context_of(conditions.device)
    fixture = _Fixture(benchmark, device)
    fixture.set_up()
    method = benchmark.run if Metric.TRACK in case.metrics else benchmark.func  # asv knows how to get its own number
    call, is_timed = functools.partial(method, *benchmark._build_params()), Metric.TIME_FORWARD in case.metrics
    return _CodeWorkload(
        call, (), (), fixture=fixture, setup_once=not case.is_users, is_timed=is_timed, starts_processes=case.is_users
    )


def users_cases_in(folder: Path) -> tuple[CodeCase, ...]:
    """The cases of every benchmark that asv finds there, but for opperf's own classes."""
    _require_asv_runner()
    discovery.update_sys_path(str(folder))
    found = [one for one in discovery.disc_benchmarks(str(folder)) if tuple(one.param_names) != _OUR_AXES]
    return tuple(case for one in found for case in users_cases(folder, one.name, one.params, one.version))


def _number_in(returned: Any) -> float:
    if isinstance(returned, dict) and "samples" in returned:
        return float(min(returned["samples"]))
    if not isinstance(returned, numbers.Real):
        raise TypeError(f"it must return a number, not {type(returned).__name__}")
    if math.isnan(returned):
        raise Unsupported("it returned NaN, which asv reads as a skip")
    if math.isinf(returned):
        raise ArithmeticError("it returned infinity")
    return float(returned)


def _require_asv_runner() -> None:
    if discovery is None:
        raise Unsupported("the build's Python lacks asv_runner, which runs benchmark classes. Install it there")


def _find(case: CodeCase) -> Any:
    _require_asv_runner()
    folder = case.folder or _FRAMEWORK
    if not folder.is_dir():
        raise Unsupported(f"its code, {folder}, is not on this machine")
    try:
        benchmark = discovery.get_benchmark_from_name(str(folder), case.benchmark)
    except ValueError as error:
        if "Could not find benchmark" not in str(error):
            raise
        raise Unsupported(f"with MXNet {mx.__version__} it is skipped, or not defined") from None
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
