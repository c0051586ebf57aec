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
from opperf_lib.builds.packages import pythons, resolving
from opperf_lib.errors import BadInput, CannotMeasure

_PYTHONS_TO_TRY = 4
_UNANSWERED = re.compile("Retrying|HTTP error")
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


def download(word: str, python: str | None = None) -> Path:
    """The wheel that pip chooses, for a Python such as 3.12. Unless it is pinned, each run asks pip again."""
    if not is_pinned(word):
        return _download_anew(word, cache.root(), python)
    fetch = functools.partial(_fetch, word, python=python)
    return _wheel_in(cache.entry("downloads", cache.digest(word, python), fetch), word)


@functools.cache
def _download_anew(word: str, root: Path, python: str | None) -> Path:
    """The wheel is kept by its content, so that the cache holds one copy however often it is fetched."""
    root.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=root) as scratch:
        _fetch(word, Path(scratch), python)
        fetched = _wheel_in(Path(scratch), word)
        with fetched.open("rb") as stream:
            key = cache.digest(fetched.name, hashlib.file_digest(stream, "sha256").hexdigest())

        def keep(folder: Path) -> None:
            shutil.move(fetched, folder)

        return cache.entry("downloads", key, keep) / fetched.name


def _fetch(word: str, folder: Path, python: str | None) -> None:
    """Where no Python is asked for, it takes the wheel of the earliest that has one."""
    cache.log.info("Fetching %s", word)
    options: list[str | Path] = ["--no-deps", "--only-binary", ":all:", "--dest", folder]
    refusals = []
    for version in [python] if python else pythons.usable_in("")[:_PYTHONS_TO_TRY]:
        arguments = ["download", *options, *environment.as_for(version), word]
        if not (said := resolving.pip_refusal(environment.measuring_python(), arguments)):
            return
        refusals.append(said)
        if _UNANSWERED.search(said):
            break
    raise CannotMeasure(f"could not fetch {word}. {resolving.advice_on(refusals[0])}")


def _wheel_in(folder: Path, word: str) -> Path:
    if found := next(folder.glob("*.whl"), None):
        return found
    raise BadInput(f"{word} gives no wheel for this machine.")


def requirement_build(word: str, python: str | None = None) -> Build:
    path = download(word, python)
    try:
        return wheels.installed_build(wheels.read_wheel(path), path, word)
    except BadInput as error:
        raise BadInput(str(error).replace(str(path), word)) from None
