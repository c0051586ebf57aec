"""Gives a build its environment. One that needs nothing beyond the usual environment keeps it."""

import os
import re
import shutil
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from opperf_lib.builds import cache, environment, library, tools
from opperf_lib.builds.build import Build
from opperf_lib.builds.packages import projects, pythons, resolving
from opperf_lib.builds.packages.additions import Additions
from opperf_lib.builds.packages.needs import Needs, applies, is_mxnet
from opperf_lib.builds.packages.pins import Resolution
from opperf_lib.builds.packages.pythons import Interpreter
from opperf_lib.errors import BadInput, BuildPostponed
from opperf_lib.system.distributions import distributions_in

_OF_ANY_MXNET = Needs(("numpy", "requests", "graphviz"))
_SHARED_LIBRARY = re.compile(r".+\.so(\.\d+)*")
_IMPORTS = "imports"


@dataclass(frozen=True)
class Choice:
    """An environment that is decided on, and perhaps not yet installed."""

    base: Interpreter
    needs: Needs
    resolution: Resolution | None  # None where the base has it all


def equip(build: Build, additions: Additions) -> Build:
    if not (choice := choose(build, additions)):
        return build
    python, resolution = choice.base.path, choice.resolution
    if resolution:
        python = resolving.installed(choice.base, choice.needs, resolution, build.name)
    equipped = replace(
        build,
        python=python,
        application=build.application and projects.for_python(build.application, choice.base, build.name),
        added=additions.labels,
        about_numpy=resolution.about_numpy if resolution else None,
    )
    return _among_its_packages(equipped) if python != choice.base.path else equipped


def choose(build: Build, additions: Additions) -> Choice | None:
    """None where the build stays as it is."""
    is_enough = not build.package or _runs_in_usual_environment(build)
    if is_enough and not build.application and additions == Additions():
        return None
    of_application = Needs()
    if build.application:
        of_application = projects.needs_of(build.application, additions.lists_of_revision, build.name).without_mxnet
    base = Interpreter.at(_python_for(build, Needs() if is_enough else build.needs, of_application, additions))
    own = Needs()
    if build.package and not (is_enough and base.path == environment.measuring_python()):
        own = _OF_ANY_MXNET.joined(build.needs.without_mxnet)
    needs = own.overruled_by(of_application, only_if_exact=True).overruled_by(additions.needs, only_if_exact=True)
    present = base.packages
    if resolving.is_met(needs, present, base.minor):
        return Choice(base, needs, None)
    numpys = _numpys(build, present.get("numpy"), base.minor)
    return Choice(base, needs, resolving.resolve(base, needs, numpys, additions.pins, build.name))


def _python_for(build: Build, own: Needs, of_application: Needs, additions: Additions) -> Path:
    if not build.package:
        if additions.python:
            raise BadInput(f"{build.name} is a Python already, so it takes no other. Leave that side's --python out.")
        return build.python
    if additions.python:  # the user knows better than a declaration, but a wheel installs only where it says
        return pythons.choose(additions.python, own.python if own.python_is_binding else "", build.name)
    return pythons.choose(None, own.joined(of_application).python, build.name)


def _numpys(build: Build, present: str | None, python: str) -> list[str]:
    """Most builds bear fewer versions of numpy than they declare, so the one that is known to work comes first."""
    usual = present or (environment.NUMPY if python == environment.PYTHON else None)
    declared = [str(one.specifier) for one in build.needs.named if one.name == "numpy" and applies(one, python)]
    return [*([f"=={usual}"] if usual else []), *filter(None, declared or ["<2"])]


def _runs_in_usual_environment(build: Build) -> bool:
    """One that imports there is measured there, whatever it declares, since its stored series are of that."""
    needs, usual = build.needs.without_mxnet, environment.PYTHON
    supports_it = not needs.python or usual in pythons.usable_in(needs.python)
    if needs.python_is_binding and not supports_it:
        return False
    if supports_it and resolving.is_met(
        needs, distributions_in(build.python.parents[1].glob("lib/*/site-packages")), usual
    ):
        return True

    def try_it(folder: Path) -> None:
        alone, log_file = replace(build, application=None), folder / "log"
        variables = {"PYTHONHOME": "", "MXNET_LIBRARY_PATH": ""} | alone.search_environment()
        if tools.run_logged([build.python, "-P", "-c", "import mxnet, os; os._exit(0)"], log_file, variables):
            (folder / _IMPORTS).touch()
        elif "Killed" in tools.log_tail(log_file, 1):
            raise BuildPostponed(f"importing {build.name} was killed, perhaps for want of memory.")

    return (cache.entry("trials", _key_of(build), try_it) / _IMPORTS).exists()


def _among_its_packages(build: Build) -> Build:
    """pip would put the packages beside `mxnet`, and its library may look for theirs there.

    The kernel follows `..` from where a link leads, so the folder must be a real one. Only its libraries are links.
    """
    package = build.package
    if package is None or library.built_outside(package):
        return build
    sites = Interpreter.at(build.python).sites

    def assemble(folder: Path) -> None:
        shutil.copytree(package, folder / "mxnet", symlinks=False, copy_function=_copy, ignore_dangling_symlinks=True)
        for entry in (entry for place in (*sites, package.parent) if place.is_dir() for entry in place.iterdir()):
            is_about_another = entry.suffix.endswith("-info") and not is_mxnet(entry.name.partition("-")[0])
            if not (is_about_another or entry.name == cache.MANIFEST or os.path.lexists(folder / entry.name)):
                (folder / entry.name).symlink_to(entry)
        with tempfile.TemporaryDirectory() as scratch:
            tools.run_logged([build.python, "-m", "compileall", "-q", folder / "mxnet"], Path(scratch, "log"))

    site = cache.entry("packages", _key_of(build), assemble)
    return replace(build, package=site / "mxnet", site=site)


def _copy(source: str, target: str) -> None:
    if _SHARED_LIBRARY.fullmatch(source) or "/mxnet/include/" in source:
        Path(target).symlink_to(source)
    else:
        shutil.copy2(source, target)


def _key_of(build: Build) -> str:
    """A user's own folder may change from one run to the next."""
    package = build.package or Path()
    if package.is_relative_to(cache.root()):
        return cache.digest(package, build.python)
    found = sorted(file for file in package.rglob("*") if file.suffix != ".pyc" and file.is_file())
    states = [(file, file.stat().st_size, file.stat().st_mtime_ns) for file in found]
    return cache.digest(package, build.python, states, library.built_outside(package))
