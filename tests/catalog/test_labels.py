import hashlib
from dataclasses import dataclass, field, replace

import pytest

from opperf_lib.catalog import shapes
from opperf_lib.catalog.case import POSITIVE, Case, Domain, Layout, Suite, Tensor
from opperf_lib.catalog.labels import content_digest, content_label, reserved_labels
from opperf_lib.errors import BadInput

pytestmark = pytest.mark.no_mxnet

DATA = Tensor((4, 4))
SUM = Case("sum", "sum/mine", {"data": DATA, "other": Tensor((2,))}, {"axis": 0, "keepdims": True})


def with_data(**fields):
    return replace(SUM, inputs={**SUM.inputs, "data": replace(DATA, **fields)})


def test_the_reserved_labels_are_those_of_the_first_release():
    assert hashlib.sha256(" ".join(sorted(reserved_labels())).encode()).hexdigest()[:12] == "08c63b5412db"


def test_whatever_changes_the_measurement_changes_the_digest():
    edits = [
        SUM,
        replace(SUM, operator="mean"),
        replace(SUM, attrs={"axis": 1, "keepdims": True}),
        replace(SUM, inputs=dict(reversed(SUM.inputs.items()))),
        replace(SUM, train=True),
        replace(SUM, dtype="float64"),
        replace(SUM, out=("data",)),
        with_data(shape=(4, 5)),
        with_data(domain=POSITIVE),
        with_data(gradient=False),
        with_data(values=(1.0,) * 16),
        with_data(smallest=(2, 4)),
        with_data(layout=Layout.CONVOLUTION),
    ]
    assert len({content_digest(case) for case in edits}) == len(edits)
    assert len({content_label(case) for case in edits}) == len(edits) - 1  # the label is blind to `gradient`


def test_nothing_else_changes_the_digest():
    @dataclass(frozen=True)
    class Grown(Case):
        fuse: bool = False
        file: str = field(default="", compare=False)

    alike = [
        replace(SUM, label="sum/other", origin="a.toml", suite=Suite.CORE, calls=3, backward=False),
        replace(SUM, operator="SUM", attrs={"keepdims": True, "axis": 0}),
        with_data(domain=Domain(-2.0, 2.0)),
        Grown(**vars(SUM), file="elsewhere"),
    ]
    assert {content_digest(case) for case in alike} == {content_digest(SUM)}
    assert content_digest(Grown(**vars(SUM), fuse=True)) != content_digest(SUM)


@pytest.mark.parametrize("text", ["1,3,160..320", "1x3x160..320", " (1, 3, 160 .. 320,) ", "[1 3 160..320]"])
def test_a_side_may_be_a_range(text):
    tensor = shapes.parse(text)
    assert (tensor.smallest, tensor.shape, tensor.text) == ((1, 3, 160), (1, 3, 320), "1x3x160..320")


@pytest.mark.parametrize("text", ["", "1,,3", "1,0", "1,-3", "3..2", "1..", "1.5", "1..2..3", "9" * 30])
def test_what_is_no_shape_is_refused(text):
    with pytest.raises(BadInput, match="no shape in"):
        shapes.parse(text)


def test_a_sequence_covers_its_ranges_out_of_order_and_equal_ranges_move_together():
    inputs = {"data": shapes.parse("10..72,2..3"), "mask": shapes.parse("10..72"), "weight": Tensor((5,))}
    calls = shapes.sequence(inputs)
    lengths = [call["data"].shape[0] for call in calls]
    assert sorted(lengths) == list(range(10, 73, 2)) != lengths
    assert [call["mask"].shape for call in calls] == [(length,) for length in lengths]
    assert {call["data"].shape[1] for call in calls} == {2, 3}
    assert {call["weight"] for call in calls} == {Tensor((5,))}
    assert shapes.sequence({"data": DATA}) == [{"data": DATA}]
