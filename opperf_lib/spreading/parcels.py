"""Carries files and folders to a worker that does not see them."""

import contextlib
import hashlib
import io
import tarfile
from collections.abc import Iterable
from pathlib import Path

from opperf_lib.builds import cache

_LEFT_BEHIND = ("__pycache__", ".git", ".asv")

Mark = tuple[int, int] | None


def marks(paths: Iterable[Path]) -> list[Mark]:
    """Hosts that give a path the same mark share the file, and do not merely both have one of that name."""

    def mark(path: Path) -> Mark:
        with contextlib.suppress(OSError):
            return path.stat().st_ino, path.stat().st_mtime_ns
        return None

    return list(map(mark, paths))


def pack(path: Path) -> bytes:
    """A link is packed as the file that it leads to, which the worker may lack."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", dereference=True) as archive:
        archive.add(path, path.name, recursive=False, filter=_without_times_of_use)
        _add_content(archive, path, Path(path.name), (path.resolve(),))
    return packed.getvalue()


def unpack(name: str, packed: bytes) -> Path:
    """It is kept in the worker's cache, for the other shards and for later runs."""

    def extract(folder: Path) -> None:
        with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
            archive.extractall(folder / "content", filter="data")

    return cache.entry("parcels", hashlib.sha256(packed).hexdigest()[:20], extract) / "content" / name


def _add_content(archive: tarfile.TarFile, folder: Path, name: Path, around: tuple[Path, ...]) -> None:
    for entry in sorted(folder.iterdir()) if folder.is_dir() else ():
        if entry.exists() and entry.name not in _LEFT_BEHIND and entry.resolve() not in around:
            archive.add(entry, str(name / entry.name), recursive=False, filter=_without_times_of_use)
            _add_content(archive, entry, name / entry.name, (*around, entry.resolve()))


def _without_times_of_use(member: tarfile.TarInfo) -> tarfile.TarInfo:
    if member.isdir() or member.name.endswith(cache.MANIFEST):
        member.mtime = 0  # in place: `replace` would copy the whole archive's list for each
    return member
