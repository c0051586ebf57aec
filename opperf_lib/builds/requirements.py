"""A pip requirement as a build, such as mxnet-mkl==1.6.0."""

import functools
import hashlib
import re
import shutil
import tempfile
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from opperf_lib.builds import cache, environment, wheels
from opperf_lib.builds.build import Build
from opperf_lib.errors import BadInput

_BARE_NAME = re.compile(r"mxnet([-_][a-z][a-z0-9]*)?")
_WHEEL_ADDRESS = re.compile(r"(https?|file)://\S+\.whl(#\S*)?")


def is_requirement(word: str) -> bool:
    """A bare name counts only if it is a flavour of MXNet, so that a mistyped word fetches nothing."""
    if _BARE_NAME.fullmatch(word) or _WHEEL_ADDRESS.fullmatch(word):
        return True
    try:
        requirement = Requirement(word)
    except InvalidRequirement:
        return False
    return bool(requirement.specifier or requirement.url)


def is_pinned(word: str) -> bool:
    """Whether it names one version."""
    if _WHEEL_ADDRESS.fullmatch(word):
        return False
    return any(one.operator in ("==", "===") and "*" not in one.version for one in Requirement(word).specifier)


def is_address(word: str) -> bool:
    return bool(_WHEEL_ADDRESS.fullmatch(word) or Requirement(word).url)


def download(word: str) -> Path:
    """The wheel that pip chooses. Unless it is pinned, each run asks pip again."""
    if not is_pinned(word):
        return _download_anew(word, cache.root())
    return _wheel_in(cache.entry("downloads", cache.digest(word, None), functools.partial(_fetch, word)), word)


@functools.cache
def _download_anew(word: str, root: Path) -> Path:
    """The wheel is kept by its content, so that the cache holds one copy however often it is fetched."""
    root.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=root) as scratch:
        _fetch(word, Path(scratch))
        fetched = _wheel_in(Path(scratch), word)
        with fetched.open("rb") as stream:
            key = cache.digest(fetched.name, hashlib.file_digest(stream, "sha256").hexdigest())

        def keep(folder: Path) -> None:
            shutil.move(fetched, folder)

        return cache.entry("downloads", key, keep) / fetched.name


def _fetch(word: str, folder: Path) -> None:
    cache.log.info("Fetching %s", word)
    options: list[str | Path] = ["--no-deps", "--only-binary", ":all:", "--dest", folder]
    environment.pip(environment.measuring_python(), ["download", *options, word], f"fetch {word}")


def _wheel_in(folder: Path, word: str) -> Path:
    if found := next(folder.glob("*.whl"), None):
        return found
    raise BadInput(f"{word} gives no wheel for this machine.")


def requirement_build(word: str) -> Build:
    path = download(word)
    try:
        return wheels.installed_build(wheels.read_wheel(path), path, word)
    except BadInput as error:
        raise BadInput(str(error).replace(str(path), word)) from None
