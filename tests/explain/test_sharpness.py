from dataclasses import replace

import numpy as np
import pytest

from opperf_lib import catalog
from opperf_lib.catalog.case import Tensor
from opperf_lib.catalog.model import model_case
from opperf_lib.catalog.network import graph_text, layer
from opperf_lib.compare.comparison import Result
from opperf_lib.compare.explanation import Breakdown, Difference, Explanation, Figures, Part
from opperf_lib.compare.verdicts import Verdict
from opperf_lib.explain import gathering, profiles, symbols, values
from opperf_lib.explain.both import Both
from opperf_lib.explain.parts import OUTSIDE_ONEDNN
from opperf_lib.records import Metric
from opperf_lib.system import deadline
from tests.explain.test_rules import explained, mxnet
from tests.measure.asking import outputs

RELU = "Kernel<op_with_req<backward_grad_tuned<relu_grad>, 1>, cpu>::LaunchTuned<backward_grad_tuned<relu_grad>, {}>"


@pytest.mark.no_mxnet
def test_a_change_that_several_operators_share_names_them_and_not_onednn():
    operators = [("LayerNorm", 6, 2.5), ("softmax", 4, 1), ("transpose", 3, 0.5), ("FullyConnected", 7, 6)]
    found = explained(
        20,
        10,
        operators=Breakdown(tuple(Part(before, after, name) for name, before, after in operators)),
        kernels=Breakdown((Part(13, 4.4, OUTSIDE_ONEDNN), Part(7, 5.6, "inner_product"))),
        functions=profiles.native(Both([mxnet("")] * 900, [mxnet("")] * 900), Figures(20, 10)),
        differences=(Difference("oneDNN", "1.7.0", "2.4.4"),),
    )
    assert "LayerNorm went from 6 s to 2.5 s, 35% of the change; softmax" in found.summary
    assert "oneDNN" not in found.summary
    assert "libmxnet" not in found.summary


@pytest.mark.no_mxnet
def test_a_template_is_cut_to_what_tells_it_apart():
    name = RELU.format("float")
    assert symbols.told_apart(name, [name.replace("relu", "tanh")]) == "Kernel::LaunchTuned<relu_grad>"
    assert symbols.told_apart(name, [RELU.format("double")]) == name


@pytest.mark.no_mxnet
def test_a_changed_signature_is_one_box_and_another_kernel_is_two():
    def gains(before, after):
        profile = profiles.native(Both([mxnet(before)] * 100, [mxnet(after)] * 100), Figures(1, 3))
        return sorted(stack.gain for stack in profile.stacks)

    assert gains(RELU.format("float"), RELU.format("float, long")) == pytest.approx([2])
    assert gains(RELU.format("float"), RELU.format("float").replace("relu", "tanh")) == pytest.approx([-1, 3])


@pytest.mark.no_mxnet
def test_a_function_whose_callers_only_one_side_names_is_one_box():
    profile = profiles.native(Both([mxnet("Run", "Push", "mul")] * 100, [mxnet("", "mul")] * 100), Figures(1, 3))
    assert [(stack.frames, stack.gain) for stack in profile.stacks] == [(("libmxnet", "mul"), pytest.approx(2))]


@pytest.mark.no_mxnet
def test_a_step_that_outlasts_its_time_costs_only_its_own_section(monkeypatch):
    monkeypatch.setattr(gathering, "_SECONDS_OF_A_STEP", -1)
    begun = Explanation(case="a/b", metric=Metric.TIME_FORWARD)
    steps = gathering.Gathering(None, catalog.CASES["relu/1024x1024"], begun, Figures(0, 0), callgrind=True)
    with steps.attempt("instructions"):
        deadline.check()
    assert steps.found.missing[0].startswith("No instructions: that was stopped")


@pytest.mark.no_mxnet
@pytest.mark.parametrize(("ratio", "told"), [(0.5, "the head is 2.00× faster, so the change depends"), (7, None)])
def test_other_values_are_told_of_only_where_the_change_goes_with_them(ratio, told):
    timed = Result(operator="relu", case="", metric=Metric.TIME_BACKWARD, verdict=Verdict.BETTER, ratio=ratio)
    other = values.OtherValues(catalog.CASES["relu/1024x1024"].on_positive_inputs, "On positive inputs")
    sentence = values.told(other, replace(timed, interval_95=(ratio, ratio)), usual=8)
    assert told in sentence if told else sentence is None
    assert all(tensor.domain.low > 0 for tensor in other.case.inputs.values())


def test_weights_that_hold_denormals_are_named_and_can_be_flushed(pool, tmp_path):
    np.savez(tmp_path / "net.npz", tiny=np.array([1e-40, 0, 0, 1], "float32"), usual=np.zeros(4, "float32"))
    graph = graph_text(layer("add_n", layer("elemwise_mul", "data", "usual"), "tiny", num_args=2))
    case = replace(model_case("net", graph, {"data": Tensor((4,))}), weights=tmp_path / "net.npz")
    [other] = values.of_case(case, Both(pool, pool))
    assert other.about == "These weights hold denormal numbers: tiny (25%)."
    before, after = (outputs(pool, one)[0].checksum for one in (case, other.case))
    assert before != after
