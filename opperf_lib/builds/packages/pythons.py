"""Finds a Python that a build supports, and says what an existing one holds."""

import functools
import json
import os
import platform
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import uv
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from opperf_lib.builds import cache, environment
from opperf_lib.errors import BadInput, BuildFailed, BuildPostponed
from opperf_lib.system.distributions import distributions_in

KNOWN = tuple(f"3.{minor}" for minor in range(5, 20))
TOO_OLD = f"opperf measures only on Python {environment.PYTHON} or later"
_VERSION = re.compile(r"(?:python)?(\d\.\d+(?:\.\d+)?)")
_NAME = re.compile(r"(python|pypy)[\d.]*t?")
# Any Python can run this, even one that is too old for the rest.
_DESCRIBE = "import json, sys; print(json.dumps([sys.version.split()[0], sys.executable, sys.path[1:]]))"
_ANSWER_SECONDS = 60


@dataclass(frozen=True)
class Interpreter:
    path: Path
    version: str
    sites: tuple[Path, ...]  # where its packages are

    @classmethod
    def at(cls, path: Path) -> "Interpreter":
        """Refuses one that is too old for opperf's own code."""
        command: list[str | Path] = [path, "-E", "-B", "-c", _DESCRIBE]
        try:
            said = subprocess.check_output(command, stdin=subprocess.DEVNULL, timeout=_ANSWER_SECONDS, cwd="/")
            version, executable, search_path = json.loads(said.splitlines()[-1])
        except (OSError, subprocess.SubprocessError, ValueError, IndexError):
            raise BadInput(f"{path} does not run as a Python.") from None
        version = version.rstrip("+")
        _check_new_enough(version, f"{path} is Python {version}")
        sites = (Path(place) for place in search_path if place.endswith(("site-packages", "dist-packages")))
        return cls(Path(executable), version, tuple(sites))

    @property
    def minor(self) -> str:
        return _minor(self.version)

    @property
    def packages(self) -> dict[str, str]:
        return distributions_in(self.sites)


def python_in(path: Path) -> Path | None:
    """The path may be that of a Python, or of the virtual environment or installation that holds one."""
    places = (path / "bin" / "python", path / "bin" / "python3", *([path] if _NAME.fullmatch(path.name) else []))
    return next((place.absolute() for place in places if place.is_file() and os.access(place, os.X_OK)), None)


def settled(word: str, root: Path) -> str:
    """The word of `--python` as a version, or as an absolute path."""
    if version := _VERSION.fullmatch(word.strip()):
        return version[1]
    path = root / Path(word).expanduser()
    return str((path if path.exists() else Path(shutil.which(word) or path)).absolute())


def check(wanted: str) -> None:
    """Refuses a settled word that names no Python to measure on, without fetching one."""
    if _VERSION.fullmatch(wanted):
        _check_new_enough(wanted, f"Python {wanted} is too old")
    else:
        _given(wanted)


def minor_of(wanted: str) -> str:
    return _minor(wanted) if _VERSION.fullmatch(wanted) else _given(wanted).minor


def choose(wanted: str | None, supported: str, name: str) -> Path:
    """The Python of an environment of opperf's own, which is the usual one if it can be. `wanted` is settled."""
    if wanted:
        check(wanted)
        python = _bare([wanted if _VERSION.fullmatch(wanted) else str(_given(wanted).path.resolve())], name)
        if supported and (minor := Interpreter.at(python).minor) not in usable_in(supported):
            raise BuildPostponed(f"{name} needs Python {supported}, and the one asked for is {minor}.")
        return python
    if not (usable := usable_in(supported)):
        raise BuildFailed(f"{name} needs Python {supported}, and {TOO_OLD}.")
    return _bare(list(usable), name)


@functools.cache
def usable_in(supported: str) -> tuple[str, ...]:
    """The versions, such as 3.12, that both this specifier and opperf allow."""
    allowed, usable = SpecifierSet(supported), KNOWN[KNOWN.index(environment.PYTHON) :]
    return tuple(minor for minor in usable if any(f"{minor}.{patch}" in allowed for patch in range(20)))


def _bare(requests: list[str], name: str) -> Path:
    """An environment without packages, on the first of these Pythons that is here, or else on one that uv fetches."""
    if requests[0] == environment.PYTHON:
        return environment.measuring_python()

    def create(folder: Path) -> None:
        request = next(filter(None, map(_installed, requests)), requests[0])
        if refusal := environment.make_empty(request, folder):
            raise BuildPostponed(
                f"{name} needs Python {requests[0]}, which could not be found or fetched. "
                f"Install it and put it on PATH, or name it with --python PATH.\n{refusal}"
            )

    return environment.cached("pythons", cache.digest(requests, platform.machine()), create)


def _installed(request: str) -> str | None:
    """pyenv's shims answer only for the versions that are selected, so its own folders are searched too."""
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    places = [os.environ.get("PATH", ""), *map(str, sorted(pyenv.glob(f"versions/{_minor(request)}.*/bin"))[::-1])]
    command = [uv.find_uv_bin(), "python", "find", "--no-project", "--no-config", "--system", request]
    variables = os.environ | {"PATH": os.pathsep.join(places)}
    done = subprocess.run(command, env=variables, capture_output=True, text=True, check=False)
    return None if done.returncode else done.stdout.strip()


def _given(path: str) -> Interpreter:
    if python := python_in(Path(path)):
        return Interpreter.at(python)
    raise BadInput(f"no Python at {path}. Give a version such as 3.12, a Python, or a virtual environment.")


def _check_new_enough(version: str, what: str) -> None:
    if Version(_minor(version)) < Version(environment.PYTHON):
        raise BadInput(f"{what}: {TOO_OLD}.")


def _minor(version: str) -> str:
    return ".".join(version.split(".")[:2])
