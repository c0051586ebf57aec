"""The built-in cases, by category and by label. Use these names through `opperf_lib.catalog`."""

from collections.abc import Container

from opperf_lib.catalog.case import Case, Suite
from opperf_lib.catalog.categories.arithmetic import BINARY_MISC, BROADCAST, ELEMENTWISE, ROUNDING, UNARY
from opperf_lib.catalog.categories.arrays import EXPANDING, INDEXING, JOIN_SPLIT, REARRANGE, SHAPE
from opperf_lib.catalog.categories.contrib import CONTRIB_MISC, CONTRIB_OPTIMIZER, CONTRIB_TRANSFORMER
from opperf_lib.catalog.categories.framework import FRAMEWORK
from opperf_lib.catalog.categories.layers import ACTIVATION, LOSS, NN_BASIC
from opperf_lib.catalog.categories.matrices import GEMM, LINALG
from opperf_lib.catalog.categories.misc import MISC
from opperf_lib.catalog.categories.models import MODELS
from opperf_lib.catalog.categories.nd import ND_CATEGORIES
from opperf_lib.catalog.categories.np_arrays import NP_ARRAYS, NP_CREATION
from opperf_lib.catalog.categories.np_linalg import NP_LINALG
from opperf_lib.catalog.categories.np_math import NP_BINARY, NP_REDUCTION, NP_UNARY
from opperf_lib.catalog.categories.np_random import NP_RANDOM
from opperf_lib.catalog.categories.npx import NPX_LAYERS, NPX_MISC
from opperf_lib.catalog.categories.optimizers import OPTIMIZER
from opperf_lib.catalog.categories.quantized import CONTRIB_QUANTIZED
from opperf_lib.catalog.categories.reductions import REDUCTION, SORTING
from opperf_lib.catalog.categories.sampling import RANDOM
from opperf_lib.catalog.categories.sparse import SPARSE
from opperf_lib.catalog.categories.vision import CONTRIB_VISION, IMAGE
from opperf_lib.catalog.categories.windows import CONVOLUTION, DECONVOLUTION, POOLING
from opperf_lib.catalog.kinds import OPERATOR

CATEGORIES = (
    *ND_CATEGORIES, SPARSE,
    NP_UNARY, NP_BINARY, NP_REDUCTION, NP_CREATION, NP_ARRAYS, NP_LINALG, NP_RANDOM, NPX_LAYERS, NPX_MISC,
    CONTRIB_VISION, CONTRIB_TRANSFORMER, CONTRIB_QUANTIZED, CONTRIB_OPTIMIZER, CONTRIB_MISC, IMAGE,
    MODELS, FRAMEWORK,
)  # fmt: skip
USER_CATEGORY = "user"

CASES = {case.label: case for category in CATEGORIES for case in category.cases}
OPERATORS = frozenset(case.operator for case in CASES.values() if case.kind == OPERATOR)
_CATEGORY_NAMES = {case.label: category.name for category in CATEGORIES for case in category.cases}


def is_built_in(case: Case) -> bool:
    """A user's case may have a label that the catalogue took later. It stays the user's."""
    return case.origin is None and case.label in CASES


def category_of(label: str, own_labels: Container[str] = ()) -> str:
    """`own_labels` are those of the user's cases, which win over the catalogue's."""
    return USER_CATEGORY if label in own_labels else _CATEGORY_NAMES.get(label, USER_CATEGORY)


def suite_cases(suite: Suite) -> list[Case]:
    """A suite also includes the core cases of its categories. The large one stands apart."""
    return [
        case
        for category in CATEGORIES
        for case in category.cases
        if case.suite is suite or (case.suite is Suite.CORE and category.suite is suite)
    ]


__all__ = [
    "ACTIVATION", "BINARY_MISC", "BROADCAST", "CASES", "CATEGORIES", "CONTRIB_MISC", "CONTRIB_OPTIMIZER",
    "CONTRIB_QUANTIZED", "CONTRIB_TRANSFORMER", "CONTRIB_VISION", "CONVOLUTION", "DECONVOLUTION", "ELEMENTWISE",
    "EXPANDING", "FRAMEWORK", "GEMM", "IMAGE", "INDEXING", "JOIN_SPLIT", "LINALG", "LOSS", "MISC", "MODELS",
    "ND_CATEGORIES", "NN_BASIC", "NPX_LAYERS", "NPX_MISC", "NP_ARRAYS", "NP_BINARY", "NP_CREATION",
    "NP_LINALG", "NP_RANDOM", "NP_REDUCTION", "NP_UNARY", "OPERATORS", "OPTIMIZER", "POOLING", "RANDOM", "REARRANGE",
    "REDUCTION", "ROUNDING", "SHAPE", "SORTING", "SPARSE", "UNARY", "USER_CATEGORY",
    "category_of", "is_built_in", "suite_cases",
]  # fmt: skip
