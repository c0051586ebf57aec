"""The verdicts on a user's benchmark, and their words, from readings that are given."""

import itertools
import math
import random
from dataclasses import replace
from pathlib import Path

import pytest

from opperf_lib.bisecting.bisection import is_past_halfway
from opperf_lib.catalog import code
from opperf_lib.compare import accept
from opperf_lib.compare.comparison import Comparison, Result
from opperf_lib.compare.evidence import Evidence
from opperf_lib.compare.turns import Estimate
from opperf_lib.compare.verdicts import Observation, Rules, Verdict
from opperf_lib.records import BuildInfo, Conditions, Metric, NoResult, OutputSummary, Status
from opperf_lib.report import output
from opperf_lib.runner.machine import this_machine
from opperf_lib.runner.plan import Plan

pytestmark = pytest.mark.no_mxnet


def benchmark(name="mine.track_it", **attributes):
    [case] = code.cases_in(Path("benchmarks"), [{"name": name, "params": [], "version": "a", **attributes}])
    return case


def judged(observations, case=None):
    case = case or benchmark()
    evidence = Evidence(case, case.metrics[0], Rules(), timings=1)
    while evidence.wants_pairs:
        evidence.add([next(observations)])
    return evidence.result()


def exact(base, head, **attributes):
    return judged(itertools.repeat(Observation(base, head)), benchmark(**attributes))


def noisy(base, head, deviation, seed):
    draw = random.Random(seed).gauss
    return judged(Observation(draw(base, deviation), draw(head, deviation)) for _ in itertools.count())


def told(*results, form="md"):
    sides = {side: BuildInfo(side, "1.9.1", None, ()) for side in ("base", "head")}
    setting = Plan(()).setting(this_machine(), Conditions())
    comparison = Comparison(**setting, **sides, threshold=0.05, memory_floor=0, results=results)
    return output.render(comparison, form).replace("\\", "")


def test_halving_a_number_of_which_more_is_better_is_worse_and_shows_its_unit():
    halved = exact(1000, 500, unit="images/s", higher_is_better=True)
    assert (halved.verdict, halved.ratio, halved.worsening) == (Verdict.WORSE, 0.5, 2)
    assert "gives 500 images/s, down from 1,000 images/s" in told(halved)
    assert "higher is better" in told(halved)
    assert "images/s" in told(halved, form="csv")
    assert [accept.Acceptance("mine/*", bound, "why").covers(halved) for bound in (1.9, 2.1)] == [False, True]
    assert exact(500, 1000, higher_is_better=True).verdict is exact(1000, 500).verdict is Verdict.BETTER


@pytest.mark.parametrize(("base", "head", "difference"), [(0, 0.9, "+0.9"), (-10, -1, "+9"), (-1, 1, "+2")])
def test_a_number_that_is_not_positive_has_a_difference_and_no_ratio(base, head, difference):
    worse = exact(base, head)
    assert (worse.verdict, worse.ratio, worse.interval) == (Verdict.WORSE, None, None)
    for form in ("md", "junit"):
        assert difference in told(worse, form=form)
        assert "×" not in told(worse, form=form)
    assert [accept.Acceptance("mine/*", bound, "why").covers(worse) for bound in (1.1, math.inf)] == [False, True]
    steps = [exact(base, base + (head - base) * share) for share in (0, 0.2, 0.8, 1)]
    assert [is_past_halfway(step, worse) for step in steps] == [False, False, True, True]
    assert exact(head, base).verdict is Verdict.BETTER
    assert exact(head, base, higher_is_better=True).verdict is Verdict.WORSE


def test_the_ratio_that_an_earlier_version_stored_for_zero_is_dropped():
    figures = {"ratio": 1.0, "interval": (1.0, 1.0), "base": 0.0, "head": 0.9}
    stored = Result(operator="mine", case="mine/track_it", metric=Metric.TRACK, verdict=Verdict.WORSE, **figures)
    assert (stored.ratio, stored.difference_95) == (None, (0.9, 0.9))


@pytest.mark.parametrize(("base", "head"), [(100, 300), (0, 200), (-300, -100)])
def test_a_noisy_number_is_judged_by_its_statistics(base, head):
    changed = [noisy(base, head, 50, seed) for seed in range(20)]
    assert {one.verdict for one in changed} == {Verdict.WORSE}
    assert not any(one.is_exact for one in changed)
    unchanged = [noisy(base, base, 50, seed).verdict for seed in range(100)]
    assert sum(verdict in (Verdict.WORSE, Verdict.BETTER) for verdict in unchanged) <= 5  # the report's 5%


def test_slight_noise_is_cleared_and_one_agreement_clears_nothing():
    assert noisy(100, 100, 1, seed=0).verdict is exact(0, 0).verdict is Verdict.SAME
    readings = itertools.chain([Observation(100, 100)], itertools.repeat(Observation(100, 300)))
    assert judged(readings).verdict is Verdict.WORSE


def test_a_benchmark_is_called_a_benchmark():
    slower = judged(itertools.repeat(Observation(1, 2, Estimate(math.log(2)))), benchmark("mine.time_slow"))
    failing = itertools.repeat(Observation(1, NoResult(Status.FAILED, "KeyError: 'k'")))
    report = told(slower, judged(failing, benchmark("mine.time_gone")))
    assert "1 regression and 1 broken benchmark" in report
    assert "mine/time_gone no longer runs" in report
    assert "operator" not in report
    assert "forward" not in report.replace("--metric time_forward", "")


def test_outputs_that_differ_among_the_bases_own_processes_count_only_by_their_form():
    def change(bases, head):
        summaries = [(OutputSummary((1,), "float32", value, (value,)),) for value in itertools.islice(bases, 20)]
        seen = (Observation(1, 1, Estimate(0), (one, (head,)), "they differ") for one in summaries)
        return judged(seen, benchmark("mine.time_it")).output_change

    other = OutputSummary((1,), "float32", 50, (50,))
    assert change(itertools.repeat(1), other) == "they differ"
    assert change(itertools.count(1), other) is None
    assert change(itertools.count(1), replace(other, shape=(2,))) == "it was float32[1] and is float32[2]"
