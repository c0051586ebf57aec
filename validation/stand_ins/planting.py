"""A copy of a real release, with faults planted in chosen operators."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from opperf_lib.builds.releases import release_build

_PLANTER = Path(__file__).with_name("planted_faults.py.txt")  # appended to the copy's mxnet/__init__.py


def planted_copy(
    folder: Path, faults: Mapping[str, tuple[str, float]], release: str = "1.9.1", *, linked: bool = False
) -> Path:
    """`faults` gives each operator a kind and an amount: a share, seconds, bytes or a factor.

    A `linked` copy is quick to make, but shares its library's pages with the release, as no real build would.
    """
    calls = "".join(f"_plant({name!r}, {kind!r}, {amount!r})\n" for name, (kind, amount) in faults.items())
    return _copy_with(folder, _PLANTER.read_text() + calls, release, linked=linked)


def copy_with_hidden_faults(
    folder: Path, faults: Mapping[str, tuple[str, int, float]], release: str = "1.9.1", *, linked: bool = False
) -> Path:
    """`faults` gives each operator a kind, a number of calls, and an amount."""
    calls = "".join(f"_hide({name!r}, *{fault!r})\n" for name, fault in faults.items())
    return _copy_with(folder, _PLANTER.with_name("hidden_faults.py.txt").read_text() + calls, release, linked=linked)


def _copy_with(folder: Path, code: str, release: str, *, linked: bool) -> Path:
    copy = os.symlink if linked else shutil.copy2
    package = shutil.copytree(release_build(release).package or "", folder / "mxnet", copy_function=copy)
    module = package / "__init__.py"
    text = module.read_text() + code
    module.unlink()
    module.write_text(text)
    return folder


def conditionally_faulty_copy(folder: Path, faults: Mapping[str, tuple[str, str]], *, linked: bool = False) -> Path:
    """`faults` makes each operator of 1.9.1 `slow`, `wrong` or `crash` where a test of `shape` and `size` is true."""
    planter = _PLANTER.with_name("conditional_faults.py.txt").read_text()
    calls = "".join(f"_plant_where({name!r}, {kind!r}, {where!r})\n" for name, (kind, where) in faults.items())
    with (planted_copy(folder, {}, linked=linked) / "mxnet" / "__init__.py").open("a") as module:
        module.write(planter + calls)
    return folder
