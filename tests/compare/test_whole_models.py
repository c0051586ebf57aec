import json
from dataclasses import replace

import pytest

from opperf_lib import catalog
from opperf_lib.catalog.model import Layer
from opperf_lib.compare import findings, gate
from opperf_lib.compare.verdicts import Verdict
from opperf_lib.records import Metric
from opperf_lib.report import of_comparison, output
from opperf_lib.runner.plan import Plan
from tests.examples import comparison, gap, result

pytestmark = pytest.mark.no_mxnet

SLOWER_LAYER = result("Pooling/1x64x111x111_ab12cd", 8.0, calls=3, is_lead=True)


def test_the_whole_graph_gives_the_answer_whatever_its_layers_did_alone():
    judged = comparison(result("model/net", 0.4, elements=0), SLOWER_LAYER)
    assert gate.failures(judged, gate.FAIL_ON) == []
    assert of_comparison.headline(judged) == "No regression in head against base; model/net is 2.50× faster"
    data = json.loads(output.render(judged, "json"))
    assert [one["ratio"] for one in data["model"]] == [pytest.approx(0.4)]
    assert [one["case"] for one in data["results"]] == ["model/net", SLOWER_LAYER.case]
    assert "measured alone" in output.render(judged, "md")


def test_layers_give_no_answer_for_a_graph_that_did_not_run():
    judged = comparison(gap("model/net", Verdict.SKIPPED), SLOWER_LAYER)
    assert gate.judged_nothing(judged)
    assert json.loads(output.render(judged, "json"))["model"] == []


def test_a_sum_of_layers_names_those_that_it_leaves_out():
    timed, failed = result("Convolution/a", calls=2), replace(gap("Custom/b", Verdict.SKIPPED, "it aborted"), calls=1)
    assert "Custom/b (it aborted)" in output.render(comparison(timed, failed), "md").replace("\\", "")


def test_layers_do_not_blunt_the_verdict_on_their_model():
    model, layer = (
        catalog.CASES["model/residual_1x3x64x64"],
        Layer(**vars(catalog.CASES["relu/1024x1024"]), model="model/x"),
    )
    assert Plan((model, layer), (Metric.TIME_FORWARD,)).timings_in_all_shards == 1


def test_each_model_is_a_finding_of_its_own():
    judged = comparison(result("model/one", 2.0, elements=0), result("model/other", 1.5, elements=0))
    assert of_comparison.headline(judged).endswith("2 regressions (model/one, model/other)")


def test_a_layer_stays_with_its_own_model_in_a_shard_that_holds_another():
    lead = result("relu/of_x", 3, calls=2, is_lead=True, lead_of="model/x")
    assert [one.layers for one in findings.model_changes([result("model/other"), lead])] == [()]
    assert [one.layers for one in findings.model_changes([result("model/x"), result("model/other"), lead])] == [
        (lead,),
        (),
    ]
