"""Wheels of a few hundred bytes that import a release from the cache, so that they install at once."""

import zipfile
from collections.abc import Mapping
from pathlib import Path

from opperf_lib.builds.releases import release_build

_FORWARDER = """__path__ = [{package!r}]
with open({package!r} + "/__init__.py") as _file:
    exec(compile(_file.read(), _file.name, "exec"))
"""


def small_wheel(
    folder: Path,
    name: str,
    release: str = "1.9.1",
    *,
    files: Mapping[str, str] | None = None,
    appended: str = "",
    year: int = 2022,
    tag: str = "py3-none-any",
) -> Path:
    """`name` is like mxnet-1.0 or, with a build tag, mxnet-1.0-2. `appended` runs at the end of its import."""
    distribution, version, *_ = name.split("-")
    about = f"{distribution}-{version}.dist-info"
    content = {
        "mxnet/__init__.py": _FORWARDER.format(package=str(release_build(release).package)) + appended,
        f"{about}/METADATA": f"Metadata-Version: 2.1\nName: {distribution}\nVersion: {version}\n",
        f"{about}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
        f"{about}/RECORD": "",
        **(files or {}),
    }
    path = folder / f"{name}-{tag}.whl"
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as archive:
        for member, text in content.items():
            archive.writestr(zipfile.ZipInfo(member, (year, 1, 1, 0, 0, 0)), text)
    return path
