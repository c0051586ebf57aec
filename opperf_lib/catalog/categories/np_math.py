"""The functions of `mx.np` that work element by element, and those that reduce, sort and count."""

from opperf_lib.catalog.case import ANY, MASK, POSITIVE, Case, Category, Domain, Suite, Tensor
from opperf_lib.catalog.categories.nd import twin
from opperf_lib.catalog.shorthand import SMALL_MATRIX, Input, call, constant, core, fixed, whole

_SQUARE = (512, 512)
_VECTOR = (65536,)
_INTEGERS = whole(SMALL_MATRIX, 1, 1000)
_SHIFTS = whole(SMALL_MATRIX, 0, 8)
_POSITIVE = Tensor(SMALL_MATRIX, POSITIVE)


def _unary(name: str, like: str = "", backward: bool = True) -> list[Case]:
    """Cases at a realistic size and at one element, like those of the `mx.nd` operator with this name or `like`."""
    return [twin(f"np.{name}", f"{like or name}/{shape}", backward=backward) for shape in ("1024x1024", "1")]


NP_UNARY = Category("np_unary", "Functions of one array in mx.np, element by element.", [
    _unary("abs"),
    _unary("absolute", "abs"),
    _unary("arccos"),
    _unary("arccosh"),
    _unary("arcsin"),
    _unary("arcsinh"),
    _unary("arctan"),
    _unary("arctanh"),
    _unary("around", "round"),
    call("np.around", SMALL_MATRIX, variant="decimals", backward=False, decimals=2),
    call("np.bitwise_invert", _INTEGERS, backward=False),
    call("np.bitwise_not", _INTEGERS, backward=False),
    _unary("cbrt"),
    _unary("ceil"),
    [twin("np.clip", label) for label in ("clip/1024x1024", "clip/1")],
    _unary("copy", "identity"),
    _unary("cos"),
    _unary("cosh"),
    _unary("deg2rad", "radians"),
    _unary("degrees"),
    _unary("exp"),
    _unary("expm1"),
    _unary("fabs", "abs"),
    _unary("fix"),
    _unary("floor"),
    call("np.invert", _INTEGERS, backward=False),
    call("np.isfinite", SMALL_MATRIX, backward=False),
    call("np.isinf", SMALL_MATRIX, backward=False),
    call("np.isnan", SMALL_MATRIX, backward=False),
    call("np.isneginf", SMALL_MATRIX, backward=False),
    call("np.isposinf", SMALL_MATRIX, backward=False),
    _unary("log"),
    _unary("log10"),
    _unary("log1p"),
    _unary("log2"),
    _unary("logical_not"),
    call("np.nan_to_num", SMALL_MATRIX),
    _unary("negative"),
    call("np.positive", SMALL_MATRIX, backward=False),
    _unary("rad2deg", "degrees"),
    _unary("radians"),
    _unary("reciprocal"),
    _unary("rint"),
    _unary("round"),
    _unary("round_", "round"),
    _unary("sign"),
    _unary("sin"),
    _unary("sinh"),
    _unary("sqrt"),
    _unary("square"),
    _unary("tan"),
    twin("np.tanh", "tanh/1024x1024"),
    core(twin("np.tanh", "tanh/1")),
    _unary("trunc"),
], Suite.NUMPY)


def _with_number(name: str, lhs: Input, rhs: Input, number: float, backward: bool, mirrored: bool) -> list[Case]:
    """A Python number takes a kernel of its own, and on the left a third unless the two commute."""
    right = call(f"np.{name}", lhs, number, variant="number", backward=backward)
    left = call(f"np.{name}", number, rhs, variant="number_first", backward=backward)
    return [right, left] if mirrored else [right]


def _broadcast(name: str, like: str = "", *, mirrored: bool = False) -> list[Case]:
    """Cases like those of `broadcast_NAME` or `broadcast_LIKE` of `mx.nd`, and one with a number."""
    twins = [twin(f"np.{name}", f"broadcast_{like or name}/{shape}") for shape in ("1024x1024", "1", "row_512x512")]
    return [*twins, *_with_number(name, _POSITIVE, _POSITIVE, 1.5, twins[0].backward, mirrored)]


def _binary(
    name: str, lhs: Input = SMALL_MATRIX, rhs: Input = _POSITIVE, *, backward: bool = True, mirrored: bool = False
) -> list[Case]:
    """Cases for a binary operator that `mx.nd` lacks."""
    number = 3 if lhs is _INTEGERS else 1.5
    backward = backward and lhs is not _INTEGERS
    return [call(f"np.{name}", lhs, rhs, backward=backward), *_with_number(name, lhs, rhs, number, backward, mirrored)]


_CONDITION = constant(SMALL_MATRIX, MASK, "bool")

NP_BINARY = Category("np_binary", "Functions of two arrays in mx.np, element by element.", [
    [core(one) if one.label == "np.add/1" else one for one in _broadcast("add")],
    call("np.add", SMALL_MATRIX, Tensor(SMALL_MATRIX, dtype="float64"), variant="mixed_types", backward=False),
    twin("np.add", "broadcast_add/outer_512x1"),
    _binary("arctan2", mirrored=True),
    _binary("bitwise_and", _INTEGERS, _INTEGERS),
    _binary("bitwise_left_shift", _INTEGERS, _SHIFTS, mirrored=True),
    _binary("bitwise_or", _INTEGERS, _INTEGERS),
    _binary("bitwise_right_shift", _INTEGERS, _SHIFTS, mirrored=True),
    _binary("bitwise_xor", _INTEGERS, _INTEGERS),
    call("np.copysign", SMALL_MATRIX, SMALL_MATRIX),
    _with_number("copysign", SMALL_MATRIX, SMALL_MATRIX, 1.5, backward=False, mirrored=True),  # backward always raises
    _broadcast("divide", "div", mirrored=True),
    _broadcast("equal"),
    _binary("floor_divide", backward=False, mirrored=True),
    _binary("fmax"),
    _binary("fmin"),
    _binary("fmod", mirrored=True),
    _binary("gcd", _INTEGERS, _INTEGERS),
    _broadcast("greater"),
    _broadcast("greater_equal"),
    _broadcast("hypot"),
    _binary("lcm", _INTEGERS, _INTEGERS),
    _binary("ldexp", mirrored=True),
    _broadcast("less", "lesser"),
    _broadcast("less_equal", "lesser_equal"),
    _binary("logaddexp"),
    _broadcast("logical_and"),
    _broadcast("logical_or"),
    _broadcast("logical_xor"),
    _broadcast("maximum"),
    _broadcast("minimum"),
    _broadcast("mod", mirrored=True),
    _broadcast("multiply", "mul"),
    twin("np.multiply", "broadcast_add/outer_512x1"),
    _broadcast("not_equal"),
    call("np.polyval", (8,), (64, 64)),
    _broadcast("power", mirrored=True),
    twin("np.remainder", "broadcast_mod/row_512x512"),
    _broadcast("subtract", "sub", mirrored=True),
    twin("np.true_divide", "broadcast_div/row_512x512"),
    [twin("np.where", label) for label in ("where/1024x1024", "where/1")],
    call("np.where", Tensor((1, 512, 8), MASK), (8, 512, 1), (8, 1, 1), variant="broadcast", backward=False),
    call("np.where", _CONDITION, SMALL_MATRIX, 0.5, variant="number"),
    call("np.where", _CONDITION, 0.5, SMALL_MATRIX, variant="number_first"),
    call("np.where", _CONDITION, 0.5, 1.5, variant="numbers", backward=False),
], Suite.NUMPY)


def _reduction(name: str) -> list[Case]:
    return [twin(f"np.{name}", f"{name}/{form}") for form in ("all_512x512", "axis0_512x512", "axis1_512x512", "1")]


def _along_each_axis(name: str, domain: Domain = ANY, *, backward: bool = True) -> list[Case]:
    data = Tensor(SMALL_MATRIX, domain)
    return [call(f"np.{name}", data, variant=f"axis{axis}", backward=backward, axis=axis) for axis in (0, 1)]


def _like(name: str, *forms: str, backward: bool = True) -> list[Case]:
    return [twin(f"np.{name}", f"{name}/{form}", backward=backward) for form in forms]


_REPEATING = whole(_VECTOR, 0, 1000)
_KNOTS = fixed(*(step / 16 for step in range(-32, 32)), dtype="float64")

NP_REDUCTION = Category("np_reduction", "Reductions, statistics, sorting and searching in mx.np.", [
    _along_each_axis("all", MASK, backward=False),
    twin("np.amax", "max/axis1_512x512"),
    twin("np.amin", "min/axis1_512x512"),
    _along_each_axis("any", MASK, backward=False),
    _like("argmax", "axis0_512x512", "axis1_512x512", "1"),
    _like("argmin", "axis0_512x512", "axis1_512x512", "1"),
    _like("argsort", "axis1_256x256", "65536"),
    _along_each_axis("average"),
    call("np.bincount", _REPEATING, backward=False),
    _like("cumsum", "axis0_512x512", "axis1_512x512"),
    _along_each_axis("diff"),
    call("np.ediff1d", _VECTOR),
    call("np.flatnonzero", constant(SMALL_MATRIX, MASK), backward=False),
    call("np.histogram", _VECTOR, backward=False, bins=64, range=(-2.0, 2.0)),
    call("np.interp", constant(_VECTOR, dtype="float64"), _KNOTS, constant((64,), dtype="float64"), backward=False),
    _reduction("max"),
    _reduction("mean"),
    call("np.median", (64, 256), variant="axis1", backward=False, axis=1),
    _reduction("min"),
    call("np.nonzero", constant(SMALL_MATRIX, MASK), backward=False),
    call("np.percentile", (64, 256), fixed(25, 75), variant="axis1", backward=False, axis=1),
    _reduction("prod"),
    twin("np.product", "prod/axis1_512x512"),
    call("np.quantile", (64, 256), fixed(0.25, 0.75), variant="axis1", backward=False, axis=1),
    call("np.sometrue", constant(SMALL_MATRIX, MASK), variant="axis1", backward=False, axis=1),
    _like("sort", "axis0_256x256", "axis1_256x256", backward=False),
    _along_each_axis("std", backward=False),
    _reduction("sum"),
    call("np.trace", _SQUARE),
    call("np.unique", _REPEATING, backward=False),
    call("np.unique_all", _REPEATING, backward=False),
    call("np.unique_inverse", _REPEATING, backward=False),
    call("np.unique_values", _REPEATING, backward=False),
    _along_each_axis("var", backward=False),
], Suite.NUMPY)
