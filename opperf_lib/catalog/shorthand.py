"""Short ways to write cases, so that an operator takes one line in the catalogue."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from opperf_lib.catalog.arguments import listed
from opperf_lib.catalog.case import ANY, Case, Domain, Shape, Suite, Tensor, index_below, shape_text

MATRIX = (1024, 1024)
SMALL_MATRIX = (256, 256)
TINY = (1,)
HUGE = (2**16, 2**16)
IMAGES = (32, 3, 64, 64)
FEATURES = (8, 32, 28, 28)
ONE_IMAGE = (1, 64, 56, 56)  # a server's batch, for which oneDNN may choose other kernels

Input = Shape | Tensor


def case(
    operator: str,
    inputs: Input | Mapping[str, Input],
    variant: str = "",
    *,
    backward: bool = True,
    train: bool = False,
    out: tuple[str, ...] = (),
    **attrs: Any,
) -> Case:
    """One case, labelled by its variant and first shape. A lone input is named `data`."""
    named = inputs if isinstance(inputs, Mapping) else {"data": inputs}
    tensors = {name: given if isinstance(given, Tensor) else Tensor(given) for name, given in named.items()}
    shape = next(iter(tensors.values())).text if tensors else shape_text(attrs["shape"])
    label = f"{operator}/{variant}{'_' if variant else ''}{shape}"
    return Case(operator, label, tensors, attrs, backward=backward, train=train, out=out)


def core(chosen: Case) -> Case:
    return replace(chosen, suite=Suite.CORE)


def large(chosen: Case) -> Case:
    """Forward only: gradients would triple the memory of a case that already needs 17 GB."""
    return replace(chosen, suite=Suite.LARGE, backward=False)


def unchecked(chosen: Case) -> Case:
    """Marks the case of an operator that leaves some of its output unwritten."""
    return replace(chosen, check_outputs=False)


def elementwise(
    operator: str,
    domain: Domain = ANY,
    *,
    in_core: tuple[Shape, ...] = (),
    backward: bool = True,
    **attrs: Any,
) -> list[Case]:
    """A one-input operator at a realistic size, at one element, and at 2**32."""
    usual, tiny, huge = (
        case(operator, Tensor(shape, domain), backward=backward, **attrs) for shape in (MATRIX, TINY, HUGE)
    )
    chosen = [core(one) if one.inputs["data"].shape in in_core else one for one in (usual, tiny)]
    return [*chosen, large(huge)]


def indices(shape: Shape, below: int, dtype: str = "float32") -> Tensor:
    """Positions or labels. Their dtype is fixed, since float16 and int8 cannot count far."""
    return Tensor(shape, index_below(below), dtype, gradient=False)


def constant(shape: Shape, domain: Domain = ANY, dtype: str | None = None) -> Tensor:
    """An input that takes no gradient."""
    return Tensor(shape, domain, dtype, gradient=False)


def several(count: int, each: Input) -> dict[str, Input]:
    """The inputs of an operator that takes any number of them."""
    return {f"args{position}": each for position in range(count)}


def call(
    operator: str,
    *args: Input | list[Input] | float | str,
    variant: str = "",
    backward: bool = True,
    train: bool = False,
    **attrs: Any,
) -> Case:
    """A case written as its call, by position, since the names of parameters change between releases.

    A tuple is an array's shape, a list is a list of arrays, and anything else is passed as it is.
    """
    inputs: dict[str, Input] = {}
    for position, given in enumerate(args):
        if isinstance(given, list):
            inputs |= listed(f"args{position}", given)
        elif isinstance(given, tuple | Tensor):
            inputs[f"args{position}"] = given
        else:
            attrs[f"args{position}"] = given
    return case(operator, inputs, variant, backward=backward, train=train, **attrs)


def made(operator: str, result: Shape, /, *args: float | tuple[float, ...], **attrs: Any) -> Case:
    """A call that takes no array, labelled by the shape of its result."""
    by_position = {f"args{position}": value for position, value in enumerate(args)}
    return Case(operator, f"{operator}/{shape_text(result)}", {}, by_position | attrs, backward=False)


def fixed(*values: float, dtype: str = "float32") -> Tensor:
    """A vector of just these values."""
    return Tensor((len(values),), dtype=dtype, values=values, gradient=False)


def whole(shape: Shape, low: int, high: int, dtype: str = "int32") -> Tensor:
    return Tensor(shape, Domain(low, high, whole=True), dtype, gradient=False)
