"""Operators that fit no other category."""

from opperf_lib.catalog.case import POSITIVE, Category, Tensor
from opperf_lib.catalog.shorthand import (
    FEATURES,
    HUGE,
    MATRIX,
    SMALL_MATRIX,
    TINY,
    case,
    core,
    elementwise,
    large,
    several,
)

CUSTOM_OP_TYPE = "opperf_add_one"

_SQUARE = (512, 512)
_PER_LAYER = Tensor((256,), POSITIVE, "float32")
_LAYER_RATES = dict.fromkeys(("lrs", "weights_sum_sq", "grads_sum_sq", "wds"), _PER_LAYER)

MISC = Category("misc", "Operators that fit no other category.", [
    core(case("add_n", several(4, SMALL_MATRIX))),
    case("add_n", several(4, MATRIX)),
    case("add_n", several(2, TINY)),
    elementwise("clip", a_min=-1.0, a_max=1.0),
    case("cumsum", {"a": _SQUARE}, "axis0", axis=0),
    case("cumsum", {"a": _SQUARE}, "axis1", axis=1),
    case("all_finite", MATRIX, backward=False),
    large(case("all_finite", HUGE)),
    case("multi_all_finite", several(4, _SQUARE), backward=False, num_arrays=4),
    case("multi_sum_sq", several(4, _SQUARE), backward=False, num_arrays=4),
    case("multi_lars", _LAYER_RATES, backward=False, eta=0.001, eps=1e-8),
    case("reset_arrays", several(4, _SQUARE), backward=False, num_arrays=4),
    case("cast_storage", Tensor(_SQUARE, density=0.1), "to_csr", stype="csr", backward=False),
    case("cast_storage", Tensor(_SQUARE, density=0.1), "to_row_sparse", stype="row_sparse", backward=False),
    case("cast_storage", Tensor(_SQUARE, storage="csr", density=0.1), "from_csr", stype="default", backward=False),
    case("cast_storage", _SQUARE, "dense", stype="default"),
    case("UpSampling", several(1, FEATURES), "nearest", scale=2, sample_type="nearest"),
    case("UpSampling", {"args0": (4, 8, 28, 28), "args1": (8, 1, 4, 4)}, "bilinear",
         scale=2, sample_type="bilinear", num_filter=8, num_args=2),
    case("Crop", several(1, FEATURES), h_w=(20, 20), center_crop=True),
    case("Custom", several(1, _SQUARE), op_type=CUSTOM_OP_TYPE),
    case("Custom", several(1, TINY), op_type=CUSTOM_OP_TYPE),
])
