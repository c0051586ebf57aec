import json
from dataclasses import replace

import pytest

from opperf_lib import api, catalog
from opperf_lib.catalog.case import Static
from opperf_lib.catalog.modelfile import parse_inputs, read_listed, read_model
from opperf_lib.compare.values.agreement import Agreement
from opperf_lib.records import BuildInfo, Conditions
from opperf_lib.tuning import judging, pasting, settings
from opperf_lib.tuning.settings import Lever, Setting
from opperf_lib.workspace import config
from tests.tuning.staged import World, plain

pytestmark = pytest.mark.no_mxnet

WITH_ONEDNN = BuildInfo("1.9.1", "1.9.1", None, ("MKLDNN",))


def test_settings_that_help_are_combined_and_the_rest_left_out():
    assert World({"A=1": 0.8, "B=1": 1.0, "C=1": 0.5, "D=1": 2}).tune("old") == "old with C=1, A=1"


def test_two_values_of_one_variable_are_never_combined():
    assert World({"A=1": 0.8, "A=2": 0.6}).tune("old") == "old with A=2"


@pytest.mark.parametrize(("truth", "advice"), [({}, None), ({"B=1": 0.5}, "old with B=1")])
def test_a_setting_that_was_only_lucky_in_the_screen_is_not_advised(truth, advice):
    world = World({"A=1": 1.0} | truth, seen={"A=1": 0.7})
    assert world.tune("old") == advice
    assert not world.choice.is_in_doubt


def test_another_build_is_advised_only_if_it_beats_the_first_with_its_settings():
    assert World({"new": 0.7, "A=1": 0.5}).tune("old", "new") == "new with A=1"
    assert World({"new": 1.0, "A=1": 0.5}, seen={"new": 0.9}).tune("old", "new") == "old with A=1"


@pytest.mark.parametrize("when", ["wrong", "wrong_later"])
def test_a_candidate_that_fails_or_changes_the_answer_never_wins(when):
    assert World({"A=1": 0.1, "B=1": 0.8}, **{when: ["A=1"]}).tune("old") == "old with B=1"
    assert World({"new": 0.1}, **{when: ["new"]}).tune("old", "new") is None


def test_a_slower_build_is_spared_the_settings_that_did_nothing():
    world = World({"fast": 0.5, "slow": 3, "A=1": 0.5, "B=1": 1.0})
    world.tune("old", "slow", "fast")
    assert [words for words in world.screened if words.startswith("slow")] == ["slow", "slow with A=1"]


def test_without_time_to_trim_only_an_unmistakable_gain_is_kept():
    world = World({"A=1": 0.5, "B=1": 0.9}, comparisons=0)
    assert world.tune("old") == "old with A=1"
    assert world.choice.is_in_doubt


def test_nothing_is_advised_that_pairs_had_no_time_to_confirm():
    world = World({"A=1": 0.5}, comparisons=0)
    assert world.tune("old") is None
    assert world.choice.is_in_doubt


def tried(label, build):
    case, stock = catalog.CASES[label], Conditions(tune_malloc=False, env=())
    return {one.words for one in settings.BUILT_IN if one.is_in(build) and one.can_change(case, stock)}


def test_what_a_build_or_a_case_lacks_is_not_tried():
    everywhere = {"MXNET_ENGINE_TYPE=NaiveEngine", "no bulking", "malloc keeping freed memory"}
    assert tried("relu/1024x1024", BuildInfo("1.4.1", "1.4.1", None, None)) == everywhere
    assert tried("model/lstm_20x1", replace(WITH_ONEDNN, version="1.8.0")) - everywhere == {
        "fusion", "static_alloc=False", "MXNET_MKLDNN_ENABLED=0", "MXNET_USE_MKLDNN_RNN=0"
    }  # fmt: skip
    assert "MXNET_ONEDNN_ENABLED=0" in tried("relu/1024x1024", BuildInfo("2", "2.0.0beta1", None, ("ONEDNN",)))


def test_every_way_to_fill_the_cores_is_tried_for_throughput():
    assert [(one.processes, one.threads) for one in settings.of_processes(4)] == [(1, 4), (2, 2), (4, 1)]


def test_a_rewritten_graph_must_agree_but_for_rounding():
    assert judging.changed_answer(None, Agreement(1 - 1e-11, 1e-6)) is None
    assert "changes the answer" in judging.changed_answer(None, Agreement(0.9999, 0.3))
    assert "may change" in judging.changed_answer(None, Agreement(reason="the head's answers hold NaN or infinity"))


def test_an_rnn_is_never_pasted_with_static_shapes():
    paste = pasting.paste_for(plain("old"), catalog.CASES["model/lstm_20x1"], WITH_ONEDNN)
    assert paste.gluon == "net.hybridize(static_alloc=True, static_shape=False)"


def test_the_pasted_variant_is_read_back_as_what_was_measured(tmp_path):
    file = tmp_path / "net-symbol.json"
    file.write_text(catalog.CASES["model/residual_1x3x64x64"].graph)
    chosen = (Setting(Lever.GRAPH, fuse=True), Setting(Lever.GRAPH, static=Static.NONE), settings.parse("A='b c'"))
    winner = replace(plain("old"), settings=(*chosen, Setting(Lever.CORES, threads=2)))
    paste = pasting.paste_for(winner, read_model(file, parse_inputs(["data=1,3,64,64"])), WITH_ONEDNN)
    whole = {"repo": "releases", "branches": ["main"], "opperf": json.loads(f'{{"variants": {{{paste.variant}}}}}')}
    variant = config.settings_in(whole, tmp_path / "asv.conf.json").variants["tuned"]
    [model] = read_listed(variant.models, tmp_path)
    assert (variant.threads, variant.env, model.hybridizing) == (2, {"A": "b c"}, (True, "none"))
    assert model.inputs["data"].shape == (1, 3, 64, 64)
    assert paste.shell.endswith("MKL_NUM_THREADS=2 MXNET_USE_OPERATOR_TUNING=0 A='b c'")
    assert " ".join(winner.way.options) == "--head-threads 2 --head-env A=b c --head-fuse --head-static none"


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"op": "Pooling"}, "tune takes one case"),
        ({"op": "relu/1024x1024", "metric": "peakmem_forward"}, "tune takes one --metric"),
        ({"goal": "thruput"}, 'Did you mean "throughput"'),
        ({"try_": "NaiveEngine"}, "write NAME=VALUE"),
        ({"built_in": False}, "nothing to try"),
        ({"script": __file__, "goal": "throughput"}, "one whole run"),
        ({"script": __file__, "processes": 2}, "one whole run"),
        ({"op": "relu/1024x1024", "static": "none"}, "--static needs a model"),
        ({"processes": 0}, "no number of processes"),
    ],
)
def test_a_mistake_is_refused_before_any_work(given, message):
    with pytest.raises(api.BadInput, match=message):
        api.tune("1.9.1", **given)
