"""OpPerf's own inputs for the families whose old tables should stay comparable."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from opperf_lib import catalog
from opperf_lib.catalog.borrowing import tensors_for
from opperf_lib.catalog.case import Case, Category, Shape
from opperf_lib.catalog.shorthand import case, indices

_DATA = ((1024, 1024), (10000, 1), (10000, 100))
_OPERANDS = ((1024, 1024), (10000, 10), (10000, 1))
_WINDOWED = ((32, 3, 256), (32, 3, 64), (32, 3, 256, 256), (32, 3, 64, 64))
_FILTERS = 64


def _case(operator: str, shapes: dict[str, Shape], **attrs: Any) -> Case:
    return case(operator, tensors_for(operator, shapes, attrs), **attrs)


def _operators(*categories: Category) -> set[str]:
    return {one.operator for category in categories for one in category.cases}


_ALSO_UNARY = {"argmax_channel", "flatten", "shape_array", "shuffle", "size_array"}
UNARY_OPERATORS = _operators(catalog.UNARY, catalog.ROUNDING) | _ALSO_UNARY


def _unary() -> Iterator[Case]:
    casts = {"cast", "amp_cast"}
    for operator in UNARY_OPERATORS - casts - {"amp_multicast"}:
        yield from (_case(operator, {"data": shape}) for shape in _DATA)
    for operator, (shape, dtype) in itertools.product(casts, zip(_DATA, ("float32", "int32", "float32"), strict=True)):
        yield _case(operator, {"data": shape}, dtype=dtype)
    yield from (_case("amp_multicast", {"args0": shape}, num_outputs=1) for shape in _DATA[:2])


def _binary() -> Iterator[Case]:
    for operator in _operators(catalog.BROADCAST, catalog.ELEMENTWISE) | {"reshape_like"}:
        yield from (_case(operator, {"lhs": shape, "rhs": shape}) for shape in _OPERANDS)
    yield _case("ElementWiseSum", {"args": _DATA[0]})
    for shape in _DATA:
        yield case("choose_element_0index", {"data": shape, "index": indices((1, shape[1]), shape[0])}, axis=0)


def _reductions() -> Iterator[Case]:
    for operator in _operators(catalog.REDUCTION) - {"moments"}:
        yield from (_case(operator, {"data": shape}, axis=0) for shape in _DATA)


def _products() -> Iterator[Case]:
    for operator, batch in (("dot", ()), ("batch_dot", (32,))):
        yield _case(operator, {"lhs": (*batch, 1024, 1024), "rhs": (*batch, 1024, 1024)})
        yield _case(operator, {"lhs": (*batch, 1000, 10), "rhs": (*batch, 1000, 10)}, transpose_b=True)
        yield _case(
            operator, {"lhs": (*batch, 1000, 1), "rhs": (*batch, 100, 1000)}, transpose_a=True, transpose_b=True
        )
    yield from (_case("khatri_rao", {"args0": (side, side), "args1": (side, side)}) for side in (32, 64))


def _pooling() -> Iterator[Case]:
    for shape, kind, everywhere in itertools.product(_WINDOWED, ("avg", "max", "sum"), (0, 1)):
        kernel, stride, pad = (3, 1, 1) if len(shape) == 3 else ((3, 3), (1, 1), (0, 0))
        yield _case(
            "Pooling", {"data": shape}, kernel=kernel, pool_type=kind, global_pool=everywhere, stride=stride, pad=pad
        )
    for shape in _WINDOWED[2:]:
        yield _case("ROIPooling", {"data": shape, "rois": (32, 5)}, pooled_size=(2, 2), spatial_scale=0.5)


def _convolutions() -> Iterator[Case]:
    for shape in _WINDOWED:
        axes = len(shape) - 2
        kernel, layout = (3,) * axes, "NCW" if axes == 1 else "NCHW"
        attrs = {
            "kernel": kernel,
            "stride": (1,) * axes,
            "dilate": (1,) * axes,
            "pad": (0,) * axes,
            "num_filter": _FILTERS,
            "layout": layout,
        }
        yield _case("Convolution", {"data": shape, "weight": (_FILTERS, 3, *kernel), "bias": (_FILTERS,)}, **attrs)
        attrs |= {"no_bias": False, **({"adj": (0,)} if axes == 1 else {})}
        yield _case("Deconvolution", {"data": shape, "weight": (3, _FILTERS, *kernel), "bias": (_FILTERS,)}, **attrs)


def _by_operator() -> dict[str, list[Case]]:
    cases = defaultdict(list)
    for one in itertools.chain(_unary(), _binary(), _reductions(), _products(), _pooling(), _convolutions()):
        cases[one.operator].append(one)
    return dict(cases)


USUAL_CASES = _by_operator()
