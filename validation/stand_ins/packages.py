"""Small packages for pip to find in a folder, and wheels with the traits of a maintained fork."""

import importlib.metadata
import shutil
import subprocess
import tempfile
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from opperf_lib.builds.releases import release_build

FORK_NEEDS = ("numpy<2", "requests", "graphviz", "setuptools", "packaging", "fork-blas")
SIBLING = "$ORIGIN/../fork_blas/lib"
_FOR_PYTHON_3_12 = "import numpy, packaging\nnumpy.bool = bool\n"


def only_from(folder: Path) -> dict[str, str]:
    """The variables under which pip knows no other packages."""
    return {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": folder.as_uri(), "PIP_CONFIG_FILE": "/dev/null"}


def package_wheel(
    folder: Path,
    name: str,
    files: Mapping[str, str | bytes] | None = None,
    requires: Sequence[str] = (),
    tag: str = "py3-none-any",
) -> Path:
    """`name` is like tidy-1.0. Without `files`, it holds one module that knows its version."""
    distribution, version = name.split("-")
    needs = "".join(f"Requires-Dist: {one}\n" for one in requires)
    content = {
        **(files or {f"{distribution}.py": f"VERSION = {version!r}\n"}),
        f"{name}.dist-info/METADATA": f"Metadata-Version: 2.1\nName: {distribution}\nVersion: {version}\n{needs}",
        f"{name}.dist-info/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
        f"{name}.dist-info/RECORD": "",
    }
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path := folder / f"{name}-{tag}.whl", "w") as archive:
        for member, data in content.items():
            archive.writestr(member, data)
    return path


def compiled(source: str, *options: str | Path) -> bytes:
    """A shared library from a line of C."""
    with tempfile.TemporaryDirectory() as scratch:
        command = ["cc", "-shared", "-fPIC", "-o", library := Path(scratch, "lib.so"), "-xc", "-", "-xnone", *options]
        subprocess.run(command, input=source.encode(), check=True)
        return library.read_bytes()


def blas_wheel(folder: Path) -> Path:
    """Returns its library, to link against."""
    blas = compiled("int blas() { return 7; }", "-Wl,-soname,libforkblas.so.0")
    package_wheel(folder, "fork_blas-1.0", {"fork_blas/__init__.py": "", "fork_blas/lib/libforkblas.so.0": blas})
    (library := folder / "libforkblas.so.0").write_bytes(blas)
    return library


def modern_fork_wheel(folder: Path, version: str, release: str) -> Path:
    """A whole release, for Python 3.12 alone. Its library is listed as data, and loads one from `fork_blas`."""
    package = release_build(release).package or Path()
    listed = (file for file in package.rglob("*") if file.is_file() and file.suffix not in (".pyc", ".h"))
    files = {f"mxnet/{file.relative_to(package)}": file.read_bytes() for file in listed}
    files["mxnet/libinfo.py"] += _FOR_PYTHON_3_12.encode()  # the first module that it imports
    [patchelf] = (str(file.locate()) for file in importlib.metadata.files("patchelf") or () if file.name == "patchelf")
    with tempfile.TemporaryDirectory() as scratch:
        library = shutil.copy(package / "libmxnet.so", scratch)
        subprocess.run([patchelf, "--add-needed", "libforkblas.so.0", library], check=True)
        subprocess.run([patchelf, "--force-rpath", "--set-rpath", f"$ORIGIN:{SIBLING}", library], check=True)
        del files["mxnet/libmxnet.so"]
        files[f"mxnet-{version}.data/data/mxnet/libmxnet.so"] = Path(library).read_bytes()
    return package_wheel(folder, f"mxnet-{version}", files, FORK_NEEDS, "cp312-cp312-linux_x86_64")
