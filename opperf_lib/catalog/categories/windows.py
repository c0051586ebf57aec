"""Pooling, convolution and transposed convolution."""

from typing import Any

from opperf_lib.catalog import shapes
from opperf_lib.catalog.case import Case, Category, Domain, Shape, Structure, Tensor
from opperf_lib.catalog.layouts import after_convolution, in_both_layouts
from opperf_lib.catalog.shorthand import FEATURES, IMAGES, ONE_IMAGE, Input, case, core, large

_SIGNALS = (32, 16, 256)
_HUGE_IMAGES = (2**8, 2**4, 2**10, 2**10)
_REGIONS = Tensor((32, 5), Domain(0, 27, whole=True, structure=Structure.BOXES), gradient=False)


def _pooling(kind: str) -> list[Case]:
    window = case("Pooling", FEATURES, f"{kind}2d", pool_type=kind, kernel=(3, 3), stride=(2, 2), pad=(1, 1))
    whole = case("Pooling", FEATURES, f"global_{kind}2d", pool_type=kind, kernel=(1, 1), global_pool=True)
    plain = [
        case("Pooling", _SIGNALS, f"{kind}1d", pool_type=kind, kernel=(3,), pad=(1,)),
        window,
        case("Pooling", _SIGNALS, f"global_{kind}1d", pool_type=kind, kernel=(1,), global_pool=True),
        whole,
    ]
    return plain if kind == "sum" else [*plain, after_convolution(window), after_convolution(whole)]


_HALVING = case("Pooling", (3, 32, 64, 64), "max2d", pool_type="max", kernel=(2, 2), stride=(2, 2))

POOLING = Category("pooling", "Max, average and sum pooling, and ROI pooling.", [
    core(case("Pooling", IMAGES, "max2d", pool_type="max", kernel=(2, 2), stride=(2, 2))),
    _HALVING,
    core(after_convolution(_HALVING)),
    _pooling("max"),
    _pooling("avg"),
    _pooling("sum"),  # oneDNN has no such kind
    in_both_layouts(case("Pooling", ONE_IMAGE, "max2d", pool_type="max", kernel=(3, 3), stride=(2, 2))),
    in_both_layouts(case("Pooling", (1, 512, 7, 7), "global_avg2d", pool_type="avg", kernel=(1, 1), global_pool=True)),
    case("Pooling", (4, 8, 16, 16, 16), "max3d", pool_type="max", kernel=(2, 2, 2), stride=(2, 2, 2)),
    large(case("Pooling", _HUGE_IMAGES, "max2d", pool_type="max", kernel=(4, 4), stride=(4, 4))),
    case("Pooling_v1", FEATURES, "max2d", pool_type="max", kernel=(2, 2), stride=(2, 2)),
    case("ROIPooling", {"data": FEATURES, "rois": _REGIONS}, pooled_size=(4, 4), spatial_scale=1.0),
])


def _convolution(
    variant: str, data: Input, filters: int, kernel: Shape, operator: str = "Convolution", **attrs: Any
) -> Case:
    channels = (data.shape if isinstance(data, Tensor) else data)[1]
    weight = (filters, channels // attrs.get("num_group", 1), *kernel)
    inputs = {"data": data, "weight": weight, "bias": (filters,)}
    return case(operator, inputs, variant, kernel=kernel, num_filter=filters, **attrs)


CONVOLUTION = Category("convolution", "Convolution in one to three dimensions.", [
    core(_convolution("3x3", (2, 16, 28, 28), 32, (3, 3), pad=(1, 1))),
    _convolution("3x3", IMAGES, 64, (3, 3)),
    in_both_layouts(_convolution("3x3", FEATURES, 64, (3, 3), pad=(1, 1))),
    in_both_layouts(_convolution("3x3", ONE_IMAGE, 64, (3, 3), pad=(1, 1))),
    _convolution("3x3", shapes.parse("1x8x16x16..78"), 16, (3, 3), pad=(1, 1)),
    _convolution("1x1", FEATURES, 128, (1, 1)),
    in_both_layouts(_convolution("1x1", ONE_IMAGE, 16, (1, 1))),
    _convolution("3x3_strided", FEATURES, 64, (3, 3), stride=(2, 2), pad=(1, 1)),
    _convolution("7x7_strided", (1, 3, 224, 224), 64, (7, 7), stride=(2, 2), pad=(3, 3)),
    _convolution("3x3_dilated", FEATURES, 32, (3, 3), dilate=(2, 2), pad=(2, 2)),
    _convolution("3x3_grouped", FEATURES, 32, (3, 3), num_group=4, pad=(1, 1)),
    _convolution("3x3_depthwise", FEATURES, 32, (3, 3), num_group=32, pad=(1, 1)),
    in_both_layouts(_convolution("3x3_depthwise", ONE_IMAGE, 64, (3, 3), num_group=64, pad=(1, 1))),
    _convolution("1d", _SIGNALS, 32, (3,)),
    _convolution("3d", (2, 8, 16, 16, 16), 16, (3, 3, 3)),
    large(_convolution("1x1", _HUGE_IMAGES, 1, (1, 1))),
    _convolution("3x3", FEATURES, 32, (3, 3), "Convolution_v1"),
])


def _deconvolution(variant: str, data: Shape, filters: int, kernel: Shape, **attrs: Any) -> Case:
    inputs = {"data": data, "weight": (data[1], filters, *kernel)}
    return case("Deconvolution", inputs, variant, kernel=kernel, num_filter=filters, no_bias=True, **attrs)


DECONVOLUTION = Category("deconvolution", "Transposed convolution.", [
    core(_deconvolution("3x3", (2, 16, 28, 28), 16, (3, 3))),
    _deconvolution("3x3", FEATURES, 32, (3, 3)),
    _deconvolution("4x4_strided", FEATURES, 16, (4, 4), stride=(2, 2), pad=(1, 1)),
    in_both_layouts(_deconvolution("4x4_strided", (1, 32, 28, 28), 16, (4, 4), stride=(2, 2), pad=(1, 1))),
    _deconvolution("3x3_of_one_pixel", (8, 1, 1, 1), 1024, (3, 3)),
    _deconvolution("1d", _SIGNALS, 16, (3,)),
    large(_deconvolution("1x1", _HUGE_IMAGES, 1, (1, 1))),
])
