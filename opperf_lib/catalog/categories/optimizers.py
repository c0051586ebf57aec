"""Weight updates, in place as training makes them."""

from typing import Any

from opperf_lib.catalog.case import ANY, POSITIVE, SMALL, Case, Category, Domain, Shape, Tensor
from opperf_lib.catalog.shorthand import HUGE, SMALL_MATRIX, TINY, Input, case, core, large

_WEIGHTS = (512, 512)
_HALF = Tensor(_WEIGHTS, dtype="float16")
_SINGLE = Tensor(_WEIGHTS, dtype="float32")
_MIXED = {"weight": _HALF, "grad": _HALF}
_VARIANCE = Tensor(_WEIGHTS, POSITIVE, "float32")
_NORMS = {"r1": Tensor(TINY, POSITIVE), "r2": Tensor(TINY, POSITIVE)}


def _inputs(shape: Shape = _WEIGHTS, **states: Domain) -> dict[str, Input]:
    domains = {"weight": ANY, "grad": ANY, **states}
    return {name: Tensor(shape, domain) for name, domain in domains.items()}


def _update(operator: str, inputs: dict[str, Any], variant: str = "", **attrs: Any) -> Case:
    return case(operator, inputs, variant, backward=False, out=("weight",), lr=0.01, **attrs)


def _multi_update(operator: str, each: list[Input], **attrs: Any) -> Case:
    """Four layers in one call. A preloaded update takes its rates as two more inputs."""
    layers = 4
    tensors = each * layers
    if operator.startswith("preloaded"):
        tensors += [Tensor((layers,), Domain(0.001, 0.01), "float32")] * 2
    else:
        attrs |= {"lrs": (0.01,) * layers, "wds": (0.001,) * layers}
    inputs = {f"args{position}": tensor for position, tensor in enumerate(tensors)}
    weights = tuple(f"args{layer * len(each)}" for layer in range(layers))
    return case(operator, inputs, backward=False, out=weights, num_weights=layers, **attrs)


_LAYER = Tensor(SMALL_MATRIX)
_HALF_LAYER = Tensor(SMALL_MATRIX, dtype="float16")
_SINGLE_LAYER = Tensor(SMALL_MATRIX, dtype="float32")
_MIXED_LAYER: list[Input] = [_HALF_LAYER, _HALF_LAYER, _SINGLE_LAYER]

OPTIMIZER = Category("optimizer", "Weight updates, in place.", [
    _update("sgd_update", _inputs()),
    _update("sgd_update", _inputs(TINY)),
    _update("sgd_update", {"weight": _WEIGHTS, "grad": Tensor(_WEIGHTS, storage="row_sparse", density=0.1)},
            "row_sparse"),
    large(_update("sgd_update", _inputs(HUGE))),
    _update("sgd_mom_update", _inputs(mom=ANY), momentum=0.9),
    _update("nag_mom_update", _inputs(mom=ANY), momentum=0.9),
    core(_update("adam_update", _inputs(SMALL_MATRIX, mean=ANY, var=POSITIVE))),
    _update("adam_update", _inputs((1024, 1024), mean=ANY, var=POSITIVE)),
    _update("ftml_update", _inputs(d=POSITIVE, v=POSITIVE, z=ANY), t=2),
    _update("ftrl_update", _inputs(z=ANY, n=POSITIVE)),
    # The decay rates keep their defaults, because 2.0 renames them.
    _update("rmsprop_update", _inputs(n=POSITIVE)),
    _update("rmspropalex_update", _inputs(n=Domain(10, 20), g=SMALL, delta=SMALL)),
    _update("signsgd_update", _inputs()),
    _update("signum_update", _inputs(mom=ANY), momentum=0.9),
    case("lamb_update_phase1", _inputs(mean=ANY, var=POSITIVE), backward=False, t=2, wd=0.01),
    _update("lamb_update_phase2", {"weight": _WEIGHTS, "g": _WEIGHTS, **_NORMS}),
    _update("mp_sgd_update", {**_MIXED, "weight32": _SINGLE}),
    _update("mp_sgd_mom_update", {**_MIXED, "mom": _SINGLE, "weight32": _SINGLE}, momentum=0.9),
    _update("mp_nag_mom_update", {**_MIXED, "mom": _SINGLE, "weight32": _SINGLE}, momentum=0.9),
    case("mp_lamb_update_phase1", {**_MIXED, "mean": _SINGLE, "var": _VARIANCE, "weight32": _SINGLE},
         backward=False, t=2, wd=0.01),
    _update("mp_lamb_update_phase2", {"weight": _HALF, "g": _SINGLE, **_NORMS, "weight32": _SINGLE}),
    _multi_update("multi_sgd_update", [_LAYER] * 2),
    _multi_update("multi_sgd_mom_update", [_LAYER] * 3, momentum=0.9),
    _multi_update("multi_mp_sgd_update", _MIXED_LAYER),
    _multi_update("multi_mp_sgd_mom_update", [*_MIXED_LAYER, _SINGLE_LAYER], momentum=0.9),
    _multi_update("preloaded_multi_sgd_update", [_LAYER] * 2),
    _multi_update("preloaded_multi_sgd_mom_update", [_LAYER] * 3, momentum=0.9),
    _multi_update("preloaded_multi_mp_sgd_update", _MIXED_LAYER),
    _multi_update("preloaded_multi_mp_sgd_mom_update", [*_MIXED_LAYER, _SINGLE_LAYER], momentum=0.9),
])
