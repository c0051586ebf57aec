import json
import unicodedata
from collections import Counter
from dataclasses import replace

import pytest
import tomli_w
from hypothesis import given
from hypothesis import strategies as st

from opperf_lib import catalog
from opperf_lib.catalog import casefile, modelfile
from opperf_lib.catalog.case import Suite
from opperf_lib.catalog.labels import content_digest
from opperf_lib.catalog.selection import choose
from opperf_lib.errors import BadInput
from opperf_lib.records import DTYPES
from opperf_lib.report import casetext

pytestmark = pytest.mark.no_mxnet

CLEAN = """[[case]]
operator = "transpose"
inputs = { data = [128, 128, 128] }
attrs = { axes = [2, 0, 1] }

[[case]]
operator = "Embedding"
label = "préféré"
inputs = { data = { shape = [8], domain = "index" }, weight = [100, 4] }
attrs = { input_dim = 100, output_dim = 4 }
"""


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    file = tmp_path_factory.mktemp("cases") / "cases.toml"

    def read_content(content):
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return casefile.read_cases([file])

    return read_content


def test_labels_never_change_because_they_name_stored_series(read):
    assert [case.label for case in read(CLEAN)] == ["transpose/128x128x128_c63b59", "Embedding/préféré"]


def test_indices_count_the_rows_of_the_other_input(read):
    domain = read(CLEAN)[1].inputs["data"].domain
    assert (domain.low, domain.high, domain.whole) == (0, 99, True)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        b"\xfe\xff" + CLEAN.encode("utf-16-be"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        unicodedata.normalize("NFD", CLEAN),
        CLEAN.upper().replace("PRÉFÉRÉ", "préféré"),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_cases(read, content):
    def essence(cases):
        return [replace(case, operator=case.operator.lower()) for case in cases]

    assert essence(read(content)) == essence(read(CLEAN))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode("latin-1"), "line 8: not UTF-8"),
        (CLEAN.replace("é", "e").encode("utf-16-le"), "without a byte-order mark"),
        (CLEAN.replace('"transpose"', "\u201ctranspose\u201d"), "left double quotation mark"),
        (CLEAN.replace("attrs = { input", "atrs = { input"), 'cases.toml, case 2: no key "atrs". Did you mean "attrs"'),
        (CLEAN.replace('"index"', '"indx"'), 'Did you mean "index"'),
        (CLEAN.replace("[100, 4]", "[100, -4]"), "whole number above 0, not -4"),
        (CLEAN.replace("[100, 4]", "[9999999999999, 9999999999999]"), "too large for any memory"),
        (CLEAN.replace("[[case]]", "[case]", 1).split("\n\n")[0], r"a line \[\[case\]\]"),
        ('[[case]]\noperator = "relu"\nlabel = "1024x1024"', "taken by a built-in case"),
        ("[[case]]\noperator = \"__import__('os')\"", "needs an operator's name"),
        (CLEAN + "train = 'yes'", "train of a case is true or false, without quotes"),
        (CLEAN.replace('domain = "index"', "density = nan"), 'density of input "data" is a number above 0'),
        (CLEAN.replace('domain = "index"', "range = [0, inf]"), 'range of input "data" is two numbers'),
        (CLEAN.replace("[100, 4]", "[100, 4.5]"), 'shape of input "weight" is a list of at most 32 sides'),
        (CLEAN.replace('domain = "index"', 'layout = "convolution"'), "3 to 5 sides"),
        (CLEAN.replace('domain = "index"', "values = [1, 2]"), "has 2 values, and its shape holds 8"),
        ("a = " + "[" * 5000, "nested too deeply"),
        ("[[case]]\n" * 10_001, "limit of 10,000 cases"),
        ("#" * 5_000_001, "limit of 5 MB"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_fault_is_named_with_its_file_and_case(read, content, message):
    with pytest.raises(BadInput, match=message):
        read(content)


def test_every_built_in_case_survives_being_saved_and_read(read):
    cases = [replace(case, label=f"{case.label} again") for case in catalog.CASES.values() if case.kind == "operator"]
    again = read(casetext.render(cases))
    for before, after in zip(cases, again, strict=True):
        lowered = {name.lower(): tensor for name, tensor in before.inputs.items()}
        assert after.label.lower() == before.label.lower()
        assert replace(after, origin=None, suite=before.suite, label=before.label) == replace(before, inputs=lowered)


@pytest.mark.parametrize(
    "shape", ['"32x3x64x64"', '"(32,3,64,64)"', '{ shape = "32, 3, 64, 64" }', '[32, "3", 64, 64]']
)
def test_a_shape_may_be_text_and_keeps_its_label(read, shape):
    def case_with(data):
        return read(f'[[case]]\noperator = "relu"\ninputs = {{ data = {data} }}')

    assert case_with(shape) == case_with("[32, 3, 64, 64]")


def test_values_may_be_nested_32_deep_and_no_deeper(read):
    def nested(depth):
        return read(f'[[case]]\noperator = "relu"\ninputs.data.values = {"[" * depth}1{"]" * depth}')

    assert nested(32)[0].inputs["data"].shape == (1,) * 32
    with pytest.raises(BadInput, match="limit of 32"):
        nested(33)


def test_cases_that_differ_only_in_a_gradient_are_told_apart_and_the_first_keeps_its_label(read):
    first = '[[case]]\noperator = "dot"\ninputs = { lhs = [2, 2], rhs = { shape = [2, 2], gradient = true } }\n'
    second = first.replace("true", "false")
    [alone] = read(first)
    kept, later = read(first + second + second + first)
    assert kept.label == alone.label == read(second)[0].label
    assert later.label.startswith(f"{alone.label}@")


def test_a_label_that_the_catalogue_took_later_stays_the_users(read):
    label = "concat/channels_1x64x56x56"
    own = read(f'[[case]]\noperator = "concat"\nlabel = "{label}"\ninputs = {{ args0 = [2, 2] }}')
    assert label in catalog.CASES
    assert not catalog.is_built_in(own[0])
    assert choose(Suite.FULL, operators=[label], own=own) == own == choose(Suite.FULL, ["user"], own=own)
    assert label not in {case.label for case in choose(Suite.FULL, ["join_split"], own=own)}
    assert f'label = "{label}"' in casetext.render(own)


def test_a_users_label_keeps_its_spelling_though_the_catalogue_has_the_operator_now(read):
    own = read('[[case]]\noperator = "contrib.ROIAlign"\nlabel = "mine"')
    assert own[0].label == "contrib.roialign/mine"
    assert own[0] in choose(Suite.CONTRIB, operators=["contrib.ROIAlign"], own=own)


INPUT_KEYS = ("shape", "dtype", "domain", "range", "values", "storage", "density", "gradient", "layout")
CASE_KEYS = ("operator", "inputs", "attrs", "label", "dtype", "backward", "train", "out", "calls")
WORDS = st.sampled_from([*CASE_KEYS, *INPUT_KEYS, *casefile.DOMAINS, "relu", "csr", "int8"])
VALUES = st.recursive(
    WORDS | st.text(max_size=5) | st.integers(-2, 2**70) | st.floats() | st.booleans(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
)
SOUND_INPUT = st.fixed_dictionaries(
    {"shape": st.lists(st.integers(1, 9), max_size=4)},
    optional={"dtype": st.sampled_from(DTYPES), "gradient": st.booleans(), "density": st.floats(0.1, 1)},
)
SOUND_CASE = st.fixed_dictionaries(
    {"operator": st.just("relu"), "inputs": st.fixed_dictionaries({"data": SOUND_INPUT})},
    optional={"train": st.booleans(), "backward": st.booleans(), "calls": st.integers(1, 99)},
)


@given(SOUND_CASE)
def test_any_sound_case_is_read_as_written(read, entry):
    [case] = read(tomli_w.dumps({"case": [entry]}))
    tensor = vars(case.inputs["data"]) | {"shape": list(case.inputs["data"].shape)}
    assert all(tensor[key] == value for key, value in entry["inputs"]["data"].items())
    assert all(getattr(case, key) == value for key, value in entry.items() if key != "inputs")


def assert_some_pass_and_some_are_refused(check, *strategies):
    outcomes = Counter()

    @given(st.tuples(*strategies))
    def fuzz(arguments):
        try:
            check(*arguments)
            outcomes["passed"] += 1
        except BadInput:
            outcomes["refused"] += 1

    fuzz()
    assert min(outcomes["passed"], outcomes["refused"]) >= 3, outcomes


def test_any_value_gives_a_case_that_can_be_saved_again_or_a_message_that_says_where(read):
    def check(entry, key, value):
        (entry if key in CASE_KEYS else entry["inputs"]["data"])[key] = value
        try:
            cases = read(tomli_w.dumps({"case": [entry]}))
        except BadInput as error:
            assert "cases.toml, case 1: " in str(error)
            raise
        try:
            assert list(map(content_digest, read(casetext.render(cases)))) == list(map(content_digest, cases))
        except BadInput as error:
            pytest.fail(f"what was saved is refused: {error}")

    assert_some_pass_and_some_are_refused(check, SOUND_CASE, st.sampled_from(CASE_KEYS + INPUT_KEYS), VALUES)


def test_any_damage_gives_cases_or_a_message(read):
    def check(at, damage):
        assert read(CLEAN.encode()[:at] + damage + CLEAN.encode()[at + 2 :])

    damages = st.binary(max_size=4) | st.sampled_from([b"  ", b"\n", b"12"])
    assert_some_pass_and_some_are_refused(check, st.integers(0, len(CLEAN)), damages)


NODE = st.fixed_dictionaries(
    {}, optional={"op": WORDS, "name": VALUES, "inputs": st.lists(st.lists(st.integers(-1, 3))) | VALUES}
)
SOUND_NODE = st.fixed_dictionaries({"op": WORDS, "name": WORDS, "inputs": st.just([])})


def test_any_json_gives_a_graph_or_a_message(tmp_path):
    def check(content):
        (file := tmp_path / "net-symbol.json").write_text(json.dumps(content))
        assert json.loads(modelfile.read_graph(file))["nodes"][0]["inputs"] == []

    nodes = st.lists(NODE | SOUND_NODE, max_size=3) | st.lists(SOUND_NODE, min_size=1, max_size=2)
    graphs = st.fixed_dictionaries({"nodes": nodes}) | st.fixed_dictionaries({"nodes": VALUES})
    assert_some_pass_and_some_are_refused(check, graphs | VALUES)


@pytest.mark.parametrize("text", ["data=1,3,224", "data = (1, 3, 224)", "data=1x3x224", "data=[1,3,224]"])
def test_a_shape_may_be_typed_in_the_usual_ways(text):
    assert modelfile.parse_shapes([text]) == {"data": (1, 3, 224)}
