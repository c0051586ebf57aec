"""Lets git merge the results of several machines, and reads a file that two of them have both written.

A result or a record is one line of JSON, so such a file holds both lines, with or without conflict markers.
"""

import contextlib
import json
from pathlib import Path

from opperf_lib.system import files

_ATTRIBUTES = "# Where two machines wrote one file, git keeps both lines, and opperf settles it.\n* merge=union\n"


def allow(results_dir: Path) -> None:
    if not (path := results_dir / ".gitattributes").exists():
        files.write_whole(path, _ATTRIBUTES)


def records_in(path: Path) -> list[bytes]:
    """The lines of the file that are whole records."""
    found = []
    for line in path.read_bytes().splitlines():
        with contextlib.suppress(ValueError, RecursionError):
            if line.startswith(b"{") and json.loads(line):
                found.append(line)
    return found
