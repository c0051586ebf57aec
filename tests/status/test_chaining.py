"""Verdicts on revisions that have never met, from the steps between them."""

import math
import random
from dataclasses import replace

import numpy as np
import pytest

from opperf_lib.archive.pairings import Pairing, Track
from opperf_lib.archive.results import Series
from opperf_lib.archive.timeline import Timeline
from opperf_lib.archive.verdict_files import Span
from opperf_lib.compare.verdicts import Verdict
from opperf_lib.records import Metric
from opperf_lib.status import chaining

pytestmark = pytest.mark.no_mxnet
HERE = Track("box", "plain")


def step(base, head, ratios, reach=0.02, *, track=HERE, metric=Metric.TIME_FORWARD, before=1.0, **fields):
    series = [Series(f"relu/{at}", "float32", "cpu", metric) for at in range(len(ratios))]
    figures = [(one, one / math.exp(reach), one * math.exp(reach), before, before * one) for one in ratios]
    return Pairing(base, head, track, Span.STEP, series, [Verdict.SAME] * len(ratios), np.array(figures), **fields)


def chained(base, head, *steps):
    return list(chaining.between(Timeline([], 0, pairings=list(steps)), base, head).values())


def test_steps_too_small_to_confirm_add_up_in_either_order():
    steps = [step(at, at + 1, [1.04]) for at in range(4)]
    [up], [down] = chained(0, 4, *steps), chained(4, 0, *steps)
    assert (up.verdict, down.verdict) == ("worse", "better")
    assert up.interval == pytest.approx((1.04**4 / math.exp(0.04), 1.04**4 * math.exp(0.04)))


@pytest.mark.parametrize(("reach", "rows", "verdict"), [(0.1, 1, "worse"), (0.1, 200, "unsure"), (0.3, 1, "unsure")])
def test_a_wide_interval_is_unsure_and_more_rows_ask_for_more(reach, rows, verdict):
    assert chained(0, 2, step(0, 1, [1.2] * rows, reach), step(1, 2, [1.0] * rows, reach))[0].verdict == verdict


@pytest.mark.parametrize("other", [Track("another", "plain"), Track("box", "variant")])
def test_steps_are_chained_only_within_one_machine_and_environment(other):
    assert chained(0, 3, step(0, 1, [2]), step(1, 2, [2], track=other), step(2, 3, [2])) == []


def test_two_revisions_that_share_a_base_have_the_doubt_of_both_steps():
    [found] = chained(1, 2, step(0, 1, [2], 0.03), step(0, 2, [6], 0.04))
    assert found.interval == pytest.approx((3 / math.exp(0.05), 3 * math.exp(0.05)))


@pytest.mark.parametrize(("before", "verdict"), [(50_000, "same"), (500_000, "worse")])
def test_bytes_are_taken_as_they_are_and_must_pass_their_floor(before, verdict):
    peak = {"metric": Metric.PEAKMEM_TOTAL_FORWARD, "reach": 0}
    [found] = chained(0, 2, step(0, 1, [2], before=before, **peak), step(1, 2, [2], before=2 * before, **peak))
    assert (found.verdict, found.base, found.head) == (verdict, before, 4 * before)


def test_a_case_whose_output_changed_on_the_way_is_not_better():
    assert chained(0, 2, step(0, 1, [0.5], changed_outputs={"relu/0"}), step(1, 2, [1]))[0].verdict == "unsure"


def test_noise_alone_is_covered_and_blames_nothing():
    draw = random.Random(0)
    steps = [step(at, at + 1, [math.exp(draw.gauss(0, 0.02)) for _ in range(400)], 1.96 * 0.02) for at in range(7)]
    found = chained(0, 7, *steps)
    assert 0.92 < sum(one.interval[0] < 1 < one.interval[1] for one in found) / len(found) < 0.98
    assert {one.verdict for one in found} <= {"same", "unsure"}


@pytest.mark.parametrize(("span", "threshold"), [(Span.DIRECT, 2.0), (Span.DIRECT, 0.001), (Span.STEP, 0.25)])
def test_a_direct_comparison_or_a_sweep_leaves_the_threshold_as_it_is(span, threshold):
    other = replace(step(1, 2, [1.0, 1.0], threshold=threshold), span=span)
    assert [one.verdict for one in chained(0, 1, step(0, 1, [1.2, 1.01]), other)] == ["worse", "same"]
