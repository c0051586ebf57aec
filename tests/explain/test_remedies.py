import contextlib
from dataclasses import dataclass, replace
from types import SimpleNamespace

import pytest

from opperf_lib import api, catalog
from opperf_lib.compare.advice import Advice
from opperf_lib.compare.comparison import Result
from opperf_lib.compare.explanation import Breakdown, Explanation, Figures, Part
from opperf_lib.compare.verdicts import Rules, Verdict
from opperf_lib.explain import pointing
from opperf_lib.explain.parts import OUTSIDE_ONEDNN
from opperf_lib.records import BuildInfo, Metric
from opperf_lib.runner.plan import ignore_progress
from opperf_lib.tracking import explaining
from opperf_lib.tuning import judging
from opperf_lib.tuning.remedies import Remedying
from tests.tracking.planted import Planted
from tests.tuning.staged import plain

pytestmark = pytest.mark.no_mxnet

LABEL = "Pooling/max2d_32x3x64x64"
WITH_ONEDNN = BuildInfo("new", "1.7.0", None, ("MKLDNN",))


def timed(ratio, metric=Metric.TIME_FORWARD):
    verdict = (
        Verdict.BROKEN if not ratio else Verdict.SAME if ratio == 1 else Verdict.WORSE if ratio > 1 else Verdict.BETTER
    )
    figures = {"ratio": ratio, "interval_95": (ratio, ratio), "base": 1, "head": ratio} if ratio else {"reason": "no"}
    return Result(operator="Pooling", case=LABEL, metric=metric, verdict=verdict, **figures)


@dataclass
class StagedTrials:
    """The head takes eight times the base's time, and any setting multiplies its two passes by these."""

    forward: float
    backward: float | None
    case: object = catalog.CASES[LABEL]
    rules = Rules()

    def screening(self, widest):
        return contextlib.nullcontext()

    def identify(self, candidate):
        return WITH_ONEDNN

    def screen(self, base, head):
        return judging.Outcome(0.5)

    def confirm(self, base, head, also=()):
        results = [timed(self.forward * (8 if base.build.name == "old" else 1))]
        results += [timed(self.backward, Metric.TIME_BACKWARD)] if also else []
        return judging.outcome_of(SimpleNamespace(results=results, base=WITH_ONEDNN, head=WITH_ONEDNN, threshold=0.05))


def pointed_to_by(kernel):
    kernels = Breakdown((Part(1, 8, kernel),))
    return pointing.settings_for(
        Explanation(case=LABEL, metric=Metric.TIME_FORWARD, total=Figures(1, 8), kernels=kernels)
    )


def remedied(forward, backward):
    remedying = Remedying(StagedTrials(forward, backward), plain("old"), plain("new"), timed(8))
    return remedying.attempt(pointed_to_by("pooling")[:1])[0], remedying.remedies


@pytest.mark.parametrize(("forward", "standing"), [(1 / 8, "level with old"), (1 / 2, "at 4.00× the time of old")])
def test_a_remedy_says_what_it_wins_back(forward, standing):
    told, [remedy] = remedied(forward, 1)
    assert told.startswith(f"With MXNET_MKLDNN_ENABLED=0, new is {standing}")
    assert (remedy.ratio, remedy.options) == (8 * forward, ("--head-env", "MXNET_MKLDNN_ENABLED=0"))


@pytest.mark.parametrize(
    ("forward", "backward", "why"), [(1, 1, "gains nothing"), (0.2, None, "fails"), (0.2, 2, "costs backward time")]
)
def test_a_setting_that_is_idle_fails_or_harms_is_no_remedy(forward, backward, why):
    told, remedies = remedied(forward, backward)
    assert told.startswith("None of the settings")
    assert why in told
    assert not remedies


def test_a_cost_outside_onednn_does_not_point_to_its_switches():
    assert not pointed_to_by(OUTSIDE_ONEDNN)


def test_track_looks_for_a_remedy_once_and_the_list_of_problems_shows_it(tmp_path, monkeypatch):
    stage = Planted.at(tmp_path, monkeypatch, baseline_steps=0)
    stage.set_cases("sin/a")
    stage.plant(1, {})
    stage.plant(2, {"sin/a": 3})
    stage.track()
    remedy = Advice(build="2", env={"A": "1"})
    explainer = SimpleNamespace(
        explain=lambda _, results: [Explanation(case=one.case, metric=one.metric, summary="Why.") for one in results],
        remedied=lambda _, found: replace(found, remedies=(remedy,), on_remedies=("With A=1, 2 is level with 1.",)),
    )
    monkeypatch.setattr(explaining, "_explainer", lambda *_: explainer)
    stored = [explaining.explain_new([stage.workspace], stage.workspace.history, 600, ignore_progress) for _ in "12"]
    [problem] = api.status(workspace=stage.folder).problems
    assert stored == [2, 0]
    assert (problem.cause, problem.remedies) == ("Why. With A=1, 2 is level with 1.", (remedy,))
