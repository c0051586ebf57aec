"""A case bound to NDArrays on a device, and its two passes, ready to call."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import mxnet as mx
import numpy as np
from numpy.typing import NDArray

from opperf_lib.catalog.case import POSITIVE, Case, Tensor
from opperf_lib.measure import dtypes, inputs, kinds
from opperf_lib.measure.gaps import Unsupported
from opperf_lib.protocol.whole_runs import RunSoFar
from opperf_lib.records import Conditions, Metric, Reason


@dataclass(frozen=True)
class Pass:
    prepare: Callable[[], None]  # untimed, before each call
    run: Callable[[], None]  # the pass and the wait, nothing else
    results: Callable[[], list[Any]]  # the last call's gradients, or the outputs of one more
    bare_call: Callable[[], object] | None = None  # `run` without the wait, if the wait's own cost is to be left out
    may_batch: bool = False  # nothing needs to be done between two such calls


NOTHING_TO_TIME = Pass(prepare=lambda: None, run=lambda: None, results=list)


@dataclass(frozen=True)
class Workload:
    call: Callable[[], Any]
    differentiable: Sequence[Any]
    originals: Sequence[tuple[Any, NDArray[Any]]]  # inputs with their values before any call
    train: bool = False
    numpy_mode: bool = False
    tried: set[str] = field(default_factory=set)  # passes that have run, and shown their errors and side effects
    symbol: Any = field(default=None, kw_only=True)  # the graph that a call runs, if it is one
    data: tuple[Any, Tensor] | None = field(default=None, kw_only=True)  # the input that may be drawn anew
    starts_processes: bool = field(default=False, kw_only=True)  # it may, so a peak must look for them

    @classmethod
    def of(cls, case: Case, conditions: Conditions, function: Callable[..., Any] | None = None) -> "Workload":
        """`function` stands in for the operator that the case names."""
        bind, case = kinds.of(case).bind, kinds.in_this_revision(case)
        workload: Workload = bind(case, conditions, function) if function else bind(case, conditions)
        return workload

    @contextlib.contextmanager
    def mode(self) -> Iterator[None]:
        """MXNet's thread-wide switches, set as this workload needs them."""
        training = mx.autograd.train_mode() if self.train else mx.autograd.predict_mode()
        with training, shape_semantics(self.numpy_mode):
            yield

    def own_reading(self, metric: Metric) -> float | None:
        """A workload gives its own number where no meter in this process could read it."""
        return None

    def advance(self, seconds: float) -> RunSoFar:
        """Only for a case that is one whole run."""
        raise NotImplementedError

    @property
    def writes_to_an_input(self) -> bool:
        return "out" in getattr(self.call, "keywords", {})

    @property
    def batches(self) -> int:
        """Into how many the user's samples divide."""
        return 1

    def outputs_for(self, batch: int, timed: Pass) -> list[Any]:
        return timed.results()

    def parts(self, timed: Pass, *, backward: bool) -> list[tuple[str, str, Any]]:
        """What a graph computes on its way, in order: a name, an operator and an array for each."""
        return []

    def forward_once(self) -> list[Any]:
        self.tried.add("forward")
        return finished(self.call())

    def step_once(self) -> list[Any]:
        """Allocate the gradients, record a forward pass and go back through it."""
        gradients = self._attach_gradients()
        outputs = self._record()
        # Held to the end: the engine would free those that MXNet makes itself in a race with what it allocates.
        heads = [_constant_head_gradient(output) for output in outputs]
        mx.autograd.backward(outputs, heads)
        self.tried.add("backward")
        return finished(gradients)

    def forward(self) -> Pass:
        call, wait = self.call, mx.nd.waitall

        def run() -> None:
            call()
            wait()

        if "forward" not in self.tried:
            self.forward_once()
        restore = self._restorer()

        def results() -> list[Any]:
            restore()
            return self.forward_once()

        return Pass(restore, run, results)

    def backward(self) -> Pass:
        gradients = self._attach_gradients()
        outputs = self._record()
        heads = _head_gradients(outputs)
        backward, wait = mx.autograd.backward, mx.nd.waitall

        def run() -> None:
            backward(outputs, heads)
            wait()

        # An array that receives the result cannot be recorded again until a backward pass has freed it.
        if "backward" not in self.tried or self.writes_to_an_input:
            run()
            finished(gradients)
        restore = self._restorer()

        def prepare() -> None:
            # Never retain_graph: a second pass over one record does less work in some operators.
            outputs.clear()
            restore()
            outputs.extend(self._record())

        return Pass(prepare, run, lambda: finished(gradients))

    def _attach_gradients(self) -> list[Any]:
        if not self.differentiable:
            raise Unsupported("no input has a gradient", code=Reason.NO_GRADIENT)
        for array in self.differentiable:
            array.attach_grad(**self._gradient_storage(array))
        return [array.grad for array in self.differentiable]

    def _gradient_storage(self, array: Any) -> dict[str, str]:
        wanted = str(getattr(self.call, "keywords", {}).get("sparse_grad")) in ("True", "1")
        return {"stype": "row_sparse"} if wanted else {}

    def _record(self) -> list[Any]:
        with mx.autograd.record():
            return finished(self.call())

    def _restorer(self) -> Callable[[], None]:
        """Undoes what the first call did to the inputs, so that no state drifts."""
        changed = [
            (array, mx.nd.array(values, ctx=array.context, dtype=values.dtype))
            for array, values in self.originals
            if not np.array_equal(array.asnumpy(), values)
        ]

        def restore() -> None:
            for array, original in changed:
                original.copyto(array)
            mx.nd.waitall()

        return restore if changed else lambda: None


def finished(result: Any) -> list[Any]:
    """The arrays in a result, computed. Before 1.5 only an array's own wait raises its error."""
    parts = result if isinstance(result, list | tuple) else [result]
    arrays = [part for part in parts if isinstance(part, mx.nd.NDArray)]
    for array in arrays:
        array.wait_to_read()
    mx.nd.waitall()
    return arrays


def _head_gradients(outputs: Sequence[Any]) -> list[Any]:
    return [_head_gradient(output, position) for position, output in enumerate(outputs)]


def _head_gradient(output: Any, position: int) -> Any:
    """It is not all ones, for which the gradient of softmax and its kin is rounding error."""
    tensor = Tensor(output.shape, POSITIVE)
    values = inputs.host_values(tensor, dtypes.name_of(output.dtype), inputs.HEAD_POSITIONS + position)
    return inputs.of_same_class(inputs.on_device(tensor, values, output.context), output)


def _constant_head_gradient(output: Any) -> Any:
    """It is made on the device, since a draw on the host would count in the process's peak."""
    head = mx.nd.empty(output.shape, output.context, output.dtype)
    mx.nd._internal._set_value(1, out=head)
    return inputs.of_same_class(head, output)


def shape_semantics(numpy_mode: bool) -> Any:
    return mx.util.np_shape(True) if numpy_mode else contextlib.nullcontext()
