"""A user's benchmarks on real MXNet and asv_runner."""

import contextlib

import pytest

from opperf_lib.catalog import code
from opperf_lib.compare.agenda import Visit
from opperf_lib.compare.pairing import Pair
from opperf_lib.protocol import messages
from opperf_lib.records import Conditions, Reason, Status
from opperf_lib.runner import discovery
from opperf_lib.runner.pool import WorkerPool
from opperf_lib.runner.process import NoAnswer
from tests.measure.asking import warmed

MINE = """
import os
import mxnet as mx
from asv_runner.benchmarks.mark import skip_benchmark_if

IS_HEAD = "HEAD" in os.environ

class Drawn:
    params, param_names = (["small"], ["float32"], ["cpu"]), ["case", "dtype", "device"]

    def setup(self, *params):
        self.data = mx.nd.random.uniform(shape=(100,))

    def time_right(self, *params):
        return self.data * 2, self.data.asnumpy()

    def time_wrong(self, *params):
        return {"output": self.data.asnumpy() * (3 if IS_HEAD else 2)}

    def time_unchecked(self, *params):
        return self.time_wrong()

    time_unchecked.check_outputs = False

    def time_random(self, *params):
        return mx.nd.random.uniform(high=3 if IS_HEAD else 2, shape=(100,))

    def time_nan(self, *params):
        return self.data * float("nan" if IS_HEAD else 1)

class Speed:
    unit, higher_is_better = "images/s", True

    def track_rate(self):
        return {}["k"]

    def time_nothing(self):
        pass

class Empty:
    params = [[]]

    def time_never(self, value):
        pass

def mem_list():
    return [0] * 1000

@skip_benchmark_if(not IS_HEAD)
def time_later():
    pass
"""
FILES = {"__init__": "", "mine": MINE, "raises": "{}['k']", "aborts": "import os; os.abort()"}


@pytest.fixture(scope="module")
def cases(tmp_path_factory, pool):
    folder = tmp_path_factory.mktemp("users") / "benchmarks"
    folder.mkdir()
    for name, text in FILES.items():
        (folder / f"{name}.py").write_text(text)
    return discovery.benchmarks_in(folder, pool.build)


def named(cases, pattern):
    return next(case for case in cases if pattern in case.label)


def read(pool, case):
    try:
        return pool.ask(messages.Read(case, Conditions(), case.metrics))[case.metrics[0]]
    except NoAnswer as error:
        return error.gap


def test_a_file_that_fails_to_load_costs_only_itself(cases, pool):
    assert read(pool, named(cases, "raises/import")).reason == "its file cannot be loaded with 1.9.1: KeyError: 'k'"
    assert read(pool, named(cases, "aborts/import")).code is Reason.CRASHED
    assert read(pool, named(cases, "mem_list")) == pytest.approx(8000, rel=0.02)


def test_a_file_that_hangs_is_given_up_after_the_timeout(tmp_path, pool, monkeypatch):
    (tmp_path / "hangs.py").write_text("import time; time.sleep(1000)")
    monkeypatch.setattr(discovery, "WorkerPool", lambda *_: contextlib.nullcontext(pool))  # saves an import
    [case] = discovery.benchmarks_in(tmp_path, pool.build, timeout=0.5)
    assert (case.gap.code, case.gap.reason[-12:]) == (Reason.HUNG, "within 0.5 s")


def test_what_asv_would_leave_out_is_skipped_with_a_reason(cases, pool):
    gaps = [read(pool, named(cases, name)) for name in ("time_later", "time_never")]
    assert [(gap.status, gap.reason) for gap in gaps] == [
        (Status.SKIPPED, "it is marked with skip_benchmark"),
        (Status.SKIPPED, "one of its parameters has no values"),
    ]


def test_unit_and_direction_are_those_of_a_tracked_number_and_an_error_has_its_type(cases, pool):
    rate, time = code.matching([case for case in cases if not case.gap], ["Speed"])[::-1]
    assert (rate.unit, rate.higher_is_better, time.unit, time.higher_is_better) == ("images/s", True, None, False)
    assert read(pool, rate).reason == "KeyError: 'k'"


def test_returned_arrays_are_compared(cases, pool):
    def observed(name):
        case = named(cases, name)
        return Pair(pool, head, (), head_first=False).visit(case, Visit(case.metrics[:1], with_outputs=True), 0)[0]

    with WorkerPool(pool.build, Conditions().with_variables({"HEAD": "1"})) as head:
        assert [observed(name).output_change for name in ("right", "unchecked", "random")] == [None] * 3
        assert "100 of its 100 values differ" in observed("wrong").output_change
        assert observed("nan").head.code is Reason.NOT_FINITE


def test_the_wait_is_no_part_of_an_empty_benchmarks_time(cases, pool):
    with warmed(pool, named(cases, "time_nothing")) as session:
        times = [session.ask(messages.TimeBlock(0.0005, drop_first=True)) for _ in range(30)]
    assert min(times) == 0.05e-6  # the least that is ever read; the wait alone takes several times as long
