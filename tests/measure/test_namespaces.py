"""The cases outside `mx.nd`. `python -m validation namespaces` runs them all, on every release."""

import pytest

from opperf_lib import catalog
from opperf_lib.builds.releases import release_build
from opperf_lib.catalog.aliases import ALIASES
from opperf_lib.catalog.case import Suite
from opperf_lib.catalog.coverage import FALLBACK, coverage
from opperf_lib.protocol import messages
from opperf_lib.records import Conditions, Status
from opperf_lib.runner.pool import WorkerPool
from opperf_lib.runner.process import NoAnswer
from tests.measure.asking import outputs, warmed

CASES = [*catalog.suite_cases(Suite.NUMPY), *catalog.suite_cases(Suite.CONTRIB)]


@pytest.fixture(scope="module")
def newest(own_cache):
    with WorkerPool(release_build("2.0.0b1"), Conditions()) as started:
        yield started


def test_each_case_fits_a_function_of_1_9_1_or_of_2_0(pool, newest):
    old, new = (one.ask(messages.FindGaps(tuple(CASES), Conditions())) for one in (pool, newest))
    assert {label: new[label] for label in old if label in new} == {}
    assert "falls back to the real NumPy" in old["np.interp/65536"].reason


@pytest.mark.lengthy
def test_a_spread_of_them_runs_and_stays_finite(newest):
    lacking = newest.ask(messages.FindGaps(tuple(CASES), Conditions()))
    small = [one for one in CASES if one.label not in lacking and one.elements < 2**18]
    for one in small[::12]:
        try:
            with warmed(newest, one, one.backward) as session:
                assert session.ask(messages.CheckFinite()), one.label
        except NoAnswer as error:
            assert (error.gap.status, error.gap.reason[:10]) == (Status.SKIPPED, "not on cpu"), one.label


def test_the_build_says_which_functions_are_fallbacks_or_aliases(pool, newest):
    old, new = (one.ask(messages.ListOperators()) for one in (pool, newest))
    before, after = (coverage(registry, catalog.OPERATORS).namespaces["np"] for registry in (old, new))
    assert before.excluded["np.interp"] == after.excluded["np.cov"] == after.excluded["np.modf"] == FALLBACK
    assert "np.interp" in after.covered
    assert all(new[alias] == new[name] for alias, name in ALIASES.items() if "." in alias)


def test_an_output_that_is_left_unwritten_is_not_looked_at(newest):
    assert outputs(newest, catalog.CASES["np.empty/1024x1024"]) == ()
