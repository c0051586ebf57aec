"""Products and linear algebra in `mx.np` and `mx.np.linalg`."""

from opperf_lib.catalog.case import POSITIVE_DEFINITE, Category, Suite, Tensor
from opperf_lib.catalog.categories.nd import twin
from opperf_lib.catalog.shorthand import SMALL_MATRIX, call

_SQUARE = (512, 512)
_SMALL = (64, 64)
_WIDE = (32, 64)
_DEFINITE = Tensor(_SMALL, POSITIVE_DEFINITE)
_BATCH = (8, 32, 32)
_POINTS = (4096, 3)

NP_LINALG = Category("np_linalg", "Products, factorizations and solvers in mx.np and mx.np.linalg.", [
    call("np.cross", _POINTS, _POINTS),
    [twin("np.dot", f"dot/{form}") for form in ("256x256", "1x1", "vector_1024x1024")],
    call("np.einsum", "bij,bjk->bik", _BATCH, _BATCH, variant="batched"),
    call("np.einsum", "ij,jk,kl->il", _SMALL, _SMALL, _SMALL, variant="optimized", optimize=True),
    call("np.inner", SMALL_MATRIX, SMALL_MATRIX),
    call("np.kron", (16, 16), (16, 16)),
    [twin("np.matmul", label) for label in ("dot/256x256", "batch_dot/32x128x128", "batch_dot/512x16x16")],
    call("np.matmul", (1024, 6, 1), (1024, 1, 2), variant="thin"),
    call("np.outer", (512,), (512,)),
    call("np.tensordot", (32, 32, 32), (32, 32, 32)),
    call("np.tensordot", (32, 32, 32), (32, 32, 32), variant="chosen_axes", axes=((0, 2), (1, 0))),
    call("np.vdot", SMALL_MATRIX, SMALL_MATRIX),
    [twin("np.linalg.cholesky", f"linalg_potrf/{form}") for form in ("128x128", "8x128x128")],
    call("np.linalg.cross", _POINTS, _POINTS),
    twin("np.linalg.det", "linalg_det/8x128x128"),
    call("np.linalg.diagonal", SMALL_MATRIX),
    call("np.linalg.eig", _DEFINITE, backward=False),
    call("np.linalg.eigh", _DEFINITE, backward=False),
    call("np.linalg.eigvals", _DEFINITE, backward=False),
    call("np.linalg.eigvalsh", _DEFINITE, backward=False),
    twin("np.linalg.inv", "linalg_inverse/8x128x128"),
    call("np.linalg.lstsq", (128, 32), (128, 4), backward=False, rcond=1e-6),
    call("np.linalg.matrix_norm", SMALL_MATRIX),
    call("np.linalg.matrix_rank", _DEFINITE, backward=False),
    call("np.linalg.matrix_transpose", _SQUARE),
    [twin("np.linalg.norm", f"norm/{form}_512x512") for form in ("all", "axis0", "axis1", "l1_axis1")],
    call("np.linalg.outer", (512,), (512,)),
    call("np.linalg.pinv", _WIDE, 1e-6, backward=False),  # 2.0.0b1 crashes on the default tolerance
    call("np.linalg.qr", (128, 64)),
    twin("np.linalg.slogdet", "linalg_slogdet/8x128x128"),
    call("np.linalg.solve", _DEFINITE, _SMALL),
    call("np.linalg.svd", _WIDE),
    call("np.linalg.svdvals", _WIDE, backward=False),
    call("np.linalg.tensordot", (32, 32, 32), (32, 32, 32)),
    call("np.linalg.tensorinv", _DEFINITE, ind=1),
    call("np.linalg.tensorsolve", _DEFINITE, (64,)),
    call("np.linalg.trace", _SQUARE),
    call("np.linalg.vecdot", (65536,), (65536,), axis=1),  # and here on the default axis
    call("np.linalg.vector_norm", SMALL_MATRIX),
], Suite.NUMPY)
