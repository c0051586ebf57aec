"""An application's files at one revision: installed if they are a package, and put on the path if not."""

import contextlib
import shutil
import tempfile
import tomllib
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from opperf_lib.builds import cache
from opperf_lib.builds.build import Application
from opperf_lib.builds.packages import declared, listing, pythons, resolving
from opperf_lib.builds.packages.needs import Needs
from opperf_lib.builds.packages.pythons import Interpreter
from opperf_lib.errors import BadInput, BuildFailed, BuildPostponed

REQUIREMENTS = "requirements.txt"
_SITE = "site"


def application_in(tree: Path, name: str) -> Application:
    """`tree` is a checkout in the cache."""
    file = tree / "pyproject.toml"
    pyproject = file.read_text(errors="replace") if file.is_file() else ""
    needs, paths = declared.in_pyproject(pyproject), tuple(place for place in (tree, tree / "src") if place.is_dir())
    if (tree / "setup.py").is_file() or _has_a_build_system(pyproject):
        # Its requirements choose MXNet, and MXNet the Python, so this one may not be the last.
        python = pythons.choose(None, needs.python if pythons.usable_in(needs.python) else "", name)
        paths = (_installed(tree, Interpreter.at(python), name),)
        needs = declared.in_metadata(next(paths[0].glob("*.dist-info")))
    application = Application(tree, paths, needs)
    return replace(application, needs=needs_of(application, [REQUIREMENTS], name))


def needs_of(application: Application, lists: Iterable[str], name: str) -> Needs:
    """Its needs, with those in these requirements files of its own. An older revision may lack one."""
    needs = application.needs
    for file in (application.tree / path for path in lists if (application.tree / path).exists()):
        try:
            needs = needs.joined(listing.read_file(file, application.tree))
        except BadInput as error:
            raise BuildFailed(f"in {name}, {str(error).replace(f'{application.tree}/', '')}") from None
    return needs


def for_python(application: Application, python: Interpreter, name: str) -> Application:
    """A package with compiled modules is built again for another Python."""
    site = application.paths[0]
    if site == application.tree or not any(site.rglob("*.so")):
        return application
    return replace(application, paths=(_installed(application.tree, python, name),))


def _has_a_build_system(pyproject: str) -> bool:
    with contextlib.suppress(tomllib.TOMLDecodeError):
        return "build-system" in tomllib.loads(pyproject)
    return True  # pip then says what is wrong with the file


def _installed(tree: Path, python: Interpreter, name: str) -> Path:
    def workspaces(folder: str, names: list[str]) -> list[str]:
        """setuptools would take a workspace for a second package, and refuse to choose."""
        return [one for one in names if Path(folder, one, "asv.conf.json").exists()]

    def install(folder: Path) -> None:
        cache.log.info("Installing %s", name)
        with tempfile.TemporaryDirectory() as scratch:
            copy = shutil.copytree(tree, Path(scratch, "project"), symlinks=True, ignore=workspaces)
            options: list[str | Path] = ["--no-deps", "--ignore-requires-python", "--target", folder / _SITE]
            if said := resolving.pip_refusal(python.path, ["install", *options, copy]):
                raise BuildPostponed(
                    f"{name} does not install. The next run tries it again. {resolving.advice_on(said)}"
                )

    return cache.entry("applications", cache.digest(tree.name, python.minor), install) / _SITE
