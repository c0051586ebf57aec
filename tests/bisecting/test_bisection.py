"""Which step counts as bad, and what an interrupted search remembers. A table of costs stands in for measuring."""

from dataclasses import replace

import pytest

from opperf_lib import catalog
from opperf_lib.bisecting import bisection
from opperf_lib.catalog.case import Tensor
from opperf_lib.catalog.model import model_case
from opperf_lib.catalog.network import graph_text, layer
from opperf_lib.compare.verdicts import Rules, Verdict
from opperf_lib.records import Conditions, Metric
from opperf_lib.runner.plan import Plan
from opperf_lib.workspace.workspace import Workspace
from tests.examples import result
from tests.tracking.staged import CASE, Stage, compare_costs

pytestmark = pytest.mark.no_mxnet


def leak(after, verdict):
    return result(metric=Metric.LEAK, ratio=after, verdict=verdict, base=0, head=after)


@pytest.mark.parametrize(
    ("step", "is_bad"),
    [
        (leak(40, Verdict.SAME), False),
        (leak(40, Verdict.UNSURE), False),
        (leak(300, Verdict.WORSE), False),
        (leak(900, Verdict.WORSE), True),
    ],
)
def test_a_small_step_on_the_way_to_a_leak_is_not_the_culprit(step, is_bad):
    assert bisection.is_past_halfway(step, leak(1000, Verdict.WORSE)) is is_bad


@pytest.mark.parametrize(("edit", "repeated"), [(None, False), ("graph", True), ("weights", True)])
def test_an_interrupted_search_goes_on_unless_its_model_was_edited(tmp_path, monkeypatch, edit, repeated):
    stage, compared = Stage.at(tmp_path, monkeypatch), []
    for version in range(1, 9):
        stage.add_wheel(version, seconds=3 if version >= 6 else 1)
    (weights := tmp_path / "net.params").write_text("1")

    def search(operator, interrupt_after=None):
        def comparer(base, head, *arguments, **keywords):
            if len(compared) == interrupt_after:
                raise KeyboardInterrupt
            compared.append((base.name, head.name))
            return compare_costs(base, head, *arguments, **keywords)

        model = model_case("net", graph_text(layer(operator, "data")), {"data": Tensor((1,))})
        plan = Plan((replace(model, label=CASE, weights=weights),), (Metric.TIME_FORWARD,))
        monkeypatch.setattr(bisection, "compare", comparer)
        return bisection.bisect(Workspace.require(stage.folder).locator, "1", "8", plan, Conditions(), Rules())

    with pytest.raises(KeyboardInterrupt):
        search("relu", interrupt_after=2)
    if edit == "weights":
        weights.write_text("2")
    assert search("tanh" if edit == "graph" else "relu").names == ("6",)
    assert compared.count(("1", "8")) == 1 + repeated


@pytest.mark.parametrize("culprit", range(1, 64))
def test_the_search_steps_around_commits_that_do_not_build(culprit):
    tried = []

    def is_bad(position):
        tried.append(position)
        return None if 28 <= position < 36 else position >= culprit

    hidden = 28 <= culprit <= 36
    assert bisection.narrow(64, is_bad) == ((27, 36) if hidden else (culprit - 1, culprit))
    assert len(tried) == len(set(tried)) <= (18 if hidden or culprit in (27, 37) else 12)


def test_a_step_may_bring_follow_ups(tmp_path, monkeypatch):
    stage = Stage.at(tmp_path, monkeypatch)
    for version in range(1, 5):
        stage.add_wheel(version, seconds=3 if version >= 3 else 1)

    def comparer(*arguments, **keywords):
        found = compare_costs(*arguments, **keywords)
        unsure = result(CASE, metric=Metric.P99, verdict=Verdict.UNSURE, is_follow_up=True)
        return replace(found, results=(*found.results, unsure))

    monkeypatch.setattr(bisection, "compare", comparer)
    plan = Plan((replace(catalog.CASES["sin/1"], label=CASE),), (Metric.TIME_FORWARD,))
    locator = Workspace.require(stage.folder).locator
    assert bisection.bisect(locator, "1", "4", plan, Conditions(), Rules()).names == ("3",)
