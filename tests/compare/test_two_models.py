import json

import numpy as np
import pytest

from opperf_lib import api
from opperf_lib.builds.locate import Locator
from opperf_lib.catalog import modelfile
from opperf_lib.catalog.network import graph_text, layer
from opperf_lib.compare.agenda import Visit
from opperf_lib.compare.pairing import Pair
from opperf_lib.compare.values.agreement import Agreement, Tally
from opperf_lib.compare.verdicts import Verdict
from opperf_lib.protocol import messages
from opperf_lib.records import Conditions, Metric
from opperf_lib.report import of_comparison
from opperf_lib.runner.pool import WorkerPool
from tests.examples import comparison, gap, result
from tests.measure.asking import outputs
from validation.answers import with_a_wrong_layer

WRONG = "fullyconnected4"
DOUBLING = """
import mxnet as mx

class Doubling(mx.operator.CustomOp):
    def forward(self, is_train, req, in_data, out_data, aux):
        self.assign(out_data[0], req[0], in_data[0] * 2)

@mx.operator.register("doubling")
class Properties(mx.operator.CustomOpProp):
    def create_operator(self, ctx, shapes, dtypes):
        return Doubling()

if __name__ == "__main__":
    raise SystemExit("it must only be imported")
"""


@pytest.fixture(scope="module")
def pair(pool, tmp_path_factory):
    build = Locator().build(str(with_a_wrong_layer(tmp_path_factory.mktemp("wrong"))))
    with WorkerPool(build, Conditions().with_variables({"WRONG_LAYER": WRONG})) as head:
        yield Pair(pool, head, (), head_first=False)


@pytest.fixture
def model(tmp_path):
    def read(output, *shapes, **options):
        (file := tmp_path / "net-symbol.json").write_text(graph_text(output))
        return modelfile.read_model(file, modelfile.parse_inputs(shapes), **options)

    return read


def fault(pool, case):
    return pool.ask(messages.FindGaps((case,), pool.conditions))[case.label].reason


def test_the_agreement_is_numpys_over_every_sample(pair, model, tmp_path):
    values = np.random.default_rng(0).normal(size=(11, 5)).astype(np.float32)
    np.save(tmp_path / "x.npy", values)
    base, head = (
        model(layer(name, "data"), "data=4,5", values={"data": tmp_path / "x.npy"}) for name in ("relu", "abs")
    )
    [seen] = pair.visit(head.against(base), Visit([Metric.PEAKMEM_FORWARD], with_outputs=True), 0)
    a, b = np.maximum(values, 0), np.abs(values)
    assert seen.output_change is None
    assert seen.agreement.rows == 11
    assert seen.agreement.top1 == (a.argmax(1) == b.argmax(1)).mean() < 1
    assert seen.agreement.cosine == pytest.approx((a * b).sum() / np.linalg.norm(a) / np.linalg.norm(b))
    assert seen.agreement.largest_difference == pytest.approx(np.abs(a - b).max())


def test_a_changed_output_names_its_first_layer_and_a_changed_gradient_its_weights(pair, model):
    network = "data"
    for _ in range(3):
        network = layer("FullyConnected", network, num_hidden=4)
    case = model(layer("tanh", network), "data=2,4")
    assert WRONG in [node["name"] for node in json.loads(case.graph)["nodes"]]
    [forward], [backward] = (
        pair.visit(case, Visit([metric], with_outputs=True), 0)
        for metric in (Metric.PEAKMEM_FORWARD, Metric.PEAKMEM_BACKWARD)
    )
    assert forward.output_change.endswith(f"the first layer that differs is {WRONG} (FullyConnected)")
    assert "the weights, from the output back: fullyconnected7_" in backward.output_change


def test_a_custom_operator_asks_for_its_module_and_runs_with_it(pool, model, tmp_path):
    graph, module = layer("Custom", layer("ones_like", "data"), op_type="doubling"), tmp_path / "operators.py"
    assert "--import FILE" in fault(pool, model(graph, "data=2,3"))
    module.write_text(DOUBLING)
    assert outputs(pool, model(graph, "data=2,3", imports=[module]))[0].mean_magnitude == 2


def test_a_reshaped_label_is_inferred_and_any_other_missing_shape_is_asked_for(pool, model):
    words = layer("Embedding", "data", input_dim=9, output_dim=4)
    scores = layer("FullyConnected", layer("Reshape", words, shape=(-1, 4)), num_hidden=9)
    flat = layer("SoftmaxOutput", scores, layer("Reshape", "softmax_label", shape=(-1,)))
    assert outputs(pool, model(flat, "data=5,2"))[0].shape == (10, 9)
    for state in (layer("slice_axis", "state", axis=1, begin=0, end=9), layer("transpose", "state", axes=(1, 0))):
        assert "--shape state=" in fault(pool, model(layer("broadcast_add", scores, state), "data=5,2"))
    assert "do not fit" in fault(pool, model(layer("Convolution", "data", kernel=(3, 3), num_filter=2), "data=5,2"))


@pytest.mark.no_mxnet
def test_answers_of_other_shapes_or_with_nan_are_not_given_a_figure():
    for head, cause in ((np.ones((2, 4)), "2x3 and the head 2x4"), (np.full((2, 3), np.nan), "NaN")):
        tally = Tally()
        tally.add([np.ones((2, 3))], [head])
        assert cause in tally.agreement().reason
        assert tally.agreement().cosine is None


@pytest.mark.no_mxnet
def test_agreement_raises_an_alarm_only_below_what_was_asked_for():
    judged = comparison(result("model/net", 0.5, agreement=Agreement(0.99, 0.1, 0.9, 10)))
    api.check(judged, fail_on="output")
    api.check(judged.with_least_agreement(0.9))
    with pytest.raises(api.CheckFailed):
        api.check(judged.with_least_agreement(0.95))
    assert "too little agreement" in of_comparison.headline(judged.with_least_agreement(0.95))
    with pytest.raises(api.CheckFailed):
        api.check(comparison(gap("model/net", Verdict.NEW)).with_least_agreement(0.5))
