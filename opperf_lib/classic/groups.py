"""Which operators each of OpPerf's functions returns, and with which cases."""

from dataclasses import replace

from opperf_lib import catalog
from opperf_lib.catalog.aliases import ALIASES
from opperf_lib.catalog.case import Case, Category, Layout, Suite
from opperf_lib.classic.usual_inputs import UNARY_OPERATORS, USUAL_CASES
from opperf_lib.measure import registry

# OpPerf files these under a second category, or under another one.
_ALSO_UNDER = {
    "unary": UNARY_OPERATORS,
    "elementwise": ("ElementWiseSum",),
    "random": ("BilinearSampler", "GridGenerator"),
    "shape": ("split",),
    "activation": ("Softmax",),
    "misc": ("SequenceLast", "SequenceMask", "SequenceReverse", "fill_element_0index", "squeeze"),
    "linalg": ("moments",),
}
# OpPerf goes backward where `_backward_<name>` is registered, with these exceptions. The python
# profiler's one figure spans both passes, so old tables compare only under the same rule.
_ALWAYS_BACKWARD = {"add_n", "concat", "Custom", "pad", "split", "stack"}
NEVER_BACKWARD = {
    "Embedding",
    "gather_nd",
    "linalg_gelqf",
    "linalg_slogdet",
    "moments",
    "SequenceLast",
    "softmax_cross_entropy",
}


def names_in(category: Category) -> list[str]:
    """The group's operators that this build has. An alias is a name of its own."""
    names = {case.operator for case in category.cases}
    names |= {alias for alias, operator in ALIASES.items() if operator in names}
    return sorted((names | set(_ALSO_UNDER.get(category.name, ()))) & registry.registered_names())


def has_backward(name: str) -> bool:
    registered = f"_backward_{name}" in registry.registered_names()
    return name in _ALWAYS_BACKWARD or (registered and name not in NEVER_BACKWARD)


def _fits_a_record(case: Case) -> bool:
    """A record shows one shape for each input, and no layout."""
    return all(one.layout is Layout.PLAIN and not one.smallest for one in case.inputs.values())


def cases_for(name: str, *, backward: bool, large: bool) -> list[Case]:
    operator = ALIASES.get(name, name)
    cases = [
        case
        for category in catalog.ND_CATEGORIES
        for case in category.cases
        if case.operator == operator and (case.suite is Suite.LARGE) == large and _fits_a_record(case)
    ]
    if not large:
        cases = USUAL_CASES.get(name) or USUAL_CASES.get(operator, cases)
    return [
        replace(
            case, operator=name, backward=backward and case.backward, train=case.train or (backward and case.backward)
        )
        for case in cases
    ]
