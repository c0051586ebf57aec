"""Operators that index, move, reshape, repeat, join and split."""

from opperf_lib.catalog.case import MASK, Category, Domain, Tensor
from opperf_lib.catalog.layouts import in_both_layouts
from opperf_lib.catalog.shorthand import (
    FEATURES,
    HUGE,
    MATRIX,
    ONE_IMAGE,
    SMALL_MATRIX,
    TINY,
    case,
    constant,
    core,
    elementwise,
    indices,
    large,
    several,
)

INDEXING = Category("indexing", "Slicing, gathering and scattering.", [
    case("slice", MATRIX, begin=(128, 128), end=(896, 896)),
    case("slice", MATRIX, "strided", begin=(0, 0), end=(1024, 1024), step=(2, 2)),
    case("slice", TINY, begin=(0,), end=(1,)),
    large(case("slice", HUGE, begin=(2**16 - 1024, 0), end=(2**16, 2**16))),
    case("slice_axis", MATRIX, "axis0", axis=0, begin=128, end=896),
    case("slice_axis", MATRIX, "axis1", axis=1, begin=128, end=896),
    case("slice_like", {"data": MATRIX, "shape_like": constant((768, 768))}),
    core(case("take", {"a": (1024, 128), "indices": indices((1024,), 1024)}, "axis0")),
    case("take", {"a": SMALL_MATRIX, "indices": indices((256,), 256)}, "axis1", axis=1),
    case("batch_take", {"a": MATRIX, "indices": indices((1024,), 1024, "int32")}, backward=False),
    case("pick", {"data": MATRIX, "index": indices((1024,), 1024)}, "axis1", axis=1),
    case("pick", {"data": MATRIX, "index": indices((1024,), 1024)}, "axis0", axis=0),
    case("where", {"condition": constant(MATRIX, MASK), "x": MATRIX, "y": MATRIX}),
    case("where", {"condition": constant(TINY, MASK), "x": TINY, "y": TINY}),
    case("one_hot", {"indices": indices((1024,), 1000)}, backward=False, depth=1000),
    case("gather_nd", {"data": MATRIX, "indices": indices((2, 65536), 1024)}),
    case("scatter_nd", {"data": (65536,), "indices": indices((2, 65536), 1024)}, shape=MATRIX),
    case("ravel_multi_index", indices((2, 65536), 1024), backward=False, shape=MATRIX),
    case("unravel_index", indices((65536,), 2**20), backward=False, shape=MATRIX),
])

_QUANTIZED = {
    "data": Tensor(MATRIX, Domain(-127, 127, whole=True), "int8"),
    "min_data": Tensor(TINY, dtype="float32", values=(-1,)),
    "max_data": Tensor(TINY, dtype="float32", values=(1,)),
}

REARRANGE = Category("rearrange", "Transposes and other moves of axes.", [
    core(case("transpose", MATRIX)),
    case("transpose", (1, 1)),
    case("transpose", (64, 64, 64), "021", axes=(0, 2, 1)),
    case("transpose", (64, 64, 64), "201", axes=(2, 0, 1)),
    in_both_layouts(case("transpose", FEATURES, "to_nhwc", axes=(0, 2, 3, 1))),
    in_both_layouts(case("transpose", ONE_IMAGE, "to_nhwc", axes=(0, 2, 3, 1))),
    case("transpose", (8, 128, 8, 32), "heads", axes=(0, 2, 1, 3)),
    large(case("transpose", HUGE)),
    case("quantized_transpose", _QUANTIZED, backward=False),
    case("swapaxes", (64, 64, 64), "01", dim1=0, dim2=1),
    case("swapaxes", (64, 64, 64), "12", dim1=1, dim2=2),
    case("flip", (512, 512), "axis0", axis=0),
    case("flip", (512, 512), "axis1", axis=1),
    case("depth_to_space", FEATURES, block_size=2),
    case("space_to_depth", FEATURES, block_size=2),
])

SHAPE = Category("shape", "Operators that change or report a shape.", [
    core(case("diag", SMALL_MATRIX)),
    case("diag", (512,)),
    elementwise("reshape", shape=(-1,)),
    case("quantized_reshape", _QUANTIZED, backward=False, shape=(512, 2048)),
    in_both_layouts(case("flatten", FEATURES)),
    case("flatten", (1, 1)),
    case("squeeze", {"args0": (1024, 1, 1024)}),
    elementwise("size_array", backward=False),
    elementwise("shape_array", backward=False),
])

_MARGIN = (0, 0, 0, 0, 2, 2, 2, 2)

EXPANDING = Category("expanding", "Broadcasting, repeating and padding.", [
    case("broadcast_axis", (1, 512), "axis0", axis=0, size=512),
    case("broadcast_axis", (512, 1), "axis1", axis=1, size=512),
    case("broadcast_to", (1, 512), shape=(512, 512)),
    case("broadcast_to", (1, 32, 1, 1), shape=FEATURES),
    large(case("broadcast_to", (1, 2**16), shape=HUGE)),
    case("broadcast_like", {"lhs": (512, 1), "rhs": constant((512, 512))}),
    case("repeat", SMALL_MATRIX, "axis0", repeats=2, axis=0),
    case("repeat", SMALL_MATRIX, "axis1", repeats=2, axis=1),
    core(case("tile", (128, 128), reps=(2, 2))),
    case("pad", FEATURES, "constant", mode="constant", pad_width=_MARGIN),
    case("pad", FEATURES, "edge", mode="edge", pad_width=_MARGIN),
    case("pad", FEATURES, "reflect", mode="reflect", pad_width=_MARGIN),
    elementwise("expand_dims", axis=0),
])

JOIN_SPLIT = Category("join_split", "Joining arrays and splitting them.", [
    core(case("concat", several(3, SMALL_MATRIX), "axis1", dim=1)),
    case("concat", several(3, (512, 512)), "axis0", dim=0),
    in_both_layouts(case("concat", several(4, FEATURES), "channels", dim=1), *several(4, FEATURES)),
    in_both_layouts(case("concat", several(2, ONE_IMAGE), "channels", dim=1), "args0", "args1"),
    case("concat", several(3, (1, 64, 384, 2)), "narrow", dim=1),
    case("concat", several(2, TINY), dim=0),
    large(case("concat", several(2, (2**15, 2**16)), "axis0", dim=0)),
    case("stack", several(3, (512, 512)), "axis0", axis=0),
    case("stack", several(3, (512, 512)), "axis2", axis=2),
    case("split", MATRIX, "axis0", num_outputs=4, axis=0),
    case("split", MATRIX, "axis1", num_outputs=4, axis=1),
])
