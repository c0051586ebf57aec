"""Matrix products and linear algebra."""

from opperf_lib.catalog.case import POSITIVE, POSITIVE_DEFINITE, TRIANGULAR, Category, Tensor
from opperf_lib.catalog.shorthand import HUGE, SMALL_MATRIX, case, core, large, several

_CSR = Tensor((1024, 4096), storage="csr", density=0.01, gradient=False)
_SQUARES = {"lhs": (512, 512), "rhs": (512, 512)}
_BATCHES = {"lhs": (32, 128, 128), "rhs": (32, 128, 128)}

GEMM = Category("gemm", "Matrix products: dense, batched and sparse.", [
    core(case("dot", {"lhs": SMALL_MATRIX, "rhs": SMALL_MATRIX})),
    case("dot", {"lhs": (1024, 1024), "rhs": (1024, 1024)}),
    case("dot", {"lhs": (1, 1), "rhs": (1, 1)}),
    case("dot", _SQUARES, "transpose_a", transpose_a=True),
    case("dot", _SQUARES, "transpose_b", transpose_b=True),
    case("dot", {"lhs": (1024, 1024), "rhs": (1024, 1)}, "vector"),
    case("dot", {"lhs": _CSR, "rhs": (4096, 64)}, "csr"),
    case("dot", {"lhs": _CSR, "rhs": (1024, 64)}, "csr_transposed", transpose_a=True, backward=False),
    large(case("dot", {"lhs": HUGE, "rhs": (2**16, 1)})),
    case("batch_dot", _BATCHES),
    case("batch_dot", _BATCHES, "transpose_a", transpose_a=True),
    case("batch_dot", _BATCHES, "transpose_b", transpose_b=True),
    case("batch_dot", {"lhs": (512, 16, 16), "rhs": (512, 16, 16)}),
    case("khatri_rao", several(2, (64, 64)), backward=False),
])

_STACK = (8, 128, 128)
_DEFINITE = Tensor(_STACK, POSITIVE_DEFINITE)
_LOWER = Tensor(_STACK, TRIANGULAR)

LINALG = Category("linalg", "Factorizations, solvers and other linear algebra.", [
    case("linalg_det", {"A": _DEFINITE}),
    case("linalg_extractdiag", {"A": _STACK}),
    case("linalg_extracttrian", {"A": _STACK}),
    case("linalg_gelqf", {"A": (8, 64, 128)}),
    case("linalg_gemm", {"A": _STACK, "B": _STACK, "C": _STACK}),
    case("linalg_gemm2", {"A": _STACK, "B": _STACK}),
    case("linalg_gemm2", {"A": _STACK, "B": _STACK}, "transpose_b", transpose_b=True),
    case("linalg_inverse", {"A": _DEFINITE}),
    case("linalg_makediag", {"A": (8, 128)}),
    case("linalg_maketrian", {"A": (8, 128 * 129 // 2)}),
    core(case("linalg_potrf", {"A": Tensor((128, 128), POSITIVE_DEFINITE)})),
    case("linalg_potrf", {"A": _DEFINITE}),
    case("linalg_potri", {"A": _LOWER}),
    case("linalg_slogdet", {"A": _DEFINITE}),
    case("linalg_sumlogdiag", {"A": Tensor(_STACK, POSITIVE)}),
    case("linalg_syrk", {"A": _STACK}),
    case("linalg_trmm", {"A": _LOWER, "B": _STACK}),
    case("linalg_trsm", {"A": _LOWER, "B": _STACK}),
])
