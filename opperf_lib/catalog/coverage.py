"""A build's operators against the catalogue."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

_UNNAMED_STATE = "mx.nd cannot call it: its function has no argument for the {}"

EXCLUDED = {
    "BatchNorm_v1": _UNNAMED_STATE.format("running statistics"),
    "IdentityAttachKLSparseReg": _UNNAMED_STATE.format("moving average"),
    "Softmax": _UNNAMED_STATE.format("label") + " (from 1.5 on, it is an alias of SoftmaxOutput)",
}


@dataclass(frozen=True)
class Coverage:
    covered: tuple[str, ...]
    excluded: dict[str, str]
    missing: tuple[str, ...]


def coverage(registry: Mapping[str, str], measured: Collection[str]) -> Coverage:
    """`registry` maps each public name to its operator, so that an alias counts with it."""
    reached = {operator for name, operator in registry.items() if name in measured}
    rest = [name for name, operator in registry.items() if operator not in reached]
    return Coverage(
        covered=tuple(name for name, operator in registry.items() if operator in reached),
        excluded={name: EXCLUDED[name] for name in rest if name in EXCLUDED},
        missing=tuple(name for name in rest if name not in EXCLUDED),
    )
