"""The usual environment, in which a build that needs no other is measured, and installs by pip."""

import platform
import re
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

import uv

from opperf_lib.builds import cache, tools
from opperf_lib.errors import CannotMeasure

PYTHON = "3.11"
NUMPY = "1.23.5"  # 1.24 breaks MXNet's import
# asv_runner is exact because private parts of it are replaced.
_REQUIREMENTS = (f"numpy=={NUMPY}", "requests", "graphviz<0.9", "asv_runner==0.3.2")
_ABOUT_THE_INDEX = "Check the network and pip's index settings (`pip config list`)."
_OTHER_VERSIONS = re.compile(r"from versions: \d")


def measuring_python() -> Path:
    return cached("environments", cache.digest(PYTHON, _REQUIREMENTS, platform.machine()), _create)


def cached(kind: str, key: str, create: Callable[[Path], None]) -> Path:
    """The Python of a virtual environment in the cache."""
    python = cache.entry(kind, key, create) / "bin" / "python"
    if not python.exists():  # the interpreter that it links to has been removed
        (python.parents[1] / cache.MANIFEST).write_text("")
        cache.entry(kind, key, create)
    return python


def make_empty(python: str | Path, folder: Path) -> str | None:
    """Makes a virtual environment on this version or path, or returns what uv said against it."""
    return _refusal([uv.find_uv_bin(), "venv", "--no-project", "--no-config", "--python", python, folder])


def pip_command(python: Path, arguments: list[str | Path]) -> list[str | Path]:
    """pip, not uv, because it obeys the user's index, proxy and certificate settings."""
    quiet = ["--disable-pip-version-check", "--no-input", "--retries", "2"]
    return [sys.executable, "-m", "pip", "--python", python, *quiet, *arguments]


def pip(python: Path, arguments: list[str | Path], purpose: str) -> None:
    _run(pip_command(python, arguments), purpose, _ABOUT_THE_INDEX)


def install_alone(python: Path, requirement: str | Path, folder: Path, purpose: str, *options: str) -> None:
    """Dependencies are left out, since the releases declare a range of numpy that they do not run with."""
    arguments: list[str | Path] = ["install", "--no-deps", "--only-binary", ":all:", "--compile", *options]
    advice = "pip refuses this wheel:" if isinstance(requirement, Path) else _ABOUT_THE_INDEX
    _run(pip_command(python, [*arguments, "--target", folder, requirement]), purpose, advice)


def as_for(version: str) -> list[str]:
    """pip's options to take a wheel as a Python such as 3.12 would, which need not be at hand."""
    abi = f"cp{version.replace('.', '')}"
    return [] if version == PYTHON else ["--python-version", f"{version}.99", "--abi", abi]


def _create(folder: Path) -> None:
    cache.log.info("Making the measuring environment (Python %s)", PYTHON)
    own = platform.python_version().startswith(f"{PYTHON}.")
    if said := make_empty(sys.executable if own else PYTHON, folder):
        _fail(said, f"find or fetch Python {PYTHON}", f"Install Python {PYTHON} and put it on PATH.")
    # Otherwise pip would skip what it finds on the user's PYTHONPATH, which measuring never sees.
    pip(folder / "bin" / "python", ["install", "--ignore-installed", *_REQUIREMENTS], "install numpy for measuring")


def _run(command: list[str | Path], purpose: str, advice: str) -> None:
    if said := _refusal(command):
        _fail(said, purpose, advice)


def _refusal(command: list[str | Path]) -> str | None:
    with tempfile.TemporaryDirectory() as scratch:
        log_file = Path(scratch, "log")
        return None if tools.run_logged(command, log_file) else tools.log_tail(log_file, 4) or "It printed nothing."


def _fail(said: str, purpose: str, advice: str) -> NoReturn:
    if "No space left" in said:
        advice = f"The disk is full: free some space, or move the cache ({cache.root()}) with OPPERF_CACHE."
    elif _OTHER_VERSIONS.search(said):
        advice = "pip finds no wheel of that version for this machine."
    raise CannotMeasure(f"could not {purpose}. {advice}\n{said}")
