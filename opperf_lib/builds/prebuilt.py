"""The builds that need no history: a release, a requirement, a wheel, a folder, or an existing Python."""

import importlib.util
import os
import sys
from pathlib import Path

from opperf_lib.builds import environment, releases, requirements, wheels
from opperf_lib.builds.build import Build
from opperf_lib.builds.packages import declared, pythons
from opperf_lib.errors import CannotMeasure

INSTALLED = "installed"


def names_one(word: str, root: Path = Path()) -> bool:
    """A relative path counts from `root`."""
    if word == INSTALLED or word in releases.RELEASES or is_on_disk(root / word):
        return True
    return requirements.is_requirement(word) and not os.path.lexists(root / word)


def build(word: str, root: Path = Path(), python: str | None = None) -> Build:
    """`python`, such as 3.12, chooses among the wheels of a requirement."""
    if word == INSTALLED:
        return _installed()
    if word in releases.RELEASES:
        return releases.release_build(word)
    if not is_on_disk(path := root / word):
        return requirements.requirement_build(word, python)
    if package := package_in(path):
        return Build(word, environment.measuring_python(), package.resolve(), needs=declared.beside(package.resolve()))
    if existing := pythons.python_in(path):
        return Build(word, pythons.Interpreter.at(existing).path, None)
    return wheels.wheel_build(path)


def package_in(folder: Path) -> Path | None:
    """The folder may also be the package itself, or a checkout that has been built in place."""
    places = (folder / "mxnet", folder / "python" / "mxnet", folder)
    return next((place for place in places if (place / "libinfo.py").is_file()), None)


def is_on_disk(path: Path) -> bool:
    try:
        return (path.suffix == ".whl" and path.is_file()) or bool(package_in(path) or pythons.python_in(path))
    except OSError:  # too long to be a path
        return False


def _installed() -> Build:
    if not importlib.util.find_spec("mxnet"):
        raise CannotMeasure(
            "no MXNet is installed beside opperf. Name a build, such as 1.9.1, or install opperf with its mxnet extra."
        )
    return Build(INSTALLED, Path(sys.executable), None)
