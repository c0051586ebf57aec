"""Runs cases and categories, and shapes the results as OpPerf's records."""

import inspect
import logging
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from opperf_lib.catalog.case import Case, Category
from opperf_lib.classic import figures, groups, isolation
from opperf_lib.classic.options import PARAMETERS, Options, name_arguments
from opperf_lib.measure import binding
from opperf_lib.records import NoResult, Status

log = logging.getLogger(__name__)

Record = dict[str, Any]
Results = dict[str, list[Record]]

_NO_CASE = NoResult(Status.SKIPPED, "the catalogue has no case for it")


def record(
    name: str,
    case: Case,
    options: Options,
    shown: Mapping[str, Any] | None = None,
    function: Callable[..., Any] | None = None,
) -> Record:
    """A `function` is one that only the caller's process has, so it is measured there."""

    def measure(what: Case) -> figures.Figures | NoResult:
        return (
            figures.measure(name, what, options, function)
            if function
            else isolation.helper.measure(name, what, options)
        )

    answer = measure(case)
    if isinstance(answer, NoResult) and answer.status is Status.SKIPPED and case.backward:
        answer = measure(replace(case, backward=False))  # it may lack only the gradient
    return _record(name, inputs_of(case) if shown is None else shown, answer)


def run_operators(backward_by_name: Mapping[str, bool], options: Options) -> Results:
    results = {}
    for name, backward in backward_by_name.items():
        log.info("Measuring %s", name)
        cases = groups.cases_for(name, backward=backward, large=options.large)
        if cases or not options.large:
            results[name] = [record(name, case, options) for case in fitting(cases)] or [_record(name, {}, _NO_CASE)]
    return results


def fitting(cases: list[Case]) -> list[Case]:
    """A case written for another release's form of the operator is no concern of this one's report."""
    return list(filter(binding.fits, cases)) or cases


def run_categories(categories: tuple[Category, ...], options: Options) -> Results:
    return run_operators(
        {name: groups.has_backward(name) for category in categories for name in groups.names_in(category)}, options
    )


def category_function(name: str, *categories: Category, order: Iterable[str] = PARAMETERS) -> Callable[..., Results]:
    def run(*args: Any, **kwargs: Any) -> Results:
        return run_categories(categories, Options.of(**name_arguments(args, kwargs)))

    run.__name__ = run.__qualname__ = name
    run.__doc__ = f"Returns {{operator: [record]}} for: {', '.join(category.name for category in categories)}."
    vars(run)["__signature__"] = inspect.Signature([PARAMETERS[key] for key in order])
    return run


def inputs_of(case: Case) -> Record:
    """The inputs as a record shows them, and as `run_performance_test` takes them."""
    shapes = {key: tensor.shape for key, tensor in case.inputs.items()}
    numbered = [shapes.pop(key) for key in list(shapes) if re.fullmatch(r"args\d+", key)]
    return {**({"args": numbered} if numbered else {}), **shapes, **case.attrs}


def _record(name: str, inputs: Mapping[str, Any], answer: figures.Figures | NoResult) -> Record:
    if not isinstance(answer, NoResult):
        return {"inputs": dict(inputs), **answer}
    log.warning("%s %s: %s", name, answer.status, answer.reason)
    return {"inputs": dict(inputs), "status": str(answer.status), "reason": answer.reason}
