import math
from dataclasses import replace

import pytest

from opperf_lib.catalog import CASES
from opperf_lib.compare.agenda import Agenda
from opperf_lib.compare.evidence import Evidence
from opperf_lib.compare.turns import Estimate
from opperf_lib.compare.verdicts import Observation, Rules, Verdict, pairs_for
from opperf_lib.protocol.calls import Calls
from opperf_lib.records import Metric

pytestmark = pytest.mark.no_mxnet

CASE, TIME, PEAK = CASES["relu/1024x1024"], Metric.TIME_FORWARD, Metric.PEAKMEM_FORWARD


def timed(ratio, forks=1):
    return Observation(1.0, ratio, Estimate(math.log(ratio), 10, 0.02, forks))


def visit_after(*ratios, **options):
    agenda = Agenda([Evidence(CASE, metric, Rules(), 50) for metric in (TIME, PEAK)])
    assert agenda.next_visit(CASE, [TIME, PEAK]).with_outputs
    agenda.record(CASE, PEAK, Observation(4e6, 4e6))
    for ratio in ratios:
        agenda.record(CASE, TIME, timed(ratio))
    return agenda.next_visit(CASE, [TIME, PEAK], **options)


@pytest.mark.parametrize(("ratios", "shares"), [((), False), ((1.01,), True), ((1.2,), False), ((1.0, 1.4), False)])
def test_only_what_looks_unchanged_shares_a_process(ratios, shares):
    visit = visit_after(*ratios)
    assert (visit.metrics, visit.may_share, visit.with_outputs) == ([TIME], shares, False)


def test_a_case_that_three_pairs_clear_gets_no_fourth():
    assert not visit_after(1.0, 1.01, 0.99).metrics


@pytest.mark.parametrize(("ratio", "wants_pairs"), [(1.0, False), (1.04, True)])
def test_a_recheck_goes_on_while_what_is_the_same_may_be_past_the_threshold(ratio, wants_pairs):
    evidence = Evidence(CASE, TIME, Rules(precision=0.04), 1)
    evidence.add([timed(ratio)] * 4)
    assert (evidence.judgement.verdict, evidence.wants_pairs) == (Verdict.SAME, wants_pairs)


def test_a_case_that_screening_leaves_open_gets_several_fresh_forks_in_each_pair():
    visit = visit_after(0.8, 1.2, 0.85, 1.15)
    assert visit.forks > 1
    assert not visit.may_share


@pytest.mark.parametrize(("last", "shares"), [(1.15, True), (1.6, False)])
def test_when_time_is_short_only_what_looks_changed_gets_those_forks(last, shares):
    visit = visit_after(0.8, 1.2, 0.85, last, has_time_for_forks=False)
    assert (visit.may_share, visit.forks == 1, visit.copies_code) == (shares, shares, not shares)


def test_a_change_gets_pairs_until_its_size_is_known_to_a_tenth():
    evidence = Evidence(CASE, TIME, Rules(), 1)
    evidence.add(timed(ratio) for ratio in (4, 5, 4, 5))
    assert (evidence.result().verdict, evidence.wants_pairs) == (Verdict.WORSE, True)
    evidence.add(timed(ratio) for ratio in (4.4, 4.5) * 3)
    low, high = evidence.result().interval_95
    assert not evidence.wants_pairs
    assert 4 < low < high < 5


def test_stored_pairs_keep_their_weights():
    evidence, resumed = Evidence(CASE, TIME, Rules(), 1), Evidence(CASE, TIME, Rules(), 1)
    evidence.add([timed(1.5), timed(1.6), timed(1.1, forks=6), timed(1.1, forks=6)])
    resumed.resume(evidence.result())
    assert resumed.result().ratio == pytest.approx(evidence.result().ratio, rel=1e-4)
    assert resumed.result().ratio < 1.2


def test_only_a_small_threshold_raises_the_budget():
    assert [pairs_for(threshold) for threshold in (0.4, 0.05, 0.0125, 0.001)] == [20, 20, 40, 60]


def test_under_a_coarse_threshold_the_first_look_shares_a_process_and_a_change_gets_its_own():
    agenda = Agenda([Evidence(CASE, TIME, Rules(0.5), 50)])
    first = agenda.next_visit(CASE, [TIME])
    assert (first.may_share, first.with_outputs, first.least_calls) == (True, True, 0)
    agenda.record(CASE, TIME, timed(2.0))
    assert not agenda.next_visit(CASE, [TIME]).may_share


@pytest.mark.parametrize(
    ("ratios", "verdict"),
    [
        ((12, 7, 20, 9), "worse"),
        ((0.1, 0.3, 0.05, 0.2), "better"),
        ((12, 7, 20, 1.1), "unsure"),
        ((12, 7, 20), "unsure"),
    ],
)
def test_a_change_that_is_twofold_in_each_of_four_pairs_is_shown_however_it_scatters(ratios, verdict):
    evidence = Evidence(CASE, TIME, Rules(), 500)
    evidence.add(map(timed, ratios))
    assert evidence.judgement.verdict == verdict


def test_a_series_is_told_of_once_when_it_settles_and_the_work_left_then_ends():
    settled = []
    agenda = Agenda([Evidence(CASE, TIME, Rules(), 1)], settled.append)
    assert agenda.work == (0, 3)
    while agenda.next_visit(CASE, [TIME]).metrics:
        assert not settled
        agenda.record(CASE, TIME, timed(3.0))
    assert ([one.judgement.verdict for one in settled], agenda.work) == (["worse"], (4, 4))


@pytest.mark.parametrize(("hidden", "wants_pairs"), [(0.0, False), (2.0, True)])
def test_a_glance_that_has_seen_a_stall_gets_a_third_pair(hidden, wants_pairs):
    evidence = Evidence(CASE, TIME, Rules(0.5), 50)
    evidence.add([timed(1.0), replace(timed(1.0), calls=((Calls(4, 0.0, 0.0), Calls(4, hidden, 0.0)),))])
    assert (evidence.judgement.verdict, evidence.wants_pairs) == (Verdict.SAME, wants_pairs)


def test_a_meter_that_is_coarse_for_its_noise_still_needs_three_pairs():
    evidence = Evidence(CASE, Metric.FIRST_CALL, Rules(), 50)
    evidence.add([timed(1.0)] * 2)
    assert evidence.wants_pairs
