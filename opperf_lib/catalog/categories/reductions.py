"""Reductions, sorting and searching."""

from opperf_lib.catalog.case import ANY, Case, Category, Domain, Tensor
from opperf_lib.catalog.shorthand import FEATURES, HUGE, MATRIX, SMALL_MATRIX, TINY, case, core, large

_SQUARE = (512, 512)
_NEAR_ONE = Domain(0.999, 1.001)  # long products neither overflow nor reach the denormals


def _reduction(operator: str, domain: Domain = ANY) -> list[Case]:
    data = Tensor(_SQUARE, domain)
    return [
        case(operator, data, "all"),
        case(operator, data, "axis0", axis=0),
        case(operator, data, "axis1", axis=1),
        case(operator, Tensor(TINY, domain)),
        large(case(operator, Tensor(HUGE, domain), "axis1", axis=1)),
    ]


REDUCTION = Category("reduction", "Sums, products, extremes and norms, over all axes or some.", [
    _reduction("sum"),
    core(case("sum", MATRIX, "axis1", axis=1)),
    case("sum", FEATURES, "per_channel", axis=(0, 2, 3)),
    case("sum", (32, 128, 64), "middle", axis=1),
    case("sum", (128, 1024, 2), "short_axis", axis=2),
    _reduction("mean"),
    case("mean", FEATURES, "spatial", axis=(2, 3), keepdims=True),
    _reduction("max"),
    _reduction("min"),
    _reduction("nansum"),
    _reduction("prod", _NEAR_ONE),
    _reduction("nanprod", _NEAR_ONE),
    _reduction("norm"),
    case("norm", _SQUARE, "l1_axis1", ord=1, axis=1),
    case("moments", _SQUARE, "axis0", axes=(0,)),
    case("moments", _SQUARE, "axis1", axes=(1,)),
])


def _search(operator: str) -> list[Case]:
    return [
        case(operator, _SQUARE, "axis0", backward=False, axis=0),
        case(operator, _SQUARE, "axis1", backward=False, axis=1),
        case(operator, TINY, backward=False, axis=0),
        large(case(operator, HUGE, "axis1", axis=1)),
    ]


SORTING = Category("sorting", "Sorting and searching.", [
    case("sort", SMALL_MATRIX, "axis1", axis=1),
    case("sort", SMALL_MATRIX, "axis0", axis=0),
    case("argsort", SMALL_MATRIX, "axis1", backward=False, axis=1),
    case("argsort", (65536,), backward=False),
    core(case("topk", (64, 1000), "k5", k=5, ret_typ="value")),
    case("topk", (64, 1000), "k500", k=500, ret_typ="value"),
    case("topk", SMALL_MATRIX, "indices_axis0", backward=False, k=5, axis=0),
    _search("argmax"),
    _search("argmin"),
    case("argmax_channel", _SQUARE, backward=False),
])
