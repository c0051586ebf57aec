"""What to measure: the built-in cases, by category and by label."""

from opperf_lib.catalog.case import Case, Category, Suite
from opperf_lib.catalog.categories.arithmetic import BINARY_MISC, BROADCAST, ELEMENTWISE, ROUNDING, UNARY
from opperf_lib.catalog.categories.arrays import EXPANDING, INDEXING, JOIN_SPLIT, REARRANGE, SHAPE
from opperf_lib.catalog.categories.layers import ACTIVATION, LOSS, NN_BASIC
from opperf_lib.catalog.categories.matrices import GEMM, LINALG
from opperf_lib.catalog.categories.misc import MISC
from opperf_lib.catalog.categories.optimizers import OPTIMIZER
from opperf_lib.catalog.categories.reductions import REDUCTION, SORTING
from opperf_lib.catalog.categories.sampling import RANDOM
from opperf_lib.catalog.categories.windows import CONVOLUTION, DECONVOLUTION, POOLING

CATEGORIES = (
    UNARY, BROADCAST, ELEMENTWISE, BINARY_MISC, GEMM, RANDOM, REDUCTION, SORTING, INDEXING,
    REARRANGE, SHAPE, EXPANDING, ROUNDING, JOIN_SPLIT, NN_BASIC, ACTIVATION, POOLING,
    CONVOLUTION, DECONVOLUTION, OPTIMIZER, LOSS, MISC, LINALG,
)  # fmt: skip
USER_CATEGORY = "user"

CASES = {case.label: case for category in CATEGORIES for case in category.cases}
OPERATORS = frozenset(case.operator for case in CASES.values())
_CATEGORY_NAMES = {case.label: category.name for category in CATEGORIES for case in category.cases}


def category_of(label: str) -> str:
    return _CATEGORY_NAMES.get(label, USER_CATEGORY)


def suite_cases(suite: Suite) -> list[Case]:
    """The full suite includes the core one; the large one stands apart."""
    included = {suite, Suite.CORE} if suite is Suite.FULL else {suite}
    return [case for case in CASES.values() if case.suite in included]


__all__ = [
    "ACTIVATION", "BINARY_MISC", "BROADCAST", "CASES", "CATEGORIES", "CONVOLUTION",
    "DECONVOLUTION", "ELEMENTWISE", "EXPANDING", "GEMM", "INDEXING", "JOIN_SPLIT", "LINALG",
    "LOSS", "MISC", "NN_BASIC", "OPERATORS", "OPTIMIZER", "POOLING", "RANDOM", "REARRANGE",
    "REDUCTION", "ROUNDING", "SHAPE", "SORTING", "UNARY", "USER_CATEGORY", "Case", "Category",
    "Suite", "category_of", "suite_cases",
]  # fmt: skip
