"""The functions of `mx.np` that make, reshape, index, join and split arrays."""

from opperf_lib.catalog.case import Case, Category, Suite
from opperf_lib.catalog.categories.nd import twin
from opperf_lib.catalog.shorthand import (
    FEATURES,
    MATRIX,
    SMALL_MATRIX,
    TINY,
    Input,
    call,
    indices,
    made,
    unchecked,
    whole,
)

_SQUARE = (512, 512)
_CUBE = (64, 64, 64)
_LENGTH = 65536
_VECTOR = (_LENGTH,)
_THREE: list[Input] = [SMALL_MATRIX] * 3
_ROWS = whole((16,), 0, 255, "int64")

NP_CREATION = Category("np_creation", "Functions of mx.np that make an array.", [
    made("np.arange", _VECTOR, _LENGTH),
    call("np.array", SMALL_MATRIX, backward=False),
    call("np.asarray", SMALL_MATRIX, backward=False),
    made("np.blackman", _VECTOR, _LENGTH),
    call("np.diag_indices_from", SMALL_MATRIX, backward=False),
    unchecked(made("np.empty", MATRIX, shape=MATRIX)),
    unchecked(call("np.empty_like", SMALL_MATRIX, backward=False)),
    made("np.eye", _SQUARE, 512),
    made("np.full", MATRIX, shape=MATRIX, fill_value=1.5),
    call("np.full_like", MATRIX, 1.5, backward=False),
    made("np.hamming", _VECTOR, _LENGTH),
    made("np.hanning", _VECTOR, _LENGTH),
    made("np.identity", _SQUARE, 512),
    made("np.indices", (2, 128, 128), (128, 128), dtype="int32"),
    made("np.linspace", _VECTOR, 0, 1, _LENGTH),
    made("np.logspace", _VECTOR, 0, 1, _LENGTH),
    call("np.meshgrid", (256,), (256,), backward=False),
    [made("np.ones", shape, shape=shape) for shape in (MATRIX, TINY)],
    [twin("np.ones_like", label) for label in ("ones_like/1024x1024", "ones_like/1")],
    made("np.tri", _SQUARE, 512),
    made("np.tril_indices", SMALL_MATRIX, 256),
    made("np.triu_indices", SMALL_MATRIX, 256),
    call("np.triu_indices_from", SMALL_MATRIX, backward=False),
    [made("np.zeros", shape, shape=shape) for shape in (MATRIX, TINY)],
    [twin("np.zeros_like", label) for label in ("zeros_like/1024x1024", "zeros_like/1")],
], Suite.NUMPY)


def _like(name: str, *forms: str) -> list[Case]:
    return [twin(f"np.{name}", f"{name}/{form}") for form in forms]


_MARGIN = ((0, 0), (0, 0), (2, 2), (2, 2))

NP_ARRAYS = Category("np_arrays", "Functions of mx.np that reshape, index, join and split.", [
    call("np.append", SMALL_MATRIX, SMALL_MATRIX, variant="axis0", axis=0),
    call("np.array_split", MATRIX, 3, variant="axis1", axis=1),
    call("np.atleast_1d", SMALL_MATRIX, backward=False),
    call("np.atleast_2d", _VECTOR, backward=False),
    call("np.atleast_3d", SMALL_MATRIX, backward=False),
    call("np.broadcast_arrays", (1, 256), (256, 1)),
    _like("broadcast_to", "1x512", "1x32x1x1"),
    call("np.column_stack", _THREE),
    call("np.concat", _THREE, variant="axis1", axis=1),
    call("np.concatenate", _THREE, variant="axis1", axis=1),
    call("np.concatenate", [_SQUARE] * 3, variant="axis0", axis=0),
    call("np.concatenate", [TINY] * 2),
    call("np.delete", SMALL_MATRIX, _ROWS, variant="axis0", backward=False, axis=0),
    _like("diag", "256x256", "512"),
    call("np.diagflat", (512,)),
    call("np.diagonal", SMALL_MATRIX),
    call("np.dsplit", _CUBE, 4),
    call("np.dstack", _THREE),
    _like("expand_dims", "1024x1024", "1"),
    call("np.fill_diagonal", _SQUARE, 1.5, backward=False),
    _like("flip", "axis0_512x512", "axis1_512x512"),
    call("np.fliplr", _SQUARE),
    call("np.flipud", _SQUARE),
    call("np.hsplit", MATRIX, 4),
    call("np.hstack", _THREE),
    call("np.insert", SMALL_MATRIX, 128, (256,), variant="axis0", backward=False, axis=0),
    call("np.insert", SMALL_MATRIX, _ROWS, (16, 256), variant="rows", backward=False, axis=0),
    call("np.may_share_memory", SMALL_MATRIX, SMALL_MATRIX, backward=False),
    call("np.moveaxis", _CUBE, 0, 2),
    [call("np.pad", FEATURES, variant=mode, backward=mode == "constant", pad_width=_MARGIN, mode=mode)
     for mode in ("constant", "edge", "reflect")],
    twin("np.permute_dims", "transpose/201_64x64x64"),
    call("np.ravel", MATRIX),
    _like("repeat", "axis0_256x256", "axis1_256x256"),
    call("np.repeat", (2048,), variant="vector", repeats=3, axis=0),
    [call("np.reshape", shape, newshape=(-1,)) for shape in (MATRIX, TINY)],
    call("np.resize", SMALL_MATRIX, backward=False, new_shape=(128, 1024)),
    call("np.roll", SMALL_MATRIX, 16, variant="axis1", axis=1),
    call("np.rollaxis", _CUBE, 2),
    call("np.rot90", SMALL_MATRIX),
    call("np.row_stack", _THREE),
    call("np.shares_memory", SMALL_MATRIX, SMALL_MATRIX, backward=False),
    [call("np.split", MATRIX, 4, variant=f"axis{axis}", axis=axis) for axis in (0, 1)],
    _like("squeeze", "1024x1x1024"),
    [call("np.stack", [_SQUARE] * 3, variant=f"axis{axis}", axis=axis) for axis in (0, 2)],
    call("np.swapaxes", _CUBE, 0, 1, variant="01"),
    call("np.swapaxes", _CUBE, 1, 2, variant="12"),
    twin("np.take", "take/axis0_1024x128", axis=0),
    _like("take", "axis1_256x256"),
    _like("tile", "128x128"),
    _like("transpose", "1024x1024", "1x1", "021_64x64x64", "201_64x64x64", "heads_8x128x8x32"),
    call("np.tril", _SQUARE),
    call("np.triu", _SQUARE),
    call("np.unravel_index", indices(_VECTOR, 2**20, "int64"), backward=False, shape=MATRIX),
    call("np.vsplit", MATRIX, 4),
    call("np.vstack", _THREE),
], Suite.NUMPY)
