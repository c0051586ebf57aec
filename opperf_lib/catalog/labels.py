"""Labels for users' cases. They name a series for good, so the recipe never changes."""

import dataclasses
import functools
import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from opperf_lib.catalog.case import Case, Domain, Layout, Tensor, operator_of
from opperf_lib.catalog.kinds import OPERATOR

_NOT_CONTENT = ("label", "origin", "suite", "calls", "backward")


@functools.cache
def reserved_labels() -> frozenset[str]:
    """The first release's built-in labels, which no user's case has ever had. The file never changes."""
    return frozenset(Path(__file__).with_name("format_1_labels.txt").read_text(encoding="utf-8").split())


@functools.cache
def _spellings() -> frozenset[str]:
    return frozenset(map(operator_of, reserved_labels()))


@functools.cache
def operator_label(operator: str) -> str:
    """One spelling however the name was typed: that of the reserved labels, or else lower case."""
    if operator in _spellings():
        return operator
    alike = (known for known in _spellings() if known.lower() == operator.lower())
    return max(alike, default=operator.lower())


def content_label(case: Case) -> str:
    """The first shape and a digest of the rest, so that a changed case starts a new series."""
    tensors = [_label_fields(name, tensor) for name, tensor in case.inputs.items()]
    kind = [] if case.kind == OPERATOR else [case.kind]
    content = json.dumps([tensors, dict(case.attrs), case.dtype, case.train, case.out, *kind], sort_keys=True)
    digest = hashlib.sha256(content.lower().encode()).hexdigest()[:6]
    shape = next((f"{one.text}_" for one in case.inputs.values()), "")
    return f"{operator_label(case.operator)}/{shape}{digest}"


def _label_fields(name: str, one: Tensor) -> list[object]:
    fields: list[object] = [
        name.lower(), one.shape, float(one.domain.low), float(one.domain.high), one.domain.whole,
        one.domain.structure, one.dtype, one.values, one.storage, float(one.density),
    ]  # fmt: skip
    if one.smallest or one.layout is not Layout.PLAIN:
        fields += [one.smallest, one.layout]
    return fields


def content_digest(case: Case) -> str:
    """Changes when what is measured does, and not when `Case` or `Tensor` gains a field with a default.

    A subclass's fields count too, but for those declared with `compare=False`.
    """
    content = _fields_set(case, leave_out=_NOT_CONTENT) | {
        "operator": operator_label(case.operator),
        "inputs": [(name.lower(), tensor) for name, tensor in case.inputs.items()],  # their order picks their seeds
        "attrs": {name.lower(): value for name, value in case.attrs.items()},
        "out": [name.lower() for name in case.out],
    }
    return hashlib.sha256(json.dumps(content, sort_keys=True, default=_as_json).encode()).hexdigest()[:8]


def fingerprint(case: Case) -> str:
    """Changes with anything that the case runs, the files that it reads and a user's code included."""
    digest = hashlib.sha256(repr((case.label, content_digest(case), case.own_benchmark)).encode())
    for file in case.own_files:
        with file.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()[:16]


def _fields_set(record: Any, leave_out: tuple[str, ...] = ()) -> dict[str, Any]:
    """The fields of a dataclass that do not have their default."""
    found = {}
    for field in dataclasses.fields(record):
        default = field.default if field.default_factory is dataclasses.MISSING else field.default_factory()
        if field.compare and field.name not in leave_out and getattr(record, field.name) != default:
            found[field.name] = getattr(record, field.name)
    return found


def _as_json(value: object) -> object:
    match value:
        case Domain():
            return _fields_set(value) | {"low": float(value.low), "high": float(value.high)}
        case Tensor(values=[*numbers]):
            return _fields_set(value) | {"values": [float(number) for number in numbers]}
        case bytes():
            return hashlib.sha256(value).hexdigest()
        case Path():
            return str(value)
        case Mapping():
            return dict(value)
    return _fields_set(value)
