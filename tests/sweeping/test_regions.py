"""From looks to regions, with a made-up head in place of MXNet."""

import os
import random
from dataclasses import replace

import numpy as np
import pytest

from opperf_lib import catalog
from opperf_lib.catalog.case import Case, Tensor
from opperf_lib.compare.comparison import Result
from opperf_lib.compare.verdicts import Verdict
from opperf_lib.records import Metric, NoResult, Reason, Status
from opperf_lib.sweeping import nominating, regions, rounding
from opperf_lib.sweeping.confirming import Confirmer
from opperf_lib.sweeping.drawing.drawer import Drawer
from opperf_lib.sweeping.nominating import Nominee, Question
from opperf_lib.sweeping.screen import Look
from opperf_lib.sweeping.search import Search
from opperf_lib.sweeping.sweep import Change

pytestmark = pytest.mark.no_mxnet

FORWARD = Metric.TIME_FORWARD
SUMS = [case for case in catalog.CASES.values() if case.operator == "sum"]


def searched(look, steps=400):
    search = Search(Drawer(SUMS, 0), [FORWARD], 0.25)
    while steps and not search.end:
        search.step(lambda case, _: look(case))
        steps -= 1
    search.fit()
    return search


def is_over_a_short_last_axis(case):
    shape, axis = case.inputs["data"].shape, case.attrs.get("axis")
    return shape[-1] <= 6 and (axis is None or len(shape) - 1 in np.atleast_1d(axis))


@pytest.fixture(scope="module")
def nominee():
    noise = random.Random(0)

    def look(case):
        ratio = (4 if is_over_a_short_last_axis(case) else 1) * noise.uniform(0.9, 1.1)
        return Look(case, Change.WORSE if ratio > 1.25 else None, 1e-4, ratio)

    search = searched(look)
    [suspect] = search.suspects
    assert all(search.check(suspect, lambda case, _: look(case)) for _ in range(10))
    region = regions.region_of(suspect, [suspect], search.seen[FORWARD], 0.25)
    return Nominee(region, suspect.worst.look, suspect.simplest.look)


def answer(look, verdict, **more):
    return Result(operator="sum", case=look.case.label, metric=FORWARD, verdict=verdict, **more)


def test_a_planted_region_gets_its_own_rule_in_words(nominee):
    assert nominee.region.where == "where the last axis is reduced and the last axis has at most 6 elements"
    assert (nominee.region.held, nominee.region.checked) == (10, 10)
    assert nominee.simplest.case.dtype is None
    assert len(nominee.simplest.case.inputs["data"].shape) <= 2


def test_only_what_compare_confirms_is_a_region(nominee):
    worst, simplest = nominee.worst, nominee.simplest
    assert nominating.settled([nominee], [answer(worst, Verdict.SAME), answer(simplest, Verdict.SAME)]) == ([], [])
    [region], [result] = nominating.settled(
        [nominee], [answer(worst, Verdict.SAME), answer(simplest, Verdict.WORSE, ratio=3.0, output_change="rounding")]
    )
    assert (region.case, region.ratio, result.output_change) == (simplest.case.label, 3.0, None)


def test_a_suspect_that_had_no_pairs_is_unsure_and_not_forgotten(nominee):
    found, [result] = nominating.settled([nominee], [])
    assert (found, result.verdict, result.pairs) == ([], Verdict.UNSURE, 0)


def test_one_crash_is_a_suspect_without_a_rule():
    seen = []

    def look(case):
        seen.append(case)
        return Look(case, Change.BROKEN) if len(seen) == 7 else Look(case, None, 1e-4, 1)

    [suspect] = searched(look, 30).suspects
    assert (suspect.change, suspect.rule, suspect.worst.look.case) == (Change.BROKEN, None, seen[6])


def test_a_random_operator_that_repeats_by_chance_is_not_wrong():
    chance = random.Random(0)
    looks = [{"change": Change.WRONG}] + [{"is_random": True}] * 15
    assert searched(lambda case: Look(case, ratio=1, **chance.choice(looks)), 200).suspects == []


def test_an_operator_without_draws_says_why():
    lacking = NoResult(Status.SKIPPED, "no such operator", Reason.UNKNOWN_OPERATOR)
    assert searched(lambda _: lacking).summary.reason == "no such operator"
    assert searched(lambda _: NoResult(Status.FAILED, "bad shape")).summary.reason.endswith("in a row: bad shape")


@pytest.mark.lengthy
def test_a_batch_that_is_too_slow_is_cut_so_that_the_gravest_get_a_verdict(nominee):
    questions = [Question(replace(nominee.worst.case, label=f"sum/{at}"), FORWARD, 0) for at in range(10)]
    now = [0.0]

    def judge(plan, earlier, on_round):
        had = {one.case: one.pairs for one in earlier}
        for pairs in range(had.get(plan.cases[0].label, 0) + 1, 5):
            now[0] += 1 + 0.4 * len(plan.cases)  # four times what a draw is expected to cost
            on_round([replace(answer(Look(case), Verdict.UNSURE), pairs=pairs) for case in plan.cases])

    results = Confirmer(judge, start_seconds=1, now=lambda: now[0]).confirm(questions, 14)
    assert [one.pairs for one in results[:2]] == [4, 4]
    assert now[0] <= 14


@pytest.mark.parametrize(("dtype", "terms"), [("float16", 2000), ("float32", 400_000)])
def test_a_running_sum_is_rounding_and_a_dropped_part_is_not(dtype, terms):
    values = np.random.default_rng(0).uniform(0.5, 2, (4, terms)).astype(dtype)
    case, truth = Case("sum", "", {"data": Tensor(values.shape)}), values.sum(1, dtype=float)
    careful, running = truth.astype(dtype), np.cumsum(values, 1, dtype=dtype)[:, -1]
    assert not rounding.differ(case, careful, running, dtype, truth)
    assert rounding.differ(case, careful, values[:, : terms * 3 // 4].sum(1, dtype=float).astype(dtype), dtype, truth)


def test_fitting_leaves_no_variable_that_would_start_a_new_series(nominee):
    assert not {"KMP_DUPLICATE_LIB_OK", "KMP_INIT_AT_FORK"} & os.environ.keys()


def test_a_rule_that_fresh_draws_do_not_bear_out_is_not_stated():
    def look(case):
        is_slow = is_over_a_short_last_axis(case)
        return Look(case, Change.WORSE if is_slow else None, 1e-4, 4 if is_slow else 1)

    search = searched(look, steps=200)
    [suspect] = search.suspects
    for _ in range(6):
        search.check(suspect, lambda case, _: Look(case, None, 1e-4, 1))
    region = regions.region_of(suspect, [suspect], search.seen[FORWARD], 0.25)
    assert region.rule is None and "no rule describes" in region.where


def test_an_alarm_on_a_draw_that_was_screened_as_better_is_kept(nominee):
    praised = replace(nominee, region=replace(nominee.region, verdict=Change.BETTER))
    found, [result] = nominating.settled([praised], [answer(nominee.worst, Verdict.WORSE, ratio=3.0)])
    assert (found, result.is_alarm) == ([], True)
