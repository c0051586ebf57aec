from collections import defaultdict
from dataclasses import replace

import pytest

from opperf_lib import catalog
from opperf_lib.catalog.case import Layout, Suite
from opperf_lib.catalog.coverage import FALLBACK, REAL_NUMPY, coverage, namespace_of
from opperf_lib.catalog.labels import reserved_labels
from opperf_lib.catalog.layouts import sibling_label
from opperf_lib.catalog.selection import Shard, choose
from opperf_lib.errors import BadInput
from tests.catalog import pins

pytestmark = pytest.mark.no_mxnet


def operators(cases):
    return {case.operator for case in cases}


def test_no_two_cases_share_a_label():
    assert len(catalog.CASES) == sum(len(category.cases) for category in catalog.CATEGORIES)


def test_no_released_label_is_gone():
    assert reserved_labels() <= catalog.CASES.keys()


def test_every_case_is_as_it_was_pinned():
    """A label names stored results, so add a case rather than change one: `python -m tests.catalog.pins` pins it."""
    assert pins.current() == pins.stored()


def test_the_core_suite_reaches_all_23_categories_and_mx_np():
    reached = {catalog.category_of(case.label) for case in catalog.suite_cases(Suite.CORE)}
    assert reached >= {"np_binary", "npx_layers", *(category.name for category in catalog.ND_CATEGORIES)}
    assert len(catalog.ND_CATEGORIES) == 23


def test_every_category_but_linalg_has_a_case_of_2_to_the_32():
    reached = {catalog.category_of(case.label) for case in catalog.suite_cases(Suite.LARGE)}
    assert {category.name for category in catalog.ND_CATEGORIES} - reached == {"linalg"}


@pytest.mark.parametrize(
    ("suite", "namespaces"),
    [(Suite.FULL, {"nd"}), (Suite.NUMPY, {"np", "npx"}), (Suite.CONTRIB, {"contrib", "image"})],
)
def test_each_suite_keeps_to_its_namespaces(suite, namespaces):
    assert {namespace_of(case.operator) for case in catalog.suite_cases(suite)} == namespaces


def test_a_function_of_mx_np_has_a_shape_of_its_namesake_in_mx_nd():
    first_shapes = defaultdict(set)
    for case in catalog.CASES.values():
        first_shapes[case.operator].add(case.label.rpartition("/")[2].rpartition("_")[2])
    pairs = [(name, name.partition(".")[2]) for name in first_shapes if name.startswith(("np.", "npx."))]
    unlike = [new for new, old in pairs if old in first_shapes and not first_shapes[new] & first_shapes[old]]
    assert unlike == []


def test_a_case_after_a_convolution_differs_from_its_sibling_in_layout_alone():
    siblings = {label: catalog.CASES.get(sibling_label(label)) for label in catalog.CASES}
    assert siblings.pop("Pooling/max2d_32x3x64x64").suite is Suite.CORE
    for label, sibling in ((label, sibling) for label, sibling in siblings.items() if sibling):
        plain = {name: replace(one, layout=Layout.PLAIN) for name, one in sibling.inputs.items()}
        assert sibling.inputs != plain == catalog.CASES[label].inputs
        assert sibling.attrs == catalog.CASES[label].attrs


def test_an_operator_that_is_neither_covered_nor_excluded_is_missing():
    registry = {"relu": "relu", "rectify": "relu", "BatchNorm_v1": "BatchNorm_v1", "novel": "novel"}
    found = coverage(registry, catalog.OPERATORS)
    assert (found.covered, list(found.excluded), found.missing) == (("relu", "rectify"), ["BatchNorm_v1"], ("novel",))


def test_each_namespace_counts_apart_and_a_fallback_is_excluded_even_if_a_case_calls_it():
    registry = {"relu": "relu", "contrib.rectify": "relu", "np.tanh": "np.tanh", "np.interp": REAL_NUMPY}
    found = coverage(registry, catalog.OPERATORS)
    assert (found.covered, found.missing, found.namespaces["contrib"].missing) == (("relu",), (), ("contrib.rectify",))
    assert vars(found.namespaces["np"]) == {"covered": ("np.tanh",), "excluded": {"np.interp": FALLBACK}, "missing": ()}


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("softmax", {"softmax"}),
        ("Softmax", {"SoftmaxOutput"}),
        ("POOLING", {"Pooling"}),
        ("arc*h", {"arccosh", "arcsinh", "arctanh"}),
        ("Concat", {"concat"}),
        ("RELU/1", {"relu"}),
        ("tanh", {"tanh"}),
        ("np.tanh", {"np.tanh"}),
        ("np.acos", {"np.arccos"}),
        ("contrib.roialign", {"contrib.ROIAlign"}),
    ],
)
def test_an_exact_name_wins_and_otherwise_letter_case_does_not_matter(pattern, expected):
    assert operators(choose(Suite.FULL, operators=[pattern], any_suite=True)) == expected


def test_a_mistyped_name_gets_the_nearest():
    with pytest.raises(BadInput, match='Did you mean "Convolution"'):
        choose(Suite.FULL, operators=["Convolutoin"])
    with pytest.raises(BadInput, match='Did you mean "pooling"'):
        choose(Suite.FULL, categories=["poolng"])


def test_shards_are_even_disjoint_and_blind_to_order():
    cases = catalog.suite_cases(Suite.FULL)
    parts = [Shard(number, 7).of(cases) for number in range(1, 8)]
    assert sorted(case.label for part in parts for case in part) == sorted(case.label for case in cases)
    assert max(map(len, parts)) - min(map(len, parts)) <= 1
    assert set(Shard(3, 7).of(cases[::-1])) == set(parts[2])


@pytest.mark.parametrize("text", ["0/4", "5/4", "1/0", "two", "1/99999"])
def test_an_impossible_shard_is_refused(text):
    with pytest.raises(BadInput, match="no shard"):
        Shard.parse(text)
