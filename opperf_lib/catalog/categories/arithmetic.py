"""Operators that work element by element, on one input or two."""

from opperf_lib.catalog.case import ANY, POSITIVE, UNIT, Case, Category, Domain, Tensor
from opperf_lib.catalog.layouts import in_both_layouts
from opperf_lib.catalog.shorthand import (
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

UNARY = Category("unary", "Functions of one input, element by element, and casts.", [
    elementwise("abs"),
    elementwise("arccos", UNIT),
    elementwise("arccosh", Domain(1.5, 10)),
    elementwise("arcsin", UNIT),
    elementwise("arcsinh"),
    elementwise("arctan"),
    elementwise("arctanh", UNIT),
    elementwise("BlockGrad", backward=False),
    elementwise("cbrt", POSITIVE),
    elementwise("cos"),
    elementwise("cosh"),
    elementwise("degrees"),
    elementwise("digamma", POSITIVE),
    elementwise("erf"),
    elementwise("erfinv", UNIT),
    elementwise("exp"),
    elementwise("expm1"),
    elementwise("gamma", POSITIVE),
    elementwise("gammaln", POSITIVE),
    elementwise("identity"),
    elementwise("log", POSITIVE),
    elementwise("log10", POSITIVE),
    elementwise("log1p", POSITIVE),
    elementwise("log2", POSITIVE),
    elementwise("log_sigmoid"),
    elementwise("logical_not", backward=False),
    elementwise("make_loss"),
    elementwise("mish"),
    elementwise("negative"),
    elementwise("ones_like", backward=False),
    elementwise("radians"),
    elementwise("rcbrt", POSITIVE),
    elementwise("reciprocal", POSITIVE),
    elementwise("relu", in_core=(MATRIX,)),
    elementwise("rsqrt", POSITIVE),
    elementwise("sigmoid"),
    elementwise("sign"),
    elementwise("sin"),
    elementwise("sinh"),
    elementwise("softsign"),
    elementwise("sqrt", POSITIVE),
    elementwise("square"),
    elementwise("tan", UNIT),
    elementwise("tanh", in_core=(MATRIX, TINY)),
    elementwise("zeros_like", backward=False),
    elementwise("cast", dtype="float16"),
    case("cast", MATRIX, "to_int32", dtype="int32", backward=False),
    elementwise("amp_cast", dtype="float16"),
    case("amp_multicast", several(2, MATRIX), num_outputs=2),
])

ROUNDING = Category("rounding", "Rounding to whole numbers.", [
    elementwise("ceil", backward=False),
    elementwise("fix", backward=False),
    elementwise("floor", backward=False),
    elementwise("rint", backward=False),
    elementwise("round", backward=False, in_core=(MATRIX,)),
    elementwise("trunc", backward=False),
])


def _binary(operator: str, lhs: Domain = ANY, rhs: Domain = ANY, backward: bool = True) -> list[Case]:
    usual, tiny, huge = (
        case(operator, {"lhs": Tensor(shape, lhs), "rhs": Tensor(shape, rhs)}, backward=backward)
        for shape in (MATRIX, TINY, HUGE)
    )
    return [usual, tiny, large(huge)]


def _broadcast(operator: str, lhs: Domain = ANY, rhs: Domain = ANY, backward: bool = True) -> list[Case]:
    """Equal shapes take the element-wise kernel, so a row is broadcast as well."""
    row = {"lhs": Tensor((512, 512), lhs), "rhs": Tensor((1, 512), rhs)}
    return [*_binary(operator, lhs, rhs, backward), case(operator, row, "row", backward=backward)]


BROADCAST = Category("broadcast", "Functions of two inputs whose shapes are broadcast.", [
    _broadcast("broadcast_add"),
    core(case("broadcast_add", {"lhs": SMALL_MATRIX, "rhs": (256, 1)}, "column")),
    case("broadcast_add", {"lhs": (512, 512), "rhs": (1, 1)}, "scalar"),
    case("broadcast_add", {"lhs": (1, 128), "rhs": (512, 128)}, "row_first"),
    case("broadcast_add", {"lhs": (512, 1), "rhs": (1, 512)}, "outer"),
    case("broadcast_add", {"lhs": (8, 32, 28, 28), "rhs": (1, 32, 1, 1)}, "channel"),
    _broadcast("broadcast_sub"),
    _broadcast("broadcast_mul"),
    case("broadcast_mul", {"lhs": (512, 512), "rhs": (512, 1)}, "column"),
    case("broadcast_mul", {"lhs": (8, 32, 28, 28), "rhs": (8, 32, 1, 1)}, "channel"),
    _broadcast("broadcast_div", rhs=POSITIVE),
    _broadcast("broadcast_mod", rhs=POSITIVE),
    _broadcast("broadcast_power", lhs=POSITIVE),
    _broadcast("broadcast_hypot", rhs=POSITIVE),
    _broadcast("broadcast_maximum"),
    _broadcast("broadcast_minimum"),
    _broadcast("broadcast_equal", backward=False),
    _broadcast("broadcast_not_equal", backward=False),
    _broadcast("broadcast_greater", backward=False),
    _broadcast("broadcast_greater_equal", backward=False),
    _broadcast("broadcast_lesser", backward=False),
    _broadcast("broadcast_lesser_equal", backward=False),
    _broadcast("broadcast_logical_and", backward=False),
    _broadcast("broadcast_logical_or", backward=False),
    _broadcast("broadcast_logical_xor", backward=False),
])

_SPARSE_ROWS = Tensor(MATRIX, storage="row_sparse", density=0.1)

ELEMENTWISE = Category("elementwise", "Arithmetic on two inputs of one shape.", [
    _binary("elemwise_add"),
    case("elemwise_add", {"lhs": _SPARSE_ROWS, "rhs": _SPARSE_ROWS}, "row_sparse", backward=False),
    in_both_layouts(case("elemwise_add", {"lhs": ONE_IMAGE, "rhs": ONE_IMAGE}), "lhs", "rhs"),
    _binary("elemwise_sub"),
    _binary("elemwise_mul"),
    core(case("elemwise_mul", {"lhs": SMALL_MATRIX, "rhs": SMALL_MATRIX})),
    _binary("elemwise_div", rhs=POSITIVE),
])

BINARY_MISC = Category("binary_misc", "The other operators of two inputs.", [
    core(case("reshape_like", {"lhs": SMALL_MATRIX, "rhs": constant((128, 512))})),
    case("reshape_like", {"lhs": MATRIX, "rhs": constant((512, 2048))}),
    case("reshape_like", several(2, TINY)),
    large(case("reshape_like", {"lhs": HUGE, "rhs": (2**15, 2**17)})),
    # By position: 1.4.1 names the inputs lhs and rhs, later releases data and index.
    case("choose_element_0index", {"args0": MATRIX, "args1": indices((1024,), 1024)}),
    case("fill_element_0index", {"lhs": MATRIX, "mhs": (1024,), "rhs": indices((1024,), 1024)}, backward=False),
])
