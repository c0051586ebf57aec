"""A whole model as a case: its graph, the shapes of its inputs, and the form that it runs in."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import Any, Self

from opperf_lib.catalog.case import Case, Hybridizing, Static, Suite, Tensor, operator_of
from opperf_lib.catalog.samples import Samples
from opperf_lib.records import LONG_RUN_METRICS, Metric

MODEL = "model"  # stands where another case has its operator
_DTYPES = ("float16", "float32", "float64")


class Form(StrEnum):
    """What the build under test does to the graph before it runs it."""

    PLAIN = "plain"
    FUSED = "fused"
    INT8 = "int8"


@dataclass(frozen=True, kw_only=True)
class ModelCase(Case):
    kind: str = MODEL
    graph: str = field(repr=False)  # a symbol's JSON
    operators: frozenset[str] = field(repr=False, compare=False)  # as the graph spells them
    form: Form = Form.PLAIN
    static: Static = Static.SHAPE
    flushes_denormals: bool = False
    weights: Path | None = field(default=None, compare=False)  # without a file they are drawn
    samples: Mapping[str, Samples] = field(default_factory=dict)  # of the inputs that have real values
    imports: tuple[Path, ...] = field(default=(), compare=False)  # the modules that register its Custom operators
    base_model: "ModelCase | None" = None  # what the base runs in its place
    has_rival: bool = False  # another graph must draw the same values, so a variable's name is its seed
    with_agreement: bool = field(default=False, compare=False)

    on_positive_inputs = None  # past the first layer, the signs are mixed again
    elements = 0  # the size of its input says nothing of its cost
    extra_metrics = (Metric.LEAK, Metric.FIRST_CALL, *LONG_RUN_METRICS)

    def __hash__(self) -> int:
        return hash(self.label)

    @property
    def subject(self) -> str:
        return self.label

    @property
    def graph_operators(self) -> frozenset[str]:
        return self.operators

    @property
    def is_rewritten(self) -> bool:
        return self.form is not Form.PLAIN

    @property
    def hybridizing(self) -> Hybridizing:
        """With static shapes, oneDNN's RNN takes its training path in inference or not, by what the heap held before.

        That makes it four times slower in some processes than in others of the same build.
        """
        has_no_static_shape = "RNN" in self.operators or any(tensor.smallest for tensor in self.inputs.values())
        is_denied = self.static is Static.SHAPE and has_no_static_shape
        return Hybridizing(self.is_rewritten, Static.ALLOC if is_denied else self.static)

    def hybridized(self, base: Hybridizing, head: Hybridizing) -> Self:
        return self._run_as(head) if base == head else self._run_as(head).against(self._run_as(base))

    def _run_as(self, way: Hybridizing) -> Self:
        form = Form.FUSED if way.fuse and not self.is_rewritten else self.form
        return replace(self, form=form, static=way.static, backward=self.backward and not way.fuse)

    @property
    def checkpoint(self) -> Path | None:
        return self.weights

    @property
    def flushed(self) -> Self:
        return replace(self, flushes_denormals=True, base_model=self.base_model and self.base_model.flushed)

    @property
    def listing(self) -> dict[str, Any]:
        if not self.origin:
            return {"suite": Suite.MODELS}
        entry = {
            "file": str(Path(self.origin).absolute()),
            "shapes": {name: ":".join(filter(None, [one.text, one.dtype])) for name, one in self.inputs.items()},
            "inputs": {name: str(one.file) for name, one in self.samples.items()},
            "weights": self.weights and str(self.weights),
            "imports": [str(module) for module in self.imports],
            "fuse": self.form is Form.FUSED,
            "static": self.static is not Static.SHAPE and self.static,
        }
        return {"suite": None, "models": [{key: value for key, value in entry.items() if value}]}

    @property
    def may_share_process(self) -> bool:
        return super().may_share_process and not self.imports

    @property
    def sides(self) -> tuple["ModelCase", "ModelCase"]:
        return (self.base_model, replace(self, base_model=None)) if self.base_model else (self, self)

    @property
    def asks_for_agreement(self) -> bool:
        return self.with_agreement or self.has_rival or bool(self.samples)

    def refusal_of(self, dtype: str) -> str | None:
        if dtype in _DTYPES:
            return None
        return f"a model cannot be cast to {dtype}: convert it with MXNet, export that, and give it as --head-model"

    @property
    def files(self) -> tuple[Path, ...]:
        own = (*filter(None, [self.weights]), *(one.file for one in self.samples.values()), *self.imports)
        return tuple(dict.fromkeys((*own, *(self.base_model.files if self.base_model else ()))))

    def with_files(self, copies: Mapping[Path, Path]) -> Self:
        return replace(
            self,
            weights=self.weights and copies[self.weights],
            samples={name: replace(one, file=copies[one.file]) for name, one in self.samples.items()},
            imports=tuple(copies[module] for module in self.imports),
            base_model=self.base_model and self.base_model.with_files(copies),
        )

    def against(self, base: "ModelCase") -> Self:
        """One case in which the base runs that model, and the head this one."""
        backward = self.backward and base.backward
        rival = replace(base, backward=backward, has_rival=True)
        return replace(self, backward=backward, has_rival=True, base_model=rival)


@dataclass(frozen=True, kw_only=True)
class Layer(Case):
    """One of a model's calls, measured alone beside the whole graph. It is a lead, and raises no alarm."""

    model: str = field(compare=False)  # the graph's label

    def __hash__(self) -> int:
        return hash(self.label)

    @property
    def lead_of(self) -> str:
        return self.model


def names_a_model(label: str) -> bool:
    """Stored results have only their labels to tell by."""
    return operator_of(label) == MODEL


def model_case(
    name: str, graph: str, inputs: Mapping[str, Tensor], form: Form = Form.PLAIN, *, backward: bool = True
) -> ModelCase:
    """Fused and int8 graphs, and shapes that change, are for inference only."""
    operators = frozenset(_operators_in(json.loads(graph)))
    is_fused = form is not Form.PLAIN or any(map(is_fused_or_int8, operators))
    has_range = any(tensor.smallest for tensor in inputs.values())
    backward = backward and not is_fused and not has_range
    return ModelCase(MODEL, f"{MODEL}/{name}", inputs, backward=backward, graph=graph, operators=operators, form=form)


def is_fused_or_int8(operator: str) -> bool:
    """Such an operator has no gradient, and cannot be called outside its graph."""
    return operator.startswith(("_sg_", "_contrib_quantize", "_contrib_requantize", "_contrib_dequantize"))


def _operators_in(graph: Any) -> Iterator[str]:
    """The graph's operators, including those inside fused nodes and loops."""
    for node in graph["nodes"]:
        if node["op"] != "null":
            yield node["op"]
        for inner in node.get("subgraphs", ()):
            yield from _operators_in(inner)
