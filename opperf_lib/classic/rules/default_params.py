"""The module that OpPerf's scripts look operators up in."""

import mxnet as mx

MX_OP_MODULE = mx.nd
