import gc
import itertools
import math
import random
from types import SimpleNamespace

import numpy as np
import pytest

from opperf_lib import catalog
from opperf_lib.api.request import UserRequest
from opperf_lib.compare import accept, gate
from opperf_lib.compare.long_runs import guard, patterns
from opperf_lib.compare.long_runs.excess import LongEvidence, with_peaks_of_leaks
from opperf_lib.compare.turns import Estimate
from opperf_lib.compare.verdicts import LongRuns, Observation, Rules, Verdict
from opperf_lib.meters import leak
from opperf_lib.meters.meter import Level, Unreadable
from opperf_lib.protocol import elements
from opperf_lib.protocol.calls import Calls, Course
from opperf_lib.records import LONG_RUN_METRICS, Metric
from opperf_lib.report import output
from opperf_lib.system import host
from opperf_lib.system.own_time import ThreadTime, time_lost
from tests.examples import comparison, result

pytestmark = pytest.mark.no_mxnet
RELU = "relu/1024x1024"


def course(seconds=lambda number: 1e-3, **figures):
    numbers = tuple(range(1, 1001))
    return Course(numbers, tuple(map(seconds, numbers)), **figures)


def judged(ratios, typical=1.0, metric=Metric.SUSTAINED_FORWARD, *, has_leader=True, head=None):
    """Pairs give these ratios in turn, for as long as more are wanted."""
    leader = result(ratio=typical) if has_leader else None
    evidence = LongEvidence(catalog.CASES[RELU], metric, Rules(), 160, leader=leader)
    runs = LongRuns(course(), head or course(), math.log(typical))
    while evidence.wants_pairs:
        ratio = ratios[len(evidence.observations) % len(ratios)]
        evidence.add([Observation(1e-3, 1e-3 * ratio, Estimate(math.log(ratio)), long_runs=runs)])
    return evidence.result()


def test_one_pair_clears_a_long_run_and_one_hiccup_raises_no_alarm():
    assert (judged([1.03]).verdict, judged([1.03]).pairs) == ("same", 1)
    assert judged([3.0, 1.0, 1.02, 0.99]).verdict == "same"


def test_a_stall_is_an_alarm_that_says_how():
    found = judged([1.5, 1.45, 1.55], head=course(lambda number: 1e-3 if number % 40 else 0.02))
    assert found.is_alarm and found.calls_made == 1000
    assert "one call in 40 takes 20 ms" in output.render(comparison(result(), found), "md")


@pytest.mark.parametrize("ratio", [7.2, 4.0])
def test_a_long_run_that_follows_the_typical_call_adds_nothing_and_is_accepted_with_it(ratio):
    time, mean = result(ratio=7.0), judged([ratio], typical=7.0)
    assert (mean.verdict, mean.follows, mean.pairs) == ("worse", "time_forward", 1)
    text = output.render(comparison(time, mean), "md")
    assert "1 regression" in text and "1 worse" in text and mean.words not in text
    accepted = accept.apply(comparison(time, mean), [accept.Acceptance("relu", 8, "agreed", "time_forward")])
    assert not gate.failures(accepted)


def test_a_stall_is_not_hidden_by_a_slower_typical_call_nor_a_gain_taken_for_one():
    assert judged([4.0], typical=2.0).is_alarm
    assert judged([0.6], typical=0.1).verdict == "better"


def test_without_a_verdict_on_the_time_a_slowdown_raises_its_own_alarm():
    assert judged([2.0], typical=2.0, has_leader=False).is_alarm


def test_a_disturbed_tail_is_unsure_unless_no_neighbour_could_explain_it():
    disturbed = course(disturbed=0.1)
    assert judged([2.5], metric=Metric.P99, head=disturbed).verdict == "unsure"
    assert judged([2.5], metric=Metric.P99).verdict == "worse"
    assert judged([26], metric=Metric.P99, head=disturbed).verdict == "worse"


def test_noise_raises_no_alarm():
    chance = random.Random(1)
    noisy = ([math.exp(chance.gauss(0, 0.12)) for _ in range(20)] for _ in range(300))
    assert not any(judged(ratios).is_alarm for ratios in noisy)


def test_the_peak_that_a_leak_raises_is_no_second_finding():
    leaking = result(metric=Metric.LEAK, ratio=3000, base=1, calls_made=1000)
    small, large = (result(metric=Metric.PEAKMEM_SUSTAINED, ratio=ratio, base=1e6) for ratio in (4, 300))
    assert [with_peaks_of_leaks([leaking, peak])[1].is_alarm for peak in (small, large)] == [False, True]


@pytest.mark.parametrize(
    ("head", "words"),
    [
        (course(lambda number: 1e-3 if number < 300 else 4e-3), "after about 300 calls, each takes 3 ms more"),
        (course(lambda number: 1e-3 if number % 4 else 0.02), "one call in 4 takes 20 ms"),
        (course(lambda number: 1e-3 if number % 50 else 0.1, in_collector=2e-3), "in the garbage collector"),
        (course(lambda number: 2e-3, busy_when_idle=0.9), "in a thread that keeps running"),
        (course(lambda number: 3e-3, in_reading=2e-3), "when the result is read"),
        (course(lambda number: 6e-3), "in most calls, once the input changes and the result is read"),
    ],
)
def test_each_pattern_has_its_words(head, words):
    assert patterns.how(course(), head, typical=0) == words


def test_the_guard_wants_two_sightings_that_the_base_does_not_share():
    calm, stalling = Calls(20, 0.0, 0.0), Calls(20, 2.0, 0.0)
    assert guard.calls_to_see([]) > 10 and guard.calls_to_see([(calm, calm)]) == 0
    assert guard.calls_to_see([(calm, stalling)]) == 20
    assert guard.wants_a_long_run([(calm, stalling)] * 2)
    for forks in (
        [(calm, stalling), (calm, calm)],
        [(stalling, stalling)] * 3,
        [(calm, stalling), (stalling, calm)] * 2,
    ):
        assert not guard.wants_a_long_run(forks)


@pytest.mark.parametrize(
    ("wall", "threads", "lost"),
    [
        (17, [(1, 0), (4, 12)], 12),  # a stranger
        (7, [(1, 4), (4, 0)], 0),  # a sleep, while one thread queued behind the other
        (19, [(1, 0), (4, 12)], 12),  # a stranger and a sleep
        (17, [], 0),  # the kernel keeps no count
    ],
)
def test_only_the_time_of_other_processes_is_lost(wall, threads, lost):
    spent = [ThreadTime(ran / 1000, queued / 1000) for ran, queued in threads]
    assert time_lost(wall / 1000, 0.005, spent, cores=1) == pytest.approx(lost / 1000)


def test_a_report_says_what_same_rests_on_and_that_the_machine_was_busy():
    text = output.render(comparison(result(calls_made=38, was_busy=True)), "md")
    assert "38 calls" in text and "No long run" in text and "may be too large" in text


def test_overflow_is_no_change_on_wide_values():
    before, after = np.float32([3e38, np.inf, 1, 50, 50]), np.float32([np.inf, 3e38, 1, 6, np.nan])
    assert elements.beyond_overflow(before[:3], after[:3], "float32")[0] == 0
    assert elements.beyond_overflow(before, after, "float32")[0] == 2


def test_a_leak_is_skipped_where_the_kernel_counts_no_data(monkeypatch):
    monkeypatch.setattr(host, "data_bytes", lambda: 0)
    with pytest.raises(Unreadable, match="kernel"):
        leak.Heap()


@pytest.mark.parametrize(
    ("options", "with_long_runs"),
    [
        ({}, {"model"}),
        ({"long_run": True}, {"model", "relu"}),
        ({"long_run": False}, set()),
        ({"metric": "peakmem*"}, set()),
        ({"metric": "sustained*", "long_run": False}, {"model", "relu"}),
    ],
)
def test_which_cases_get_a_long_run(options, with_long_runs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plan = UserRequest({"op": [RELU, "model/lstm_20x1"], **options}).plan(None)
    assert {case.operator for case, metric in plan.series if metric in LONG_RUN_METRICS} == with_long_runs


def test_a_typical_call_that_is_left_unsure_excuses_no_long_run():
    evidence = LongEvidence(
        catalog.CASES[RELU], Metric.SUSTAINED_FORWARD, Rules(), 160, leader=result(ratio=5.0, verdict=Verdict.UNSURE)
    )
    while evidence.wants_pairs:
        evidence.add([Observation(1e-3, 5e-3, Estimate(math.log(5)), long_runs=LongRuns(course(), course(), 0.0))])
    assert evidence.result().is_alarm


def test_garbage_that_waits_for_the_collector_hides_no_leak_in_chunks():
    made = []

    def call():
        made.append(None)
        cycle = [[], []]
        cycle[0].append(cycle)

    levels = [Level(calls, calls // 200 * 2_000_000, 0) for calls in range(50, 1001, 50)]
    run = SimpleNamespace(levels=lambda: levels, seconds=[0] * 1000, call_again=call)
    heap = SimpleNamespace(live_bytes=lambda: len(made) // 250 * 2_000_000)
    gc.disable()
    try:
        assert leak._lasting_growth(run, heap) == 8000
    finally:
        gc.enable()


def test_a_long_run_that_is_left_unsure_within_the_typical_calls_interval_only_follows_it():
    leader = result(ratio=4.0, interval_95=(3.0, 5.4))
    evidence = LongEvidence(catalog.CASES[RELU], Metric.SUSTAINED_FORWARD, Rules(), 160, leader=leader)
    ratios = itertools.cycle([4.1, 6.5, 5.3, 4.4, 6.0])
    while evidence.wants_pairs:
        ratio = next(ratios)
        runs = LongRuns(course(), course(), math.log(4))
        evidence.add([Observation(1e-3, 1e-3 * ratio, Estimate(math.log(ratio)), long_runs=runs)])
    assert (evidence.result().verdict, evidence.result().follows) == ("worse", "time_forward")


@pytest.mark.parametrize(("gain", "verdict"), [(4.2e6, "same"), (20e6, "worse")])
def test_a_long_runs_peak_may_differ_by_an_array_that_malloc_has_placed_anew(gain, verdict):
    evidence = LongEvidence(catalog.CASES[RELU], Metric.PEAKMEM_SUSTAINED, Rules(), 160)
    while evidence.wants_pairs:
        evidence.add([Observation(8.4e6, 8.4e6 + gain)])
    assert evidence.result().verdict == verdict
