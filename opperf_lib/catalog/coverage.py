"""A build's operators against the catalogue."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

NAMESPACES = ("nd", "np", "npx", "contrib", "image")
REAL_NUMPY = "numpy"  # in a registry, the operator behind a function that falls back to it
FALLBACK = "it falls back to the real NumPy"

_UNNAMED_STATE = "mx.nd cannot call it: its function has no argument for the {}"
_CONTROL_FLOW = "its arguments are Python functions, and a case is data"
_NO_ARRAY_WORK = "it only reads a shape or a dtype, in Python"

EXCLUDED = {
    "BatchNorm_v1": _UNNAMED_STATE.format("running statistics"),
    "IdentityAttachKLSparseReg": _UNNAMED_STATE.format("moving average"),
    "Softmax": _UNNAMED_STATE.format("label") + " (from 1.5 on, it is an alias of SoftmaxOutput)",
    **{f"{space}.{name}": _CONTROL_FLOW for space in ("contrib", "npx") for name in ("cond", "foreach", "while_loop")},
    **{f"np.{name}": _NO_ARRAY_WORK for name in ("can_cast", "finfo", "iinfo", "result_type", "shape")},
}


@dataclass(frozen=True)
class NamespaceCoverage:
    covered: tuple[str, ...]
    excluded: dict[str, str]
    missing: tuple[str, ...]


@dataclass(frozen=True)
class Coverage(NamespaceCoverage):
    """That of `mx.nd`, and that of each namespace. Records of the first release have no namespaces."""

    namespaces: dict[str, NamespaceCoverage] = field(default_factory=dict)

    @property
    def by_namespace(self) -> dict[str, NamespaceCoverage]:
        """The coverage of each namespace in which the build has any operator."""
        every: dict[str, NamespaceCoverage] = {"nd": self, **self.namespaces}
        return {name: one for name, one in every.items() if one.covered or one.excluded or one.missing}


def namespace_of(operator: str) -> str:
    first, dot, _ = operator.partition(".")
    return first if dot and first in NAMESPACES else "nd"


def coverage(registry: Mapping[str, str], measured: Collection[str]) -> Coverage:
    """`registry` maps each public name to its operator, so that an alias counts with it in its own namespace."""
    namespaces = {
        space: _of_namespace({name: one for name, one in registry.items() if namespace_of(name) == space}, measured)
        for space in NAMESPACES
    }
    return Coverage(**vars(namespaces["nd"]), namespaces=namespaces)


def _of_namespace(registry: Mapping[str, str], measured: Collection[str]) -> NamespaceCoverage:
    reached = {operator for name, operator in registry.items() if name in measured} - {REAL_NUMPY}
    reasons = {
        name: FALLBACK if operator == REAL_NUMPY else EXCLUDED.get(name)
        for name, operator in registry.items()
        if operator not in reached
    }
    return NamespaceCoverage(
        covered=tuple(name for name in registry if name not in reasons),
        excluded={name: reason for name, reason in reasons.items() if reason},
        missing=tuple(name for name, reason in reasons.items() if not reason),
    )
