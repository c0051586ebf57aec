"""One spelling for an operator's registered name and for a case's name for it."""

import re
from typing import NamedTuple

from opperf_lib.catalog.aliases import ALIASES
from opperf_lib.catalog.case import Case
from opperf_lib.catalog.model import is_fused_or_int8

# What these functions call besides the operator of their own name. `python -m validation affected` finds any gap.
_ALSO_CALLS = {
    "contrib.isfinite": "_not_equal_scalar abs broadcast_equal broadcast_logical_and",
    "contrib.isinf": "_equal_scalar abs",
    "contrib.isnan": "broadcast_not_equal",
    "contrib.multi_adabelief_update": "_full",
    "contrib.multi_adamw_update": "_full",
    "contrib.multi_mp_adabelief_update": "_full",
    "contrib.multi_mp_adamw_update": "_full",
    "contrib.rand_zipfian": (
        "Cast _div_scalar _minus_scalar _mod_scalar _mul_scalar _plus_scalar _random_uniform broadcast_div exp log"
    ),
    "np.append": "Concat _npi_concatenate",
    "np.array": "_np_reshape _npx_reshape",
    "np.array_split": "_split_v2",
    "np.bitwise_invert": "_npi_bitwise_not",
    "np.broadcast_arrays": "_npi_broadcast_to",
    "np.deg2rad": "_npi_radians",
    "np.divide": "_npi_true_divide",
    "np.dsplit": "_split_v2",
    "np.fabs": "_npi_absolute",
    "np.flatnonzero": "_npi_transpose _npx_nonzero _npx_reshape",
    "np.fliplr": "_npi_flip",
    "np.flipud": "_npi_flip",
    "np.inner": "_npi_tensordot",
    "np.insert": "_npi_insert_tensor",
    "np.interp": "Cast",
    "np.invert": "_npi_bitwise_not",
    "np.linalg.diagonal": "_npi_diag",
    "np.linalg.matrix_norm": "_npi_norm",
    "np.linalg.matrix_rank": "_npi_matrix_rank_none_tol",
    "np.linalg.matrix_transpose": "SwapAxis",
    "np.linalg.outer": "_npi_tensordot_int_axes _npx_reshape",
    "np.linalg.pinv": "_npi_pinv_scalar_rcond",
    "np.linalg.svdvals": "_npi_svd",
    "np.linalg.tensordot": "_npi_tensordot_int_axes",
    "np.linalg.vecdot": "_npi_tensordot_int_axes _npx_reshape",
    "np.linalg.vector_norm": "_npi_norm _npx_reshape",
    "np.may_share_memory": "_npi_share_memory",
    "np.median": "_npi_percentile",
    "np.meshgrid": "_np_reshape _npi_broadcast_to _npx_reshape",
    "np.nonzero": "_np_transpose _npi_transpose",
    "np.ones_like": "_npi_full_like",
    "np.outer": "_np_reshape _npi_tensordot_int_axes _npx_reshape",
    "np.permute_dims": "_npi_transpose",
    "np.positive": "_npi_copy",
    "np.quantile": "_npi_multiply_scalar _npi_percentile",
    "np.rad2deg": "_npi_degrees",
    "np.random.beta": "Cast _npi_add _npi_gamma _npi_true_divide",
    "np.random.chisquare": "_npi_gamma",
    "np.random.f": "_npi_gamma _npi_multiply_scalar _npi_true_divide",
    "np.random.lognormal": "_npi_exp _npi_normal",
    "np.random.power": "_npi_powerd",
    "np.random.rand": "_npi_uniform",
    "np.random.randn": "_npi_normal",
    "np.ravel": "_npx_reshape",
    "np.remainder": "_npi_mod",
    "np.repeat": "SwapAxis _npi_repeats",
    "np.round": "_npi_around",
    "np.round_": "_npi_around",
    "np.row_stack": "_npi_vstack",
    "np.shares_memory": "_npi_share_memory",
    "np.tensordot": "_npi_tensordot_int_axes",
    "np.triu_indices": "_npi_bitwise_not _npi_transpose _npi_tri _npx_nonzero",
    "np.triu_indices_from": "_npi_bitwise_not _npi_transpose _npi_tri _npx_nonzero",
    "np.unique_all": "_npi_unique",
    "np.unique_inverse": "_npi_unique",
    "np.unique_values": "_npi_unique",
    "np.vdot": "_np_reshape _npi_tensordot_int_axes _npx_reshape",
    "np.vsplit": "_split_v2",
    "np.zeros_like": "_npi_full_like",
}
_BACKWARD = re.compile(r"^_?backward_?|_?backward(?=_)|_backward$")
_FAMILY = re.compile(r"_?(npi|npx|np)_+(.*)")
_NUMPY_MODULE = re.compile(r"^(linalg|random)_")
_NUMPY_FORM = re.compile(r"_(l|r)?scalar\d?$|_n$")


class Name(NamedTuple):
    """`np.sum` and `mx.nd.sum` are different operators, so the family is part of the name."""

    family: str  # nd, np or npx
    stem: str


REWRITTEN = Name("graph", "fused or int8")


def plain(registered: str) -> Name:
    """A backward operator gets the name of its forward one, and a variant for scalars that of the main one."""
    forward = _BACKWARD.sub("", registered)
    if match := _FAMILY.fullmatch(forward):
        stem = _NUMPY_FORM.sub("", _NUMPY_MODULE.sub("", match[2]))
        return Name("npx" if match[1] == "npx" else "np", stem.lower())
    bare = forward.lstrip("_").removeprefix("sparse_")
    return Name("nd", ALIASES.get(bare, bare).lower())


def names_of(case: Case) -> set[Name]:
    """The operators that a case runs."""
    if case.graph_operators is not None:
        return {*map(plain, case.graph_operators), *([REWRITTEN] if case.is_rewritten else [])}
    operator = ALIASES.get(case.operator, case.operator)
    own = plain(operator.replace(".", "_"))
    names = {own, *map(plain, _ALSO_CALLS.get(operator, "").split())}
    if operator.startswith("npx.random."):
        names.add(Name("np", own.stem))
    if operator.startswith("contrib.") and operator.endswith("_update"):  # wrappers of operators without the prefix
        names.add(plain(operator.removeprefix("contrib.")))
    # With the scalar on the left, subtract calls rsubtract.
    return names | {Name("np", f"r{name.stem}") for name in names if name.family == "np"}


def names_for(registered: str) -> set[Name]:
    """Which operators replace a fused or int8 model's layers is up to the build, so each counts for all."""
    is_rewritten = is_fused_or_int8(registered) or "quantize" in registered
    return {plain(registered), *([REWRITTEN] if is_rewritten else [])}
