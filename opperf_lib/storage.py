"""Saves and loads the driver's records as strict JSON, checked against their types.

Each kind of record has its own version, the default of its field `format`. A kind whose version has
moved has a function `upgrade`, which takes the data of one version to that of the next.
"""

import functools
import logging
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from opperf_lib.errors import BadInput, suggestion
from opperf_lib.records import FORMAT
from opperf_lib.system import files

log = logging.getLogger(__name__)

MOST_BYTES = 50 * files.MEGABYTE
_UNKNOWN_WORD = "Invalid enum value"  # msgspec has no other way to tell

Record = TypeVar("Record")


class NewerFormat(BadInput):
    """The file is not damaged, so it is left as it is."""


def to_json(record: object) -> str:
    return msgspec.json.format(msgspec.json.encode(record), indent=1).decode() + "\n"


def save(path: Path, record: object) -> None:
    files.write_whole(path, msgspec.json.encode(record))


def read(path: Path, newest: int = FORMAT) -> dict[str, Any]:
    try:
        data = msgspec.json.decode(files.read_text(path, MOST_BYTES), type=dict[str, Any])
    except (msgspec.DecodeError, RecursionError) as error:
        raise BadInput(f"{path}: not a whole JSON file: {error}.") from None
    version = data.get("format")
    if not isinstance(version, int) or version < 1:
        raise BadInput(f"{path}: not written by opperf.")
    if version > newest:
        raise NewerFormat(f"{path}: written by a newer opperf. Upgrade to read it.")
    return data


def convert(data: object, kind: type[Record], path: Path) -> Record:
    try:
        return msgspec.convert(data, kind)
    except (msgspec.ValidationError, BadInput) as error:
        if str(error).startswith(_UNKNOWN_WORD):  # a metric, a verdict or a reason that a later version has added
            raise NewerFormat(f"{path}: written by a newer opperf ({error}). Upgrade to read it.") from None
        raise BadInput(f"{path}: {str(error).rstrip('.')}.") from None


def load(path: Path, kind: type[Record]) -> Record:
    versioned: Any = kind
    newest = getattr(kind, "format", FORMAT)
    data = read(path, newest)
    while data["format"] < newest:
        data = versioned.upgrade(data)
    return convert(data, kind, path)


def load_each(paths: Iterable[Path], kind: type[Record]) -> Iterator[tuple[Path, Record]]:
    """A newer opperf's file is passed over, with a warning."""
    for path in sorted(paths):
        try:
            yield path, load(path, kind)
        except NewerFormat as error:
            report_newer(str(error))


@functools.cache
def report_newer(message: str) -> None:
    """Warns once for each file, however often it is met."""
    log.warning("%s It is left as it is.", message)


def check_keys(data: object, kind: object, prefix: str) -> None:
    """msgspec passes over a key that a dataclass lacks, and so would hide a mistake in what people type."""
    _check_keys(data, inspect.type_info(kind), prefix)


def _check_keys(data: object, expected: inspect.Type, prefix: str) -> None:
    if isinstance(expected, inspect.DataclassType) and isinstance(data, dict):
        fields = {field.name: field.type for field in expected.fields}
        for key, value in data.items():
            if key not in fields:
                raise BadInput(f'no setting "{prefix}{key}".{suggestion(key, fields)}')
            _check_keys(value, fields[key], f"{prefix}{key}.")
    elif isinstance(expected, inspect.CollectionType) and isinstance(data, list):
        for item in data:
            _check_keys(item, expected.item_type, prefix)
