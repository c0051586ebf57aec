"""A whole model as a case: its graph, the shapes of its inputs, and the form that it runs in."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import Any, Self

from opperf_lib.catalog.case import Case, Tensor, operator_of
from opperf_lib.records import Metric

MODEL = "model"  # stands where another case has its operator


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
    weights: Path | None = field(default=None, compare=False)  # without a file they are drawn

    elements = 0  # the size of its input says nothing of its cost
    extra_metrics = (Metric.LEAK, Metric.FIRST_CALL)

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
    def files(self) -> tuple[Path, ...]:
        return (self.weights,) if self.weights else ()

    def with_files(self, copies: Mapping[Path, Path]) -> Self:
        return replace(self, weights=self.weights and copies[self.weights])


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
