"""Takes a compiled library out of its build tree, and checks that it is what was asked for."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from opperf_lib.builds.build import Build
from opperf_lib.errors import BuildFailed, BuildPostponed, CannotMeasure

NAME = "libmxnet.so"

_FEATURES_FILE = "features.json"
_SHARED_LIBRARY = re.compile(r"lib.+\.so(\.\d+)*")
_LOADED = re.compile(r"^\s*(\S+) => (?:not found|(/.*) \(0x)", re.MULTILINE)
_LOAD_SECONDS = 300
# Run in a process of its own, since the driver never loads MXNet.
_READ_FEATURES = """
import ctypes, json, os, sys

class Feature(ctypes.Structure):
    _fields_ = [("name", ctypes.c_char_p), ("enabled", ctypes.c_bool)]

if sys.argv[3:]:
    import mxnet  # which may first load what the library needs
library = ctypes.CDLL(sys.argv[1])
if hasattr(library, "MXLibInfoFeatures"):
    table, count = ctypes.POINTER(Feature)(), ctypes.c_size_t()
    library.MXLibInfoFeatures(ctypes.byref(table), ctypes.byref(count))
    found = {table[at].name.decode().replace("MKLDNN", "ONEDNN"): table[at].enabled for at in range(count.value)}
else:  # before 1.5, only this variable's name tells
    with open(sys.argv[1], "rb") as file:
        found = {"ONEDNN": b"MXNET_MKLDNN_ENABLED" in file.read()}
with open(sys.argv[2], "w") as file:
    json.dump(found, file)
os._exit(0)
"""


def collect(library: Path, companions: Iterable[Path], work: Path, target: Path) -> None:
    """Copies it so that it loads nothing from `work`, where the next commit's libraries will lie."""
    shutil.copy(library, target / NAME)
    for file in companions:
        if _SHARED_LIBRARY.fullmatch(file.name) and file.exists() and not (target / file.name).exists():
            beside = file.is_symlink() and file.readlink().name == str(file.readlink())
            if file.resolve() != library.resolve():
                shutil.copy(file, target, follow_symlinks=not beside)
    for name, needed in _loaded_by(library).items():
        if needed and needed.is_relative_to(work.resolve()):
            (target / name).unlink(missing_ok=True)
            shutil.copy(needed, target / name)
    if _out_of_reach(target / NAME, work):
        for copy in target.iterdir():
            if not copy.is_symlink():
                _search_own_folder(copy, work)


def built_outside(package: Path) -> bool:
    """Whether this is the package of a checkout whose library lies where make or CMake put it."""
    return any((package.parent.parent / folder / NAME).exists() for folder in ("lib", "build"))


def record_features(folder: Path, name: str) -> None:
    """A library that does not load alone is asked again by `record_in_place`."""
    _record([sys.executable, "-I", "-c", _READ_FEATURES, folder / NAME, folder / _FEATURES_FILE], folder, name)


def has_loaded(folder: Path) -> bool:
    return bool(json.loads((folder / _FEATURES_FILE).read_bytes()))


def record_in_place(build: Build, folder: Path) -> None:
    """Loads the library where it will run, beside its package and its dependencies."""
    library = (build.package or Path()) / NAME
    command: list[str | Path] = [build.python, "-P", "-c", _READ_FEATURES, library, folder / _FEATURES_FILE, "in place"]
    _record(command, folder, build.name, build.search_environment())
    if not has_loaded(folder) and (missing := [name for name, file in _loaded_by(library).items() if not file]):
        raise BuildPostponed(
            f"the library needs {' and '.join(missing)}, which this machine cannot find. Install it or, "
            'if a Python package holds it, add that with --with, or under "packages" in asv.conf.json.'
        )


def _record(command: list[str | Path], folder: Path, name: str, env: Mapping[str, str] = os.environ) -> None:
    try:
        done = subprocess.run(command, capture_output=True, timeout=_LOAD_SECONDS, env=env, check=False)
    except subprocess.TimeoutExpired:
        raise BuildPostponed(f"the library of {name} did not load within {_LOAD_SECONDS} seconds.") from None
    if done.returncode < 0:
        raise BuildPostponed(f"the library of {name} ended the process that loaded it (signal {-done.returncode}).")
    if done.returncode:  # a missing symbol, say: importing the build reports it in full
        (folder / _FEATURES_FILE).write_text("{}")


def check_features(folder: Path, asked: Mapping[str, bool], name: str) -> None:
    """CMake drops an option without a word when another option, or the host, rules it out."""
    found = json.loads((folder / _FEATURES_FILE).read_bytes())
    for feature, wanted in asked.items():
        if found.get(feature, wanted) != wanted:
            raise BuildFailed(
                f"{name} was built {'without' if wanted else 'with'} {feature}, though USE_{feature} is "
                f"{'ON' if wanted else 'OFF'}, so it is not measured. Its CMake files or this machine overrule that "
                f'option. To measure it as it is, set "USE_{feature}": {json.dumps(not wanted)} in build.cmake.'
            )


def _loaded_by(library: Path) -> dict[str, Path | None]:
    listing = _output("ldd", library)
    return {name: Path(place).resolve() if place else None for name, place in _LOADED.findall(listing)}


def _out_of_reach(library: Path, work: Path) -> list[str]:
    return [name for name, file in _loaded_by(library).items() if not file or file.is_relative_to(work.resolve())]


def _search_own_folder(library: Path, work: Path) -> None:
    from importlib import metadata  # slow to import, and only a new build needs it

    [patchelf] = (file.locate() for file in metadata.files("patchelf") or () if file.name == "patchelf")
    places = _output(str(patchelf), "--print-rpath", library).strip().split(":")
    kept = [
        place
        for place in places
        if "ORIGIN" in place or (place.startswith("/") and not Path(place).resolve().is_relative_to(work.resolve()))
    ]
    library.chmod(0o755)
    _output(str(patchelf), "--force-rpath", "--set-rpath", ":".join(dict.fromkeys(["$ORIGIN", *kept])), library)


def _output(*command: str | Path) -> str:
    try:
        return subprocess.run(command, capture_output=True, check=False).stdout.decode(errors="surrogateescape")
    except FileNotFoundError:
        raise CannotMeasure(f"building MXNet needs {command[0]}, not found on PATH. Install that first.") from None
