"""`track`'s sweeps, on a staged history in which each wheel says which draws are slow."""

from dataclasses import replace

import pytest

from opperf_lib.archive.changes import State
from opperf_lib.catalog.case import Case, Tensor
from opperf_lib.compare.verdicts import Verdict
from opperf_lib.records import Metric
from opperf_lib.sweeping.sweep import Bound, Change, Region, Sweep, Swept
from opperf_lib.tracking import sweeping
from tests.tracking.planted import Planted, compare_planted

pytestmark = pytest.mark.no_mxnet

WHERE = "where the last axis has at most 3 elements"
DRAWS = {f"sin/{side}_drawn": Case("sin", f"sin/{side}_drawn", {"data": Tensor((side,))}) for side in (1, 2, 3)}
FIRST, SECOND, THIRD = DRAWS


@pytest.fixture
def stage(tmp_path, monkeypatch):
    return Planted.at(tmp_path, monkeypatch, sweep_seconds=6)


@pytest.fixture
def turns():
    return []


@pytest.fixture
def check(stage, turns):
    def sweep(base, head, plan, terms, progress):
        turns.append((head.name, sorted({case.operator for case in plan.chosen})))
        drawn = replace(plan, chosen=tuple(DRAWS.values()), metrics=(Metric.TIME_FORWARD,))
        judged = compare_planted(base, head, drawn, terms.conditions, terms.rules)
        worse = tuple(one for one in judged.results if one.verdict is Verdict.WORSE)
        about = {"operator": "sin", "verdict": Change.WORSE, "where": WHERE, "rule": (Bound("last_side", most=3),)}
        return Sweep(
            **vars(judged) | {"kind": "sweep", "results": worse},
            regions=tuple(Region(**about, metric=one.metric, case=one.case, ratio=one.ratio) for one in worse),
            calls=tuple(DRAWS[one.case] for one in worse),
            operators=tuple(Swept(name, 1) for name in turns[-1][1]),
        )

    return lambda: stage.check(sweeper=sweep)


def followed(stage):
    return [case.label for case in stage.workspace.found_cases]


def test_a_find_fails_the_check_once_and_is_followed_until_it_is_fixed(stage, check):
    stage.plant("1")
    stage.plant("2")
    assert check().exit_code == 0
    stage.plant("3", {FIRST: 5.0})
    outcome = check()
    assert (outcome.exit_code, followed(stage)) == (1, [FIRST])
    assert WHERE in outcome.text
    assert WHERE in (stage.site / "index.html").read_text()
    [points] = stage.workspace.timeline().points.values()
    assert [len(numbers) for series, numbers in points.items() if series.case == FIRST] == [3]
    assert check().exit_code == 0
    stage.plant("4")
    assert (check().exit_code, followed(stage)) == (0, [FIRST])
    stage.plant("5")
    assert (check().exit_code, followed(stage)) == (0, [])
    assert [one.state for one in stage.workspace.entries() if one.is_regression] == [State.FIXED]


def test_an_older_regression_of_a_found_case_is_listed_and_is_no_news(stage, check):
    stage.plant("1")
    stage.plant("2", {FIRST: 1.2})
    assert check().exit_code == 0
    stage.plant("3", {FIRST: 6.0})
    report = check().report
    news, old = (
        {one.head.name for one in part if one.count(Verdict.WORSE)} for part in (report.comparisons, report.filled_in)
    )
    assert (news, old) == ({"3"}, {"2"})


def test_operators_take_turns_and_each_revision_is_swept_once(stage, check, turns):
    stage.set_cases("sin/mine", "cos/mine")
    for version in "1234":
        stage.plant(version)
        check()
    check()
    assert turns == [("2", ["sin"]), ("3", ["cos"]), ("4", ["sin"])]


def test_the_oldest_find_makes_room(stage, check, monkeypatch):
    monkeypatch.setattr(sweeping, "MOST_FOLLOWED", 2)
    stage.plant("1")
    stage.plant("2", {FIRST: 5.0, SECOND: 4.0})
    check()
    stage.plant("3", {FIRST: 5.0, SECOND: 4.0, THIRD: 3.0})
    assert (check().exit_code, followed(stage)) == (1, [SECOND, THIRD])


def test_a_run_that_sweeps_several_revisions_keeps_the_finds_of_each(stage, check):
    stage.plant("1")
    stage.plant("2", {FIRST: 5.0})
    stage.plant("3", {FIRST: 5.0, SECOND: 4.0})
    outcome = check()
    assert set(followed(stage)) == {problem.case for problem in outcome.report.problems} == {FIRST, SECOND}
    assert "In further cases: 3 is worse than 2" in outcome.text
