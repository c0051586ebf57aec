"""Opens a wheel within limits, since a small archive can unpack to any size."""

import contextlib
import io
import zipfile
from collections.abc import Iterator
from pathlib import Path

from opperf_lib import wording
from opperf_lib.errors import BadInput
from opperf_lib.system.files import MEGABYTE

COMMIT_FILE = "mxnet/COMMIT_HASH"
MOST_BYTES = 20_000 * MEGABYTE  # packed or unpacked
MOST_FILES = 100_000
MOST_RECORD_BYTES = 20 * MEGABYTE  # of what opperf or pip reads whole: the table of contents, metadata, the commit


class _BoundedFile(io.FileIO):
    """zipfile takes the table of contents in one read, of whatever size the archive claims."""

    def read(self, size: int | None = -1, /) -> bytes:
        _check(self.name, "its table of contents", size or 0, MOST_RECORD_BYTES)
        return super().read(size)


@contextlib.contextmanager
def open_wheel(path: Path) -> Iterator[zipfile.ZipFile]:
    """Refuses by the table of contents, before anything is unpacked."""
    _check(path, "it", path.stat().st_size, MOST_BYTES)
    with _BoundedFile(path) as file, zipfile.ZipFile(file) as archive:
        members = archive.infolist()
        if len(members) > MOST_FILES:
            raise BadInput(f"{path}: it holds {len(members):,} files, past the limit of {MOST_FILES:,}.")
        _check(path, "unpacked, it", sum(member.file_size for member in members), MOST_BYTES)
        for member in members:
            if member.filename.endswith(COMMIT_FILE) or member.filename.partition("/")[0].endswith(".dist-info"):
                _check(path, f"its {member.filename}", member.file_size, MOST_RECORD_BYTES)
        yield archive


def read_record(archive: zipfile.ZipFile, name: str) -> str:
    """`ZipFile.read` would unpack a gigabyte before it saw that the table of contents understates a size."""
    with archive.open(name) as member:
        return member.read(MOST_RECORD_BYTES).decode(errors="replace")


def _check(path: object, what: str, size: int, limit: int) -> None:
    if size > limit:
        found, most = (wording.amount(one, "bytes") for one in (size, limit))
        raise BadInput(f"{path}: {what} is {found}, past the limit of {most}.")
