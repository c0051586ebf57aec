"""Reads a user's case file. It is data: nothing in it is executed. Only the driver may import this."""

import re
import tomllib
import typing
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta

from opperf_lib.catalog import arguments, grids, shapes
from opperf_lib.catalog import case as model
from opperf_lib.catalog.case import Case, Domain, Layout, Shape, Tensor
from opperf_lib.catalog.kinds import KINDS, OPERATOR
from opperf_lib.catalog.labels import content_digest, content_label, operator_label, reserved_labels
from opperf_lib.errors import BadInput, suggestion
from opperf_lib.records import RUN_DTYPES
from opperf_lib.system import files

MOST_BYTES = 5 * files.MEGABYTE
MOST_CASES = 10_000
_MOST_DIMENSIONS = 32
_LONGEST_LABEL = 200
_LARGEST_NUMBER = 1e300

DOMAINS = {
    "any": model.ANY,
    "positive": model.POSITIVE,
    "unit": model.UNIT,
    "fraction": model.FRACTION,
    "small": model.SMALL,
    "mask": model.MASK,
    "index": model.index_below(1),
    "probabilities": model.PROBABILITIES,
    "positive_definite": model.POSITIVE_DEFINITE,
    "triangular": model.TRIANGULAR,
    "boxes": Domain(0, 15, whole=True, structure=model.Structure.BOXES),
    "unit_boxes": Domain(0, 1, structure=model.Structure.BOXES),
}
_STORAGES = ("default", "csr", "row_sparse")
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029]")
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_.]{0,99}")

# A field's description ends the message for a value of the wrong kind: "density is ...".
_Number = Annotated[float, Meta(gt=-_LARGEST_NUMBER, lt=_LARGEST_NUMBER)]
_Flag = Annotated[bool | None, Meta(description="true or false, without quotes")]
_Word = Annotated[str | None, Meta(description="a word in quotes")]
_Table = Annotated[dict[str, Any], Meta(description="a table, as in { data = [32, 128] }")]
_SHAPE_RULE = f"a list of at most {_MOST_DIMENSIONS} sides, as in [32, 128]"
_RANGE_RULE = "two numbers, the lower first, as in [0, 9]"


class _InputEntry(msgspec.Struct):
    shape: Annotated[str | list[int | str] | None, Meta(description=_SHAPE_RULE)] = None
    dtype: _Word = None
    domain: _Word = "any"
    range: Annotated[tuple[_Number, _Number] | None, Meta(description=_RANGE_RULE)] = None
    values: Any = None
    storage: _Word = "default"
    density: Annotated[
        Annotated[float, Meta(gt=0, le=1)] | None, Meta(description="a number above 0 and at most 1")
    ] = None
    gradient: _Flag = None
    layout: _Word = "plain"


class _CaseEntry(msgspec.Struct):
    operator: _Word = None
    kind: _Word = OPERATOR
    inputs: _Table = {}
    attrs: _Table = {}
    label: Annotated[str | None, Meta(description="text in quotes")] = None
    dtype: _Word = None
    backward: _Flag = None
    train: _Flag = None
    check_outputs: _Flag = None
    sweep: Any = None  # `grids` takes it out; it is here to be offered for a misspelling
    out: Annotated[str | list[str], Meta(description='a list of inputs, as in ["weight"]')] = []
    calls: Annotated[Annotated[int, Meta(gt=0, le=2**63 - 1)] | None, Meta(description="a whole number above 0")] = None


_Entry = TypeVar("_Entry", bound=msgspec.Struct)


def read_cases(paths: Iterable[Path], calls: Iterable[str] = ()) -> list[Case]:
    """Each of `calls` is one case as a TOML table on one line, as `--call` takes it."""
    texts = [(files.read_text(path, MOST_BYTES), str(path)) for path in paths]
    tables = (call if call.startswith("{") else f"{{ {call} }}" for call in map(str.strip, calls))
    texts += [(f"case = [{table}]", "--call") for table in tables]
    cases: dict[str, Case] = {}
    for case in (case for text, source in texts for case in _read(text, source)):
        if case.label in cases and case.label == content_label(case):
            case = _told_apart(case, cases[case.label])
        earlier = cases.setdefault(case.label, case)
        if case.label in reserved_labels() or replace(earlier, origin=case.origin) != case:
            owner = earlier.origin if earlier is not case else "a built-in case"
            raise BadInput(f'{case.origin}: the label "{case.label}" is taken by {owner}. Give it another.')
    return list(cases.values())


def _told_apart(later: Case, earlier: Case) -> Case:
    """A label's digest is blind to `gradient` and to letter case, and its recipe cannot change."""
    digest = content_digest(later)
    return later if digest == content_digest(earlier) else replace(later, label=f"{later.label}@{digest}")


def _read(text: str, source: str) -> list[Case]:
    where = source
    try:
        entries = _table(tomllib.loads(text), "the file", ["case"]).get("case")
        if not isinstance(entries, list) or not entries:
            raise BadInput("no cases. Start each one with a line [[case]].")
        if len(entries) > MOST_CASES:
            raise BadInput(f"more than the limit of {MOST_CASES:,} cases.")
        cases = []
        for number, entry in enumerate(entries, 1):
            where = f"{source}, case {number}"
            for filled, point in grids.expanded(entry):
                cases.append(replace(_case(filled), origin=where, grid=tuple(point.items())))
                if len(cases) > MOST_CASES:
                    raise BadInput(f"with its sweeps, the file has more than the limit of {MOST_CASES:,} cases.")
    except RecursionError:
        raise BadInput(f"{where}: nested too deeply.") from None
    except (ValueError, OverflowError) as error:
        odd = re.search(r"[\u2018\u2019\u201c\u201d\u00a0\u200b]", text)
        hint = f" It holds a {unicodedata.name(odd[0]).lower()}; type a plain one." if odd else ""
        raise BadInput(f"{where}: not valid TOML: {error}.{hint}") from None
    except BadInput as error:
        raise BadInput(f"{where}: {error}") from None
    return cases


def _entry(given: object, kind: type[_Entry], what: str) -> _Entry:
    try:
        return msgspec.convert(_table(given, what, kind.__struct_fields__), kind)
    except msgspec.ValidationError as error:
        key = re.findall(r"at `\$\.(\w+)", str(error))[-1]
        rule = typing.get_type_hints(kind, include_extras=True)[key].__metadata__[-1].description
        raise BadInput(f"{key} of {what} is {rule}.") from None


def _case(given: object) -> Case:
    entry = _entry(given, _CaseEntry, "a case")
    operator = (entry.operator or "").strip()
    if not _NAME.fullmatch(operator):
        raise BadInput('it needs an operator\'s name, as in operator = "transpose".')
    inputs = {
        name: _tensor(name, member)
        for key, value in _table(entry.inputs, "inputs").items()
        for name, member in _members(key, value).items()
    }
    out = [entry.out] if isinstance(entry.out, str) else entry.out
    case = Case(
        operator=re.sub(r"(?i)^(mx\.|mxnet\.)?(nd\.|ndarray\.)?", "", operator),
        label="",
        inputs={name: _with_index_range(tensor, inputs) for name, tensor in inputs.items()},
        attrs={name: _attribute(name, value) for name, value in _table(entry.attrs, "attrs").items()},
        backward=bool(inputs) if entry.backward is None else entry.backward,
        train=entry.train is True,
        check_outputs=entry.check_outputs is not False,
        out=tuple(member for name in out for member in _receivers(name, inputs)),
        dtype=None if entry.dtype is None else _choice(entry.dtype, RUN_DTYPES, "dtype"),
        calls=entry.calls,
        kind=_choice(entry.kind, [name for name, kind in KINDS.items() if kind.in_case_files], "kind"),
    )
    return replace(case, label=content_label(case) if entry.label is None else _label(entry.label, case))


def _receivers(name: str, inputs: Collection[str]) -> list[str]:
    """The input with this name, or each member of the list with it."""
    members = [one for one in inputs if arguments.argument_of(one) == name.strip().lower()]
    return members or [_choice(name, inputs, "input for out")]


def _label(given: str, case: Case) -> str:
    text = unicodedata.normalize("NFC", given).strip()
    if not text or len(text) > _LONGEST_LABEL or _CONTROL.search(text):
        raise BadInput(f"a label is one line of text, of at most {_LONGEST_LABEL} characters.")
    prefix = f"{operator_label(case.operator)}/"
    return prefix + (text[len(prefix) :] if text.lower().startswith(prefix.lower()) else text)


def _members(name: str, given: object) -> dict[str, object]:
    """A list of shapes or tables is a list of arrays, where a list of sides is one array."""
    if isinstance(given, list) and any(isinstance(one, list | dict) or _is_shape_text(one) for one in given):
        return arguments.listed(name, given)
    return {name: given}


def _is_shape_text(given: object) -> bool:
    return isinstance(given, str) and bool(re.search(r"[,xX×(\[]", given))


def _tensor(name: str, given: object) -> Tensor:
    what = f'input "{name}"'
    entry = _entry(given if isinstance(given, dict) else {"shape": given}, _InputEntry, what)
    kind = _choice(entry.domain, DOMAINS, "domain")
    domain = _ranged(DOMAINS[kind], *entry.range, what) if entry.range else DOMAINS[kind]
    storage = _choice(entry.storage, _STORAGES, "storage")
    tensor = replace(
        _shape_and_values(entry, what),
        domain=domain,
        dtype=None if entry.dtype is None else _choice(entry.dtype, (*RUN_DTYPES, "bool"), "dtype"),
        storage=storage,
        density=entry.density or (1.0 if storage == "default" else 0.1),
        gradient=(not domain.whole and storage == "default") if entry.gradient is None else entry.gradient,
        layout=Layout(_choice(entry.layout, list(Layout), "layout")),
    )
    _check_structure(kind, tensor, what)
    return tensor


def _shape_and_values(entry: _InputEntry, what: str) -> Tensor:
    if entry.values is None:
        return _shape(entry.shape, what)
    nesting, values = _flatten(entry.values, what)
    tensor = Tensor(nesting) if entry.shape is None else _shape(entry.shape, what)
    if tensor.smallest:
        raise BadInput(f"{what} has values, so no side can be a range.")
    if len(values) != tensor.size:
        raise BadInput(f"{what} has {len(values)} values, and its shape holds {tensor.size}.")
    return replace(tensor, values=values)


def _with_index_range(tensor: Tensor, inputs: Mapping[str, Tensor]) -> Tensor:
    """With no range of their own, indices count the rows of the largest other input."""
    if tensor.domain is not DOMAINS["index"]:
        return tensor
    others = [other for other in inputs.values() if other.shape and other.domain is not DOMAINS["index"]]
    rows = max(others, key=lambda other: other.size).spans[0][0] if others else 1
    return replace(tensor, domain=model.index_below(rows))


def _check_structure(kind: str, tensor: Tensor, what: str) -> None:
    sides = tensor.spans
    if kind in ("positive_definite", "triangular") and (len(sides) < 2 or sides[-1] != sides[-2]):
        raise BadInput(f"{what}: the domain {kind} needs square matrices.")
    if kind in ("boxes", "unit_boxes") and (not sides or sides[-1][0] < 4):
        raise BadInput(f"{what}: the domain {kind} needs a last side of at least 4, for two corners.")
    if tensor.layout is Layout.CONVOLUTION and (tensor.storage != "default" or len(sides) not in (3, 4, 5)):
        raise BadInput(f"{what}: a Convolution leaves a dense array of 3 to 5 sides.")


def _ranged(domain: Domain, low: float, high: float, what: str) -> Domain:
    if low > high:
        raise BadInput(f"range of {what} is {_RANGE_RULE}.")
    return replace(domain, low=low, high=high)


def _shape(given: str | list[int | str] | None, what: str) -> Tensor:
    if given == []:
        return Tensor(())
    if isinstance(given, list):
        if wrong := [side for side in given if isinstance(side, int) and side < 1]:
            raise BadInput(f"each side of {what} must be a whole number above 0, not {wrong[0]}.")
        given = ",".join(map(str, given))
    tensor = None if given is None else shapes.parse(given)
    if tensor is None or len(tensor.shape) > _MOST_DIMENSIONS:
        raise BadInput(f"{what} needs a shape: {_SHAPE_RULE}.")
    if tensor.size >= 2**63:
        raise BadInput(f"{what} is too large for any memory.")
    return tensor


def _flatten(values: Any, what: str) -> tuple[Shape, tuple[float, ...]]:
    if _is_number(values):
        return (), (float(values),)
    rows = [_flatten(row, what) for row in values] if isinstance(values, list) else []
    if len({shape for shape, _ in rows}) != 1:
        raise BadInput(f"{what}: values are finite numbers, in rows of equal length.")
    if len(rows[0][0]) >= _MOST_DIMENSIONS:
        raise BadInput(f"{what}: values are nested deeper than the limit of {_MOST_DIMENSIONS}.")
    return (len(rows), *rows[0][0]), tuple(value for _, row in rows for value in row)


def _attribute(name: str, value: object) -> object:
    if isinstance(value, list):
        return tuple(None if str(item).lower() == "none" else _attribute(name, item) for item in value)
    if not isinstance(value, str | int | float):
        raise BadInput(f'attribute "{name}" must be a number, text, true, false or a list of those.')
    return value


def _table(given: object, what: str, keys: Collection[str] | None = None) -> dict[str, Any]:
    """A table with its keys in lower case, each one among `keys` if those are given."""
    if not isinstance(given, dict):
        raise BadInput(f"{what} must be a table, as in {{ data = [32, 128] }}.")
    table = {(_choice(key, keys, "key") if keys else key.lower()): value for key, value in given.items()}
    if len(table) < len(given):
        raise BadInput(f"{what} has two keys that differ only in letter case.")
    return table


def _choice(given: object, valid: Collection[str], what: str) -> str:
    name = str(given).strip().lower()
    if name not in valid:
        hint = suggestion(name, valid) or f" Use one of: {', '.join(valid)}."
        raise BadInput(f'no {what} "{str(given)[:100]}".{hint}')
    return name


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < _LARGEST_NUMBER
