"""Gives one run a copy of the user's folder, so that what it writes reaches neither the other side nor the user."""

import contextlib
import os
import shutil
import tempfile
from collections import deque
from collections.abc import Iterable
from pathlib import Path

from opperf_lib.system import files

MOST_COPIED_BYTES = 200 * files.MEGABYTE
MOST_ENTRIES = 5000

_NOT_THE_SCRIPTS = (".git", ".asv", "node_modules")
_MARKS_OF_AN_INSTALLATION = ("pyvenv.cfg", "conda-meta", "libmxnet.so")


class Mirror:
    """The folders keep their places among links to their neighbours, so that `../data` is found as before.

    The smallest files are copied, and the nearest folders. What is past the limits is linked, and so shared.
    """

    def __init__(self, folders: Iterable[Path]) -> None:
        self._scratch = tempfile.TemporaryDirectory(
            prefix="opperf-", dir=os.environ.get("OPPERF_SCRATCH"), ignore_cleanup_errors=True
        )
        self.temporary = Path(self._scratch.name, "tmp")
        self.temporary.mkdir()
        self.root = Path(self._scratch.name, "root")
        self._shared: dict[Path, int] = {}  # the linked files, and when each was last written
        roots = list(dict.fromkeys(folders))
        for folder in roots:
            self.place_of(folder).mkdir(parents=True, exist_ok=True)
        self._copy(self._walk(roots))
        for above in {parent for folder in roots for parent in folder.parents}:
            for entry in _entries(above)[:MOST_ENTRIES]:
                self._link(entry)

    def place_of(self, path: Path) -> Path:
        return self.root / path.relative_to(path.anchor)

    def overwritten(self) -> Path | None:
        """A shared file that has changed since the copy was made."""
        return next(
            (file for file, at in self._shared.items() if file.exists() and file.stat().st_mtime_ns != at), None
        )

    def remove(self) -> None:
        self._scratch.cleanup()

    def _walk(self, roots: list[Path]) -> list[Path]:
        """Makes the folders, and returns their files."""
        found: list[Path] = []
        waiting, room = deque((folder, _entries(folder)) for folder in roots), MOST_ENTRIES
        while waiting:
            folder, entries = waiting.popleft()
            self.place_of(folder).mkdir(exist_ok=True)
            for entry in (one for one in entries if one not in roots):
                if entry.is_symlink() or not os.access(entry, os.R_OK):
                    self._link(entry)
                elif entry.is_file():
                    found.append(entry)
                elif _may_be_copied(entry) and len(inside := _entries(entry)) <= room:
                    room -= len(inside)
                    waiting.append((entry, inside))
                else:
                    self._link(entry)
        return found

    def _copy(self, found: list[Path]) -> None:
        states = {}
        for file in found:
            with contextlib.suppress(FileNotFoundError):
                states[file] = file.stat()
        room = MOST_COPIED_BYTES
        for count, file in enumerate(sorted(states, key=lambda one: states[one].st_size)):
            room -= states[file].st_size
            if room >= 0 and count < MOST_ENTRIES:
                with contextlib.suppress(FileNotFoundError):
                    shutil.copy2(file, self.place_of(file))
            else:
                self._link(file)
                self._shared[file] = states[file].st_mtime_ns

    def _link(self, entry: Path) -> None:
        with contextlib.suppress(FileExistsError):
            self.place_of(entry).symlink_to(entry)


def _entries(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir())
    except OSError:
        return []


def _may_be_copied(folder: Path) -> bool:
    if not (folder.is_dir() and os.access(folder, os.X_OK)) or folder.is_mount() or folder.name in _NOT_THE_SCRIPTS:
        return False
    is_our_scratch = folder.name.startswith("opperf-") and folder.parent == Path(tempfile.gettempdir())
    return not is_our_scratch and not any((folder / mark).exists() for mark in _MARKS_OF_AN_INSTALLATION)
