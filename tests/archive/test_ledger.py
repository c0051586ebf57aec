from dataclasses import replace

import pytest

from opperf_lib.archive import standings
from opperf_lib.archive.verdict_files import Span, StoredComparison
from opperf_lib.compare.accept import Acceptance
from opperf_lib.compare.verdicts import Verdict
from opperf_lib.tracking.rechecking import to_check
from tests.examples import MACHINE, comparison, gap, result

pytestmark = pytest.mark.no_mxnet

POSITION = {name: at for at, name in enumerate("abcde")}
ELSEWHERE = replace(MACHINE, name="new")


def judged(span, outcome, kind=Span.STEP, **fields):
    """`outcome` is a ratio, a verdict without one, or a whole result."""
    if isinstance(outcome, Verdict):
        outcome = gap("relu/1024x1024", outcome)
    elif isinstance(outcome, float):
        outcome = result(ratio=outcome)
    return StoredComparison(
        base=span[0], head=span[1], environment="e", span=kind, judged_at=0, comparison=comparison(outcome, **fields)
    )


def now(span, outcome, **fields):
    return judged(span, outcome, Span.NOW, **fields)


def alarms(*verdicts, accept=()):
    changes = [change for one in verdicts if one.span is not Span.NOW for change in standings.changes_in(one)]
    checks = [check for one in verdicts for check in standings.results_in(one)]
    return [entry for entry in standings.entries(changes, POSITION, accept, checks) if entry.state != "improved"]


def states(*verdicts, accept=()):
    return [(entry.verdicts.head, entry.standing or entry.state) for entry in alarms(*verdicts, accept=accept)]


def test_later_steps_are_not_multiplied_into_a_figure_or_a_fix():
    [entry] = alarms(judged("ab", 4.0), judged("bc", 0.5), judged("cd", 0.5))
    assert (entry.state, entry.standing, entry.now) == ("open", "not measured", None)


def test_a_regression_of_the_newest_revision_is_its_own_measurement():
    [entry] = alarms(judged("de", 2.0))
    assert (entry.standing, entry.now) == ("open", 2.0)


@pytest.mark.parametrize(
    ("ratio", "standing"), [(4.1, "open"), (2.0, "partly recovered"), (12.0, "grown"), (1.01, "fixed"), (0.5, "fixed")]
)
def test_the_newest_revision_against_the_base_tells_how_it_stands(ratio, standing):
    [entry] = alarms(judged("ab", 4.0), now("ae", ratio))
    assert (entry.standing or entry.state, entry.now) == (standing, None if standing == "fixed" else ratio)


def test_a_measurement_of_an_older_revision_is_not_now():
    [entry] = alarms(judged("ab", 4.0), now("ad", 2.0))
    assert (entry.standing, entry.now, entry.check.result.ratio) == ("not measured", None, 2.0)


@pytest.mark.parametrize(
    "noisy",
    [
        result(ratio=1.18, verdict=Verdict.UNSURE, interval=(0.8, 1.7)),
        result(ratio=1.0, verdict=Verdict.UNSURE, interval=(0.8, 1.25)),
        result(ratio=1.04, interval=(0.99, 1.09)),  # cleared, but as likely to be what it was
    ],
)
def test_noise_never_fixes_a_regression(noisy):
    assert states(judged("ab", 1.08), now("ae", noisy)) == [("b", "unsure")]


def test_a_regression_that_may_still_be_past_the_threshold_is_not_fixed():
    assert states(judged("ab", 2.0), now("ae", result(ratio=1.048, interval=(1.02, 1.08)))) == [("b", "unsure")]


@pytest.mark.parametrize(("ratio", "is_slight"), [(1.07, True), (1.11, True), (1.2, False)])
def test_a_regression_is_slight_while_same_could_be_true_of_it(ratio, is_slight):
    [entry] = alarms(judged("ab", 1.2), now("ae", ratio))
    assert (entry.state, entry.check.is_slight) == ("open", is_slight)


def test_a_relapse_is_a_regression_of_its_own():
    story = judged("ab", 2.0), judged("bc", 0.5), judged("de", 2.0), now("ae", 2.0)
    assert alarms(*story)[0].relapse.verdicts.base == "d"
    assert states(*story, now("ad", 1.0)) == [("b", "fixed"), ("e", "open")]


def test_a_fix_that_a_later_verdict_contradicts_is_withdrawn():
    assert states(judged("ab", 2.0), now("ac", 1.0), now("ae", 2.0)) == [("b", "open")]


def test_another_machine_finds_a_fix_only_if_it_has_seen_the_change():
    regression, clean = judged("ab", 2.0), now("ae", 1.0, machine=ELSEWHERE)
    assert states(regression, clean) == [("b", "unsure")]
    assert states(regression, judged("bc", 0.5, machine=ELSEWHERE), clean) == [("b", "fixed")]
    assert states(regression, judged("ab", 2.1, machine=ELSEWHERE), clean) == [("b", "fixed")]


def test_a_broken_case_is_fixed_when_it_runs_again():
    assert states(judged("ab", Verdict.BROKEN)) == [("b", "does not run")]
    assert states(judged("ab", Verdict.BROKEN), judged("cd", Verdict.NEW)) == [("b", "fixed")]


def test_drift_is_a_finding_unless_a_step_explains_it():
    assert states(judged("ab", 1.02), judged("ae", 1.2, Span.DRIFT)) == [("e", "open")]
    assert states(judged("bc", 1.2), judged("ae", 1.2, Span.DRIFT)) == [("c", "not measured")]


@pytest.mark.parametrize(
    ("then", "later", "state"),
    [(1.49, 1.51, "open"), (1.51, 1.49, "accepted"), (4.0, 1.3, "accepted"), (1.3, 4.0, "open")],
)
def test_an_accept_entry_holds_for_what_is_left_of_a_regression(then, later, state):
    [entry] = alarms(judged("ab", then), now("ae", later), accept=[Acceptance("relu", 1.5, "safer")])
    assert entry.state == state


def test_verdicts_on_commits_that_left_the_branch_are_passed_over():
    assert states(judged("az", 2.0)) == []


def test_what_has_moved_is_measured_again_before_what_has_only_waited():
    waiting = judged("ab", result("sin/1", 3.0))
    recent = judged("cd", result("cos/1", 2.0))
    moved = judged("bc", result("tan/1", 2.0)), judged("de", result("tan/1", 0.5))
    entries = alarms(recent, waiting, *moved)
    assert list(to_check(entries, "e", POSITION, "abcde")) == [("b", "e"), ("a", "e"), ("c", "e")]
    assert list(to_check(entries, "e", POSITION, "bde")) == [("b", "e")]


def test_nothing_is_measured_twice_and_a_relapse_has_the_revision_before_it_measured():
    assert to_check(alarms(judged("ab", 2.0), now("ae", 2.0)), "e", POSITION, "abcde") == {}
    entries = alarms(judged("ab", 2.0), judged("bc", 0.5), judged("de", 2.0))
    assert list(to_check(entries, "e", POSITION, "abcde")) == [("a", "d"), ("a", "e")]


@pytest.mark.parametrize(("threshold", "ratio", "state"), [(2.0, 1.5, "not measured"), (0.05, 1.0, "fixed")])
def test_a_direct_comparison_fixes_nothing_by_asking_less(threshold, ratio, state):
    direct = judged("ae", result(ratio=ratio, verdict=Verdict.SAME), Span.DIRECT, threshold=threshold)
    assert states(judged("ab", 1.5), direct) == [("b", state)]
