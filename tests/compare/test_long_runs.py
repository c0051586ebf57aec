import os

import pytest

from opperf_lib import api, catalog
from opperf_lib.builds.locate import Locator
from opperf_lib.builds.releases import release_build
from opperf_lib.compare.agenda import Visit
from opperf_lib.compare.pairing import fresh_pairs
from opperf_lib.records import LONG_RUN_METRICS, Conditions, Metric
from validation.stand_ins.planting import copy_with_hidden_faults

pytestmark = pytest.mark.xdist_group("long_runs")
FAULTS = {
    "sin": ("stall", 10, 0.003),
    "log": ("late_raise", 500, 0),
    "floor": ("late_wrong", 600, 1),
    "ceil": ("stray", 170, 1),
    "abs": ("new_input", 1, 0.0005),
    "sinh": ("leak", 50, 100_000),
    "arctan": ("hold", 3, 20_000_000),
    "relu": ("clip", 1, 6),
    "sgd_update": ("clip", 1, 6),
}


@pytest.fixture(scope="module")
def head(tmp_path_factory):
    return copy_with_hidden_faults(tmp_path_factory.mktemp("hidden"), FAULTS, linked=True)


@pytest.fixture(scope="module")
def observe(head):
    lane = (max(os.sched_getaffinity(0)),)
    with fresh_pairs(release_build("1.9.1"), Locator().build(str(head)), Conditions(), [lane], 60, 0) as [pair]:
        yield lambda label, *metrics, seconds=2: pair.visit(
            catalog.CASES[label], Visit(metrics, with_outputs=True), seconds
        )


def test_a_long_run_shows_a_late_failure_and_a_late_or_rare_wrong_output(observe):
    [failed], [late], [rare] = (observe(f"{name}/1", Metric.SUSTAINED_FORWARD) for name in ("log", "floor", "ceil"))
    assert failed.base > 0 and "planted failure" in failed.head.reason
    assert "after a long run" in late.output_change
    assert "another result for the same input" in rare.output_change


def test_each_call_has_a_new_input(observe):
    [seen] = observe("abs/1", Metric.CPU_TIME)
    assert seen.head > 0.0005


def test_a_leak_in_chunks_and_memory_held_late_are_read(observe):
    [leak], [peak] = observe("sinh/1", Metric.LEAK), observe("arctan/1", Metric.PEAKMEM_SUSTAINED)
    assert leak.base < 200 and leak.head == pytest.approx(2000, rel=0.25)
    assert peak.head - peak.base == pytest.approx(20e6, rel=0.1)


@pytest.mark.parametrize("label", ["relu/1024x1024", "sgd_update/512x512"])  # the second overwrites its input
def test_a_clipped_result_shows_on_wide_values(observe, label):
    [seen] = observe(label, Metric.PEAKMEM_FORWARD)
    assert seen.output_change.startswith("on wide values")


def test_a_model_gives_every_metric_and_the_same_results(observe):
    metrics = [one for one in LONG_RUN_METRICS if not one.is_backward and one is not Metric.P99]  # it may lack the time
    for seen in observe("model/lstm_20x1", *metrics, seconds=0.1):
        assert seen.base > 0 and not seen.output_change


def test_a_stall_is_followed_up_unasked(head):
    _, *followed_up = api.compare("1.9.1", head, op="sin/1", metric="time_forward", threshold="30%", pairs=4).results
    assert any(one.is_alarm and one.is_follow_up and "one call in 10" in one.how for one in followed_up)
