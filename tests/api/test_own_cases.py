import pytest

from opperf_lib.api.request import UserRequest
from opperf_lib.catalog.network import graph_text, layer
from opperf_lib.errors import BadInput

pytestmark = pytest.mark.no_mxnet


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, data in (("a", "data"), ("b", "data"), ("c", "tokens")):
        (tmp_path / f"{name}-symbol.json").write_text(graph_text(layer("relu", data)))
    (tmp_path / "train.py").write_text("")


def plan(**options):
    return UserRequest(options, with_layers=False).plan(None)


def test_every_model_is_taken_with_its_own_shapes():
    chosen = plan(model=[f"{name}-symbol.json" for name in "abc"], shape=["data=1,2", "data=3,4", "tokens=5"]).chosen
    shapes = {case.label: [tensor.shape for tensor in case.inputs.values()] for case in chosen}
    assert shapes == {"model/a": [(1, 2)], "model/b": [(3, 4)], "model/c": [(5,)]}


def test_two_models_are_one_case_named_after_the_head():
    planned = plan(base_model="a-symbol.json", head_model="b-symbol.json", head_fuse=True, shape="data=1,2")
    [case] = planned.chosen
    assert (case.label, case.backward, planned.models) == ("model/b", False, ("a plain", "b fused"))
    assert [side.origin for side in case.sides] == ["a-symbol.json", "b-symbol.json"]


def test_a_dtype_that_no_model_takes_is_bad_input_and_among_other_cases_leaves_it_out():
    with pytest.raises(BadInput, match="cannot be cast to int8"):
        plan(model="a-symbol.json", shape="data=1,2", head_dtype="int8")
    core = plan(suite="core", head_dtype="int8")
    assert core.chosen
    assert not any(case.graph_operators for case in core.chosen)


def test_all_that_follows_two_dashes_is_the_scripts_and_a_path_is_no_range(opperf):
    refused = opperf("explain", "../nowhere/python", "--script", "train.py", "--", "--op", "x", "y", expect=(2,))
    assert "../nowhere/python does not exist" in refused.stderr
    planned = plan(script="train.py", arguments=["--epochs", "1"])
    assert planned.options == ("--script", "train.py", "--arguments=--epochs", "--arguments=1")
