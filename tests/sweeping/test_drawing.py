import math
from dataclasses import replace

import numpy as np
import pytest

from opperf_lib import catalog
from opperf_lib.catalog.casefile import read_cases
from opperf_lib.catalog.families import FAMILIES, families_of
from opperf_lib.catalog.selection import Shard
from opperf_lib.errors import BadInput
from opperf_lib.report import casetext
from opperf_lib.runner.plan import Plan
from opperf_lib.sweeping.drawing.drawer import Drawer
from opperf_lib.sweeping.sweeper import cases_by_operator

pytestmark = pytest.mark.no_mxnet


def draws(operator, count, seed=0):
    drawer = Drawer([case for case in catalog.CASES.values() if case.operator == operator], seed)
    return [drawer.any().case for _ in range(count)]


def shapes(case):
    return [tensor.shape for tensor in case.inputs.values()]


def test_a_seed_decides_the_draws_and_none_comes_twice():
    first, again, other = ([case.label for case in draws("sum", 50, seed)] for seed in (1, 1, 2))
    assert first == again != other
    assert len(set(first)) == 50


def test_draws_reach_the_shapes_that_the_cases_leave_out():
    sums = draws("sum", 300)
    assert {len(shapes(case)[0]) for case in sums} == {1, 2, 3, 4}
    assert {1, 2, 3, 63, 64, 65} <= {side for case in sums for side in shapes(case)[0]}
    assert {None, "float16", "float64", "int32"} <= {case.dtype for case in sums}
    assert max(case.elements for case in sums) <= 2**19


def test_declared_draws_are_ones_that_numpy_takes():
    for case in draws("np.add", 100):
        assert math.prod(np.broadcast_shapes(*shapes(case))) <= 2**19
    for case in draws("concat", 100):
        np.concatenate([np.empty(shape, bool) for shape in shapes(case)], case.attrs["dim"])
    for case in draws("np.take", 100):
        assert case.inputs["args1"].domain.high == shapes(case)[0][case.attrs["axis"]] - 1


def test_an_undeclared_operator_has_its_equal_sides_varied_together():
    call = 'operator = "my_layer", inputs = { x = [40, 96], w = [50, 96] }, attrs = { units = 50, stride = 2 }'
    drawer = Drawer(read_cases([], [call]), 0)
    given, *others = (drawer.any().case for _ in range(30))
    assert shapes(given) == [(40, 96), (50, 96)]
    assert len({tuple(shapes(case)) for case in others}) > 20
    for case in others:
        (_, width), (units, other_width) = shapes(case)
        assert (width, case.attrs) == (other_width, {"units": units, "stride": 2})


def test_every_family_names_operators_and_every_operator_has_draws_that_a_case_file_gives_back():
    groups, _ = cases_by_operator(Plan(tuple(catalog.CASES.values())))
    assert {id(one) for cases in groups for one in families_of(cases[0].operator)} == set(map(id, FAMILIES))
    for case in (Drawer(cases, 0).any().case for cases in groups):
        assert [one.label for one in read_cases([], [casetext.on_one_line(case)])] == [case.label]


def test_shards_deal_out_whole_operators():
    plan = Plan(tuple(catalog.suite_cases(catalog.Suite.CORE)))
    dealt = [cases for number in (1, 2, 3) for cases in cases_by_operator(replace(plan, shard=Shard(number, 3)))[0]]
    assert sorted(dealt, key=str) == sorted(cases_by_operator(plan)[0], key=str)


def grid(table, inputs='["rows", "N"]'):
    return read_cases([], [f'operator = "sum", label = "g", inputs = {{ data = {inputs} }}, sweep = {{ {table} }}'])


def test_a_grid_has_every_combination_and_is_all_that_is_drawn():
    cases = grid('rows = "16..100 *2", n = [2, 5]')
    assert [shapes(case)[0] for case in cases] == [(16, 2), (16, 5), (32, 2), (32, 5), (64, 2), (64, 5)]
    assert cases[1].label == "sum/g_rows16_n5"
    drawer = Drawer(cases, 0)
    assert [shapes(draw.case) for draw in iter(drawer.any, None)] == list(map(shapes, cases))
    assert [shapes(case)[0] for case in grid('rows = "1..5 +4", n = "3..3"', '"rows x n"')] == [(1, 3), (5, 3)]
    assert [shapes(case)[0] for case in grid("shape = [[2, 3], [4]]", '"shape"')] == [(2, 3), (4,)]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ('rows = "9..1", n = [1]', "never gets from 9 to 1"),
        ('rows = "1..9 *1", n = [1]', "never gets from 1 to 9"),
        ("rows = 4, n = [1]", '"rows" of the sweep is a list, or a range'),
        ("rows = [1], n = [1], k = [1]", 'nothing uses the sweep\'s "k"'),
        ('rows = "1..999999999999", n = "1..999999999999"', "limit of 10,000 points"),
    ],
)
def test_a_bad_grid_is_refused_with_its_cause(table, message):
    with pytest.raises(BadInput, match=message):
        grid(table)
