"""Saves and loads the driver's records as strict JSON, checked against their types."""

from pathlib import Path
from typing import Any, TypeVar

import msgspec

from opperf_lib import files
from opperf_lib.errors import BadInput
from opperf_lib.records import FORMAT

MOST_BYTES = 50 * files.MEGABYTE

Record = TypeVar("Record")


def to_json(record: object) -> str:
    return msgspec.json.format(msgspec.json.encode(record), indent=1).decode() + "\n"


def save(path: Path, record: object) -> None:
    files.write_whole(path, msgspec.json.encode(record))


def read(path: Path) -> dict[str, Any]:
    try:
        data = msgspec.json.decode(files.read_text(path, MOST_BYTES), type=dict[str, Any])
    except (msgspec.DecodeError, RecursionError) as error:
        raise BadInput(f"{path}: not a whole JSON file: {error}.") from None
    if data.get("format") != FORMAT:
        newer = isinstance(data.get("format"), int) and data["format"] > FORMAT
        raise BadInput(
            f"{path}: {'written by a newer opperf. Upgrade to read it' if newer else 'not written by opperf'}."
        )
    return data


def convert(data: object, kind: type[Record], path: Path) -> Record:
    try:
        return msgspec.convert(data, kind)
    except (msgspec.ValidationError, BadInput) as error:
        raise BadInput(f"{path}: {str(error).rstrip('.')}.") from None


def load(path: Path, kind: type[Record]) -> Record:
    return convert(read(path), kind, path)
