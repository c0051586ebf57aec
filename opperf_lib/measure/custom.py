"""The operator in Python that the cases of `Custom` call."""

import functools
from typing import Any

import mxnet as mx

from opperf_lib.catalog.categories.misc import CUSTOM_OP_TYPE


class _AddOne(mx.operator.CustomOp):  # type: ignore[misc]
    def forward(self, is_train: bool, req: Any, in_data: Any, out_data: Any, aux: Any) -> None:
        self.assign(out_data[0], req[0], in_data[0] + 1)

    def backward(self, req: Any, out_grad: Any, in_data: Any, out_data: Any, in_grad: Any, aux: Any) -> None:
        self.assign(in_grad[0], req[0], out_grad[0])


class _AddOneProperties(mx.operator.CustomOpProp):  # type: ignore[misc]
    def create_operator(self, ctx: Any, in_shapes: Any, in_dtypes: Any) -> _AddOne:
        return _AddOne()


@functools.cache
def register() -> None:
    mx.operator.register(CUSTOM_OP_TYPE)(_AddOneProperties)
