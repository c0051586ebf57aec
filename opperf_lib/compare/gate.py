"""Which results fail a check."""

from collections.abc import Collection

from opperf_lib.compare.comparison import Comparison, Result
from opperf_lib.compare.verdicts import Verdict
from opperf_lib.errors import BadInput, suggestion

FAIL_ON = ("worse", "unsure", "output")


def check_words(fail_on: Collection[str]) -> None:
    if word := min(set(fail_on) - set(FAIL_ON), default=None):
        raise BadInput(f'cannot fail on "{word}": use {", ".join(FAIL_ON)}.{suggestion(word, FAIL_ON)}')


def fails(result: Result, fail_on: Collection[str] = ()) -> bool:
    """`worse` and `broken` always fail, unless accepted. The words in `fail_on` add to them."""
    if not result.stands_alone:
        return False
    is_unsure = "unsure" in fail_on and result.verdict is Verdict.UNSURE
    return result.is_alarm or result.disagrees or is_unsure or ("output" in fail_on and result.is_wrong)


def failures(comparison: Comparison, fail_on: Collection[str] = ()) -> list[Result]:
    return [result for result in comparison.results if fails(result, fail_on)]


def judged_nothing(comparison: Comparison) -> bool:
    """An empty comparison had nothing to judge, and a shard may hold only what neither side has."""
    results = comparison.without_leads.results
    has_numbers = any(result.verdict is not Verdict.SKIPPED for result in results)
    return bool(results) and not comparison.shard and not has_numbers
