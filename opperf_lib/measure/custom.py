"""The operator in Python that the cases of `Custom` call."""

import functools
import os
from typing import Any

import mxnet as mx

from opperf_lib.catalog.case import Case
from opperf_lib.catalog.categories.misc import CUSTOM_OP_TYPE
from opperf_lib.measure.gaps import Unsupported

_IMPORTED_IN = os.getpid()


class AddOne(mx.operator.CustomOp):  # type: ignore[misc]
    def forward(self, is_train: bool, req: Any, in_data: Any, out_data: Any, aux: Any) -> None:
        self.assign(out_data[0], req[0], in_data[0] + 1)

    def backward(self, req: Any, out_grad: Any, in_data: Any, out_data: Any, in_grad: Any, aux: Any) -> None:
        self.assign(in_grad[0], req[0], out_grad[0])


class AddOneProperties(mx.operator.CustomOpProp):  # type: ignore[misc]
    def create_operator(self, ctx: Any, in_shapes: Any, in_dtypes: Any) -> AddOne:
        return AddOne()


def provide_for(case: Case) -> None:
    if case.attrs.get("op_type") != CUSTOM_OP_TYPE:
        return
    check_python_operators()
    register(CUSTOM_OP_TYPE)


def check_python_operators() -> None:
    if mx.__version__.startswith("1.4.") and os.getpid() != _IMPORTED_IN:
        raise Unsupported("MXNet 1.4 hangs on an operator written in Python once the process has forked")


@functools.cache
def register(op_type: str) -> None:
    mx.operator.register(op_type)(AddOneProperties)
