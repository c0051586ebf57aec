"""The families that a sweep draws from. An operator that is in none has the sides of its cases varied."""

import fnmatch
import functools

from opperf_lib import catalog
from opperf_lib.catalog.aliases import ALIASES
from opperf_lib.catalog.family import Attribute, Axes, Family

_FLAG = (False, True)
_AXIS: dict[str, Attribute] = {"axis": Axes.ONE}
_REDUCING: dict[str, Attribute] = {"axis": Axes.SOME, "keepdims": _FLAG}
_SMALL = (1, 2, 3, 4)
_WINDOWS = {"k": (1, 2, 3, 5, 7), "s": (1, 2, 3), "p": (0, 1), "d": (1, 1, 1, 2), "g": (1, 1, 1, 2, 4, 32)}
_WINDOW: dict[str, Attribute] = {"kernel": "(k k)", "stride": "(s s)", "pad": "(p p)"}
_FILTERS: dict[str, Attribute] = {**_WINDOW, "num_filter": "g*f", "num_group": "g", "dilate": "(d d)"}


def _products(operators: str, batch: str) -> list[Family]:
    forms = (("m k", "k n", False, False), ("k m", "k n", True, False), ("m k", "n k", False, True))
    return [
        Family(operators, f"{batch} {lhs}, {batch} {rhs} -> {batch} m n", {"transpose_a": (a,), "transpose_b": (b,)})
        for lhs, rhs, a, b in forms
    ]


FAMILIES = (
    Family("@unary @rounding @np_unary Activation npx.activation hard_sigmoid smooth_l1 Dropout npx.dropout", "..."),
    Family("npx.relu npx.sigmoid npx.softsign npx.erf* npx.*gamma* npx.smooth_l1 npx.cast MakeLoss", "..."),
    Family("LeakyReLU npx.leaky_relu", "n c ..., c"),
    Family("LeakyReLU npx.leaky_relu", "n c ..."),
    Family("@elementwise clip where flatten reshape np.ravel np.reshape npx.reshape", "...", takes_integers=True),
    Family("sgd_*update mp_sgd_*update adam_update nag_mom_update ft??_update rmsprop*_update sign*_update", "..."),
    Family("add_n npx.add_n", "...", any_number=True),
    Family("@broadcast @np_binary npx.broadcast_greater np.broadcast_arrays", "~", takes_integers=True),
    Family("broadcast_like npx.broadcast_like", "~, ...", takes_integers=True),
    Family("broadcast_to np.broadcast_to", "1 n -> m n", {"shape": "(m n)"}, takes_integers=True),
    Family("broadcast_to np.broadcast_to", "m 1 -> m n", {"shape": "(m n)"}, takes_integers=True),
    Family("broadcast_to np.broadcast_to", "1 c 1 1 -> n c h w", {"shape": "(n c h w)"}, takes_integers=True),
    Family("np.polyval", "k, m n", letters={"k": (1, 2, 3, 5, 8)}),
    Family("image.crop npx.image.crop", "y+h x+w 3", {"x": "x", "y": "y", "width": "w", "height": "h"}),
    Family("sum mean max min nansum np.sum np.mean np.max np.min np.amax np.amin", "...", _REDUCING,
           verb="reduced", takes_integers=True),
    Family("prod nanprod np.prod np.product np.std np.var np.all np.any np.median", "...", _REDUCING, verb="reduced"),
    Family("norm npx.norm np.linalg.norm argmax argmin np.argmax np.argmin np.average", "...", _AXIS, verb="reduced"),
    Family("moments", "...", {"axes": Axes.SOME, "keepdims": _FLAG}, verb="reduced"),
    Family("sort argsort np.sort np.argsort", "...", _AXIS, verb="sorted", takes_integers=True),
    Family("topk npx.topk", "... k+n", {"k": "k", "axis": (-1,), "is_ascend": _FLAG}),
    Family("softmax log_softmax softmin masked_*softmax npx.*softmax", "...", _AXIS, verb="normalized"),
    Family("cumsum flip expand_dims np.cumsum np.flip np.diff np.roll np.expand_dims", "...", _AXIS,
           takes_integers=True),
    Family("repeat np.repeat", "...", _AXIS | {"repeats": _SMALL}, verb="repeated", takes_integers=True),
    Family("tile np.tile", "m n -> a*m b*n", {"reps": "(a b)"}, {"a": _SMALL, "b": _SMALL}, takes_integers=True),
    Family("transpose np.transpose np.permute_dims", "...", {"axes": Axes.ORDER}, takes_integers=True),
    Family("swapaxes", "...", {"dim1": Axes.ONE, "dim2": Axes.ONE}, takes_integers=True),
    Family("np.swapaxes np.moveaxis", "...", {"args1": Axes.ONE, "args2": Axes.ONE}, takes_integers=True),
    Family("concat", "...", {"dim": Axes.ONE}, verb="joined", takes_integers=True, any_number=True, joins=True),
    Family("np.concat np.concatenate", "...", _AXIS, verb="joined", takes_integers=True, any_number=True, joins=True),
    Family("stack np.stack", "...", _AXIS, takes_integers=True, any_number=True),
    Family("split npx.slice_channel", "a k*b ...", {"num_outputs": "k", "axis": (1,)}, {"k": (2, 3, 4, 8)}),
    Family("split npx.slice_channel", "k*a ...", {"num_outputs": "k", "axis": (0,)}, {"k": (2, 3, 4, 8)}),
    Family("slice npx.slice", "a+b c+d+e", {"begin": "(a c)", "end": "(a+b c+d)"}, takes_integers=True),
    Family("slice_axis", "m a+b ...", {"axis": (1,), "begin": "a", "end": "a+b"}, takes_integers=True),
    Family("slice_like npx.slice_like", "a+b c+d, a c"),
    Family("reshape_like npx.reshape_like", "a*b c, a b*c"),
    Family("take np.take", "n ..., m -> m ...", {"axis": (0,)}, indices_below="n", takes_integers=True),
    Family("take np.take", "... n, m -> ... m", {"axis": (-1,)}, indices_below="n", takes_integers=True),
    Family("pick npx.pick", "m ... n, m ...", {"axis": (-1,)}, indices_below="n"),
    Family("one_hot npx.one_hot", "m ... -> m ... n", {"depth": "n"}, indices_below="n"),
    Family("Embedding npx.embedding", "m ..., n w -> m ... w", {"input_dim": "n", "output_dim": "w"},
           indices_below="n"),
    *_products("dot", ""),
    *_products("batch_dot npx.batch_dot", "b"),
    *_products("linalg_gemm2", "..."),
    Family("np.dot", "m k, k n -> m n"),
    Family("np.matmul", "... m k, ... k n -> ... m n"),
    Family("np.outer np.linalg.outer", "m, n -> m n"),
    Family("linalg_maketrian", "b n", letters={"n": (1, 3, 6, 10, 36, 136, 528, 2080)}),
    Family("FullyConnected npx.fully_connected", "b k, n k, n -> b n", {"num_hidden": "n"}),
    Family("BatchNorm npx.batch_norm", "n c ..., c, c, c, c", {"fix_gamma": _FLAG}),
    Family("LayerNorm npx.layer_norm", "n ... c, c, c", {"axis": (-1,)}),
    Family("LayerNorm", "n c ..., c, c", {"axis": (1,)}),
    Family("InstanceNorm npx.instance_norm", "n c w ..., c, c"),
    Family("Pooling npx.pooling", "n c h w", _WINDOW | {"pool_type": ("max", "avg")}, _WINDOWS | {"k": (2, 3, 5)}),
    Family("Convolution npx.convolution", "n g*c h w, g*f c k k, g*f -> n g*f h w", _FILTERS, _WINDOWS),
    Family("Deconvolution npx.deconvolution", "n g*c h w, g*c f k k -> n g*f s*h s*w", _FILTERS, _WINDOWS),
    Family("RNN npx.rnn", "t b i, 4*h*i+4*h*h+8*h, 1 b h, 1 b h", {"state_size": "h", "mode": ("lstm",)}),
    Family("RNN npx.rnn", "t b i, 3*h*i+3*h*h+6*h, 1 b h", {"state_size": "h", "mode": ("gru",)}),
    Family("RNN npx.rnn", "t b i, h*i+h*h+2*h, 1 b h", {"state_size": "h", "mode": ("rnn_tanh",)}),
)  # fmt: skip


@functools.cache
def families_of(operator: str) -> tuple[Family, ...]:
    name = ALIASES.get(operator, operator).lower()
    names = [name, *(f"@{category}" for category in _categories().get(name, ()))]
    return tuple(
        family
        for family in FAMILIES
        if any(fnmatch.filter(names, pattern) for pattern in family.operators.lower().split())
    )


@functools.cache
def _categories() -> dict[str, set[str]]:
    found: dict[str, set[str]] = {}
    for category in catalog.CATEGORIES:
        for case in category.cases:
            found.setdefault(case.operator.lower(), set()).add(category.name)
    return found
