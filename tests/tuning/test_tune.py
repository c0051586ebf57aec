import os

import pytest

from opperf_lib import api, catalog
from opperf_lib.builds.locate import Locator
from opperf_lib.catalog.case import Hybridizing, Static
from opperf_lib.protocol import messages
from opperf_lib.records import Conditions, Metric
from opperf_lib.report import output
from opperf_lib.runner.crowd import cores_of_seat
from opperf_lib.runner.pool import WorkerPool
from tests.measure.asking import peak, warmed
from validation.stand_ins.situational import situational_copy

WAIT = 0.02


@pytest.fixture(scope="module")
def waiting(tmp_path_factory):
    return situational_copy(tmp_path_factory.mktemp("waiting"), "relu", WAIT)


def test_tune_advises_the_cure_and_not_the_faster_wrong_answer(waiting, tmp_path, monkeypatch):
    monkeypatch.setattr("opperf_lib.tuning.tuner._CHECKED", (Metric.PEAKMEM_TOTAL_FORWARD,))  # it takes one pair
    own = ["PLANTED_SHORTCUT=1", "PLANTED_CURE=1"]
    report = api.tune(
        waiting, op="relu/1024x1024", try_=own, built_in=False, pairs=4, max_time="1h", output=tmp_path / "a.json"
    )
    assert (report.best.env, report.best.options) == ({"PLANTED_CURE": "1"}, ("--head-env", "PLANTED_CURE=1"))
    assert report.best.interval_95[0] <= report.best.ratio < 0.9
    assert "changes the answer" in report.tried[-1].remark
    assert api.load(tmp_path / "a.json") == report
    for format_name in output.FORMATS:
        assert "PLANTED_CURE=1" in output.render(report, format_name)


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="several processes need two cores")
def test_processes_that_share_a_lock_wait_for_each_other(waiting, tmp_path):
    conditions = Conditions(processes=2).with_variables({"PLANTED_LOCK": str(tmp_path / "lock")})
    build, case = Locator().build(str(waiting)), catalog.CASES["relu/1024x1024"]
    with WorkerPool(build, conditions) as pool, warmed(pool, case) as session:
        latency = session.ask(messages.TimeBlock(20 * WAIT, drop_first=False))
    assert latency > 1.5 * WAIT  # the lock lets through one call in each WAIT


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="several processes need two cores")
def test_a_long_run_that_is_read_alone_has_the_other_processes_beside_it(waiting, tmp_path):
    conditions = Conditions(processes=2).with_variables({"PLANTED_LOCK": str(tmp_path / "lock")})
    with WorkerPool(Locator().build(str(waiting)), conditions) as pool:
        [mean] = pool.read_first_call(catalog.CASES["relu/1024x1024"], [Metric.SUSTAINED_FORWARD]).values()
    assert mean > 1.3 * WAIT


@pytest.mark.no_mxnet
def test_each_process_has_its_own_cores_unless_there_are_too_few():
    assert [cores_of_seat((7, 5, 3, 1), Conditions(threads=2, processes=2), seat) for seat in (0, 1)] == [
        (7, 5),
        (3, 1),
    ]
    assert cores_of_seat((7, 5), Conditions(processes=3), 2) == (7, 5)


def test_one_side_of_a_built_in_network_can_be_hybridized_otherwise(pool):
    case = catalog.CASES["model/residual_1x3x64x64"].hybridized(Hybridizing(), Hybridizing(static=Static.NONE))
    static, dynamic = (peak(pool, side, backward=False) for side in case.sides)
    assert static != dynamic
