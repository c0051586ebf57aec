import contextlib
import json
import unicodedata
from dataclasses import replace

import pytest
import tomli_w
from hypothesis import given
from hypothesis import strategies as st

from opperf_lib import catalog
from opperf_lib.catalog import casefile, modelfile
from opperf_lib.errors import BadInput
from opperf_lib.report import casetext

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
    cases = [replace(case, label=f"{case.label} again") for case in catalog.CASES.values()]
    again = read(casetext.render(cases))
    for before, after in zip(cases, again, strict=True):
        lowered = {name.lower(): tensor for name, tensor in before.inputs.items()}
        assert replace(after, origin=None, suite=before.suite) == replace(before, inputs=lowered)


WORDS = st.sampled_from([*casefile._CASE_KEYS, *casefile._INPUT_KEYS, *casefile.DOMAINS, "relu", "csr", "int8"])
VALUES = st.recursive(
    WORDS | st.text(max_size=5) | st.integers(-2, 2**70) | st.floats() | st.booleans(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
)
INPUT = st.fixed_dictionaries({}, optional={**dict.fromkeys(casefile._INPUT_KEYS, VALUES), "shape": st.just([2, 2])})
CASE = st.fixed_dictionaries(
    {"operator": st.just("relu"), "inputs": st.fixed_dictionaries({"data": INPUT | VALUES})},
    optional=dict.fromkeys(casefile._CASE_KEYS[2:], VALUES),
)


@given(CASE | VALUES)
def test_any_toml_gives_a_case_or_a_message(read, entry):
    with contextlib.suppress(BadInput):
        assert len(read(tomli_w.dumps({"case": [entry]}))) == 1


@given(st.integers(0, len(CLEAN)), st.binary(max_size=4))
def test_any_damage_gives_cases_or_a_message(read, at, damage):
    with contextlib.suppress(BadInput):
        assert read(CLEAN.encode()[:at] + damage + CLEAN.encode()[at + 2 :])


NODE = st.fixed_dictionaries(
    {}, optional={"op": WORDS, "name": VALUES, "inputs": st.lists(st.lists(st.integers(-1, 3))) | VALUES}
)


@given(st.fixed_dictionaries({"nodes": st.lists(NODE, max_size=3) | VALUES}) | VALUES)
def test_any_json_gives_a_graph_or_a_message(tmp_path_factory, content):
    file = tmp_path_factory.getbasetemp() / "net-symbol.json"
    file.write_text(json.dumps(content))
    with contextlib.suppress(BadInput):
        assert json.loads(modelfile.read_graph(file))["nodes"][0]["inputs"] == []


@pytest.mark.parametrize("text", ["data=1,3,224", "data = (1, 3, 224)", "data=1x3x224", "data=[1,3,224]"])
def test_a_shape_may_be_typed_in_the_usual_ways(text):
    assert modelfile.parse_shapes([text]) == {"data": (1, 3, 224)}
