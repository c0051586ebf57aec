"""The cache of environments, wheels and libraries: entries appear whole, and are checked on use."""

import contextlib
import hashlib
import json
import logging
import os
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

import filelock
import platformdirs

from opperf_lib.system import deadline
from opperf_lib.system.files import write_whole

log = logging.getLogger(__name__)

MANIFEST = "manifest.json"
_ALWAYS_KEPT = 6
_OF_TWO_SIDES = 12  # entries. A comparison under way needs its own, however small the bound
_OF_ENVIRONMENTS = ("installations", "checkouts", "applications", "parcels")


def root() -> Path:
    chosen = os.environ.get("OPPERF_CACHE")
    return Path(chosen).absolute() if chosen else platformdirs.user_cache_path("opperf")


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]


@contextlib.contextmanager
def hold(lock_file: Path, waiting_for: str) -> Iterator[None]:
    """An exclusive lock that a process may take again, and that its death releases."""
    lock_file.parent.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(lock_file, is_singleton=True)
    try:
        lock.acquire(timeout=0)
    except filelock.Timeout:
        log.info("Waiting for another run that is %s", waiting_for)
        try:
            lock.acquire(timeout=deadline.timeout())
        except filelock.Timeout:
            raise deadline.OutOfTime from None
    try:
        yield
    finally:
        lock.release()


def hold_machine() -> contextlib.AbstractContextManager[None]:
    """This lock is held to measure and to compile, since either would disturb another run's timings."""
    return hold(root() / "machine.lock", "measuring or compiling")


def entry(kind: str, key: str, fill: Callable[[Path], None]) -> Path:
    """The folder for this key, which `fill` makes if it is missing, unfinished or damaged."""
    folder = root() / kind / key
    if not is_whole(folder):
        with hold(root() / kind / f".{key}.lock", f"preparing {key}"):
            if not is_whole(folder):
                _make(folder, fill)
    with contextlib.suppress(OSError):  # a read-only cache still serves
        (folder / MANIFEST).touch()
    return folder


def is_whole(folder: Path) -> bool:
    try:
        sizes = json.loads((folder / MANIFEST).read_bytes())
        return all((folder / name).stat().st_size == size for name, size in sizes.items())
    except (OSError, ValueError, AttributeError):
        return False


def _make(folder: Path, fill: Callable[[Path], None]) -> None:
    if (folder / MANIFEST).exists():
        log.warning("The cache entry %s is damaged; making it again", folder)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    try:
        fill(folder)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    # Written last: without it the folder counts as unfinished.
    files = (path for path in folder.rglob("*") if path.suffix != ".pyc" and not path.is_symlink())
    sizes = {str(path.relative_to(folder)): path.stat().st_size for path in files if path.is_file()}
    write_whole(folder / MANIFEST, json.dumps(sizes))


def trim_builds(most_gigabytes: float) -> None:
    trim(("libraries", "packages", "wheels", "downloads", *_OF_ENVIRONMENTS), most_gigabytes * 1e9, _OF_TWO_SIDES)


def trim(kinds: tuple[str, ...], most_bytes: float, always_kept: int = _ALWAYS_KEPT) -> None:
    """Remove the entries of these kinds that were used longest ago, until the rest fit."""
    manifests = [path for kind in kinds for path in (root() / kind).glob(f"*/{MANIFEST}")]
    kept = 0
    for rank, manifest in enumerate(sorted(manifests, key=lambda path: -path.stat().st_mtime)):
        with contextlib.suppress(OSError, ValueError):
            kept += sum(json.loads(manifest.read_bytes()).values())
        if kept > most_bytes and rank >= always_kept:
            manifest.unlink()
            shutil.rmtree(manifest.parent, ignore_errors=True)
