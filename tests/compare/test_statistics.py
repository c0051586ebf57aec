import math
import random
from dataclasses import replace

import pytest
from scipy import stats

from opperf_lib.compare import intervals, turns
from opperf_lib.compare.turns import Estimate
from opperf_lib.compare.verdicts import (
    Observation,
    Rules,
    Verdict,
    judge_gaps,
    judge_memory,
    judge_time,
    parse_threshold,
)
from opperf_lib.errors import BadInput
from opperf_lib.records import NoResult, Status

pytestmark = pytest.mark.no_mxnet


def steady(draw, _):
    return Estimate(draw.gauss(0, 0.03))


def drifting(draw, _):
    """The machine's speed wanders by the pair, and noise grows with it."""
    return Estimate(draw.gauss(0, 0.01 + 0.05 * draw.random()))


def two_speeds(draw, _):
    return Estimate(draw.gauss(0, 0.02) + math.log(1.12) * ((draw.random() < 0.3) - (draw.random() < 0.3)))


def outlying_processes(draw, _):
    return Estimate(draw.gauss(0, 0.02) + math.log(2) * ((draw.random() < 0.04) - (draw.random() < 0.04)))


def short_then_long(draw, pair, luck=0.02):
    """As in a real run, the four pairs that screen have few turns, and later ones many."""
    count, factor = 4 if pair < 4 else 24, draw.lognormvariate(0, luck)
    first = [draw.lognormvariate(0, 0.15) for _ in range(count + 1)]
    return turns.estimate(first, [factor * draw.lognormvariate(0, 0.15) for _ in range(count)])


def luckier_than_the_weights_assume(draw, pair):
    return short_then_long(draw, pair, luck=0.06)


def luck_that_forks_share(draw, pair):
    """Later pairs count for more because of their forks, though here those remove only half of the luck."""
    shared = draw.gauss(0, 0.03)
    return turns.combined([Estimate(shared + draw.gauss(0, 0.03), 10, 0.05) for _ in range(1 if pair < 4 else 6)])


NOISES = pytest.mark.parametrize(
    "noise",
    [
        steady,
        drifting,
        two_speeds,
        outlying_processes,
        short_then_long,
        luckier_than_the_weights_assume,
        luck_that_forks_share,
    ],
)


def run_until_settled(draw, noise, ratio, timings=50):
    seen = []
    for pair in range(Rules.most_pairs):
        one = noise(draw, pair)
        seen.append(replace(one, log_ratio=one.log_ratio + math.log(ratio)))
        if (judgement := judge_time(seen, Rules(), timings, len(seen) - 1)).settled:
            break
    return judgement


@NOISES
@pytest.mark.parametrize("pairs", [4, 8, 20])
def test_a_95_percent_interval_holds_its_coverage(noise, pairs):
    draw = random.Random(1)
    found = [intervals.ratio_interval([noise(draw, pair) for pair in range(pairs)], 0.05) for _ in range(1000)]
    assert sum(one.low <= 1 <= one.high for one in found) >= 935


@NOISES
@pytest.mark.parametrize("lanes", [1, 2])
def test_the_interval_that_clears_a_case_holds_90_percent_over_all_looks(noise, lanes):
    draw, held = random.Random(2), 0
    for _ in range(300):
        seen = [noise(draw, pair) for pair in range(20)]
        errors = {count: intervals.clearing_error(count - lanes, count, 20) for count in range(20, 2, -lanes)}
        looks = (intervals.ratio_interval(seen[:count], error) for count, error in errors.items())
        held += all(one.low <= 1 <= one.high for one in looks)
    assert held >= 270


@pytest.mark.parametrize("degrees", [1, 2, 3, 4, 7, 18, 59])
@pytest.mark.parametrize("error_rate", [0.1, 0.005, 1e-7])
def test_the_t_quantile_is_scipys(degrees, error_rate):
    assert intervals.critical_t(degrees, error_rate) == pytest.approx(stats.t.isf(error_rate / 2, degrees), rel=1e-6)


@pytest.mark.parametrize(
    ("log_ratios", "threshold", "is_cleared"),
    [((0.01, -0.02), 0.5, True), ((0.15, -0.15), 0.5, False), ((0.7, 0.68), 0.5, False), ((0.0, 0.0), 0.1, False)],
)
def test_two_pairs_clear_only_a_coarse_question_on_which_they_agree(log_ratios, threshold, is_cleared):
    judgement = judge_time([Estimate(one) for one in log_ratios], Rules(threshold), 600, 1)
    assert (judgement.verdict is Verdict.SAME, judgement.settled) == (is_cleared, is_cleared)


@NOISES
def test_at_most_one_report_in_twenty_has_a_false_alarm(noise):
    draws = map(random.Random, range(60))
    reports = [[run_until_settled(draw, noise, 1.0).verdict for _ in range(50)] for draw in draws]
    assert sum(Verdict.WORSE in report or Verdict.BETTER in report for report in reports) <= 3


@pytest.mark.parametrize(("ratio", "verdict"), [(1.1, Verdict.WORSE), (1 / 1.1, Verdict.BETTER), (1.02, Verdict.SAME)])
def test_a_change_is_found_and_one_under_the_threshold_is_not(ratio, verdict):
    draw = random.Random(4)
    assert sum(run_until_settled(draw, steady, ratio).verdict is verdict for _ in range(200)) >= 190


def test_long_pairs_outweigh_the_short_ones_that_screened():
    short = [Estimate(log_ratio, turns=3, scatter=0.3) for log_ratio in (0.3, 0.2, 0.1, -0.1)]
    long = [Estimate(log_ratio, turns=100, scatter=0.3) for log_ratio in (0.01, -0.01, 0.0)]
    assert intervals.ratio_interval(short + long, 0.05).ratio == pytest.approx(1, abs=0.015)


def test_noise_that_hides_twice_the_threshold_is_unsure_and_says_what_it_could_detect():
    judgement = judge_time([Estimate(0.4), Estimate(-0.4)] * 10, Rules(), 50, 19)
    assert judgement.verdict is Verdict.UNSURE
    assert judgement.detectable > 1.5


@pytest.mark.parametrize(("ratio", "settled"), [(1.15, True), (1.3, False)])
def test_a_smaller_budget_does_not_give_up_on_what_looks_large(ratio, settled):
    judgement = judge_time(
        [Estimate(math.log(ratio) + noise) for noise in (0.2, -0.2) * 3], Rules(pairs_unless_large=6), 50, 5
    )
    assert (judgement.verdict, judgement.settled) == (Verdict.UNSURE, settled)


@pytest.mark.parametrize(
    ("base", "head", "verdict"),
    [
        ([4e6] * 6, [8e6] * 6, Verdict.WORSE),
        ([0] * 6, [1e6] * 6, Verdict.WORSE),
        ([8e6] * 6, [4e6] * 6, Verdict.BETTER),
        ([4], [4000], Verdict.SAME),
        ([4e6], [4.1e6], Verdict.SAME),
        ([4e6], [8e6], Verdict.UNSURE),
        ([4e6, 8e6, 4e6], [8e6] * 3, Verdict.UNSURE),
    ],
)
def test_memory_must_pass_the_threshold_and_the_floor_every_time(base, head, verdict):
    assert judge_memory(base, head, Rules()).verdict is verdict


def test_a_peak_that_is_a_toss_between_two_values_rarely_raises_an_alarm():
    draw, alarms = random.Random(5), 0
    for _ in range(2000):
        base, head = [], []
        while not base or not (judgement := judge_memory(base, head, Rules())).settled:
            base.append(draw.choice([3e6, 4e6]))
            head.append(draw.choice([3e6, 4e6]))
        alarms += judgement.verdict in (Verdict.WORSE, Verdict.BETTER)
    assert alarms <= 4


FAILED, SKIPPED = NoResult(Status.FAILED, "crashed"), NoResult(Status.SKIPPED, "no such operator")


@pytest.mark.parametrize(
    ("pairs", "verdict"),
    [
        ([(1, FAILED)], Verdict.UNSURE),
        ([(1, FAILED), (1, FAILED)], Verdict.BROKEN),
        ([(1, SKIPPED), (1, SKIPPED)], Verdict.BROKEN),
        ([(SKIPPED, 1), (SKIPPED, 1)], Verdict.NEW),
        ([(SKIPPED, SKIPPED)], Verdict.SKIPPED),
        ([(1, FAILED), (1, 1)], None),
        ([(1, FAILED), (FAILED, 1), (1, FAILED), (1, 1)], None),
    ],
)
def test_a_case_is_broken_only_if_it_fails_again_and_only_on_head(pairs, verdict):
    judgement = judge_gaps([Observation(*pair) for pair in pairs])
    assert (judgement and judgement.verdict) == verdict


@pytest.mark.parametrize("text", ["5", "0.05", "1.05"])
def test_a_bare_threshold_is_refused_with_a_hint(text):
    with pytest.raises(BadInput, match='Did you mean "5%"'):
        parse_threshold(text)
