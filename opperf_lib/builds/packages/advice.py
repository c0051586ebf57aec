"""Says what an import that failed was missing, and which option gives it."""

import re

from opperf_lib.builds import environment
from opperf_lib.builds.build import Build

_NO_MODULE = re.compile(r"No module named '(\w+)'")
_NO_LIBRARY = re.compile(r"([\w.+-]+): cannot open shared object file")
_OF_NUMPY = re.compile(
    r"module 'numpy|from 'numpy|'numpy\.|numpy\.(core|dtype size)|in (the )?NumPy [12]|requires numpy", re.I
)
# Modules whose package goes by another name.
_PACKAGES = {
    "distutils": "setuptools",
    "pkg_resources": "setuptools",
    "cv2": "opencv-python-headless",
    "PIL": "pillow",
    "sklearn": "scikit-learn",
    "yaml": "pyyaml",
}


def on_import(build: Build, why: str) -> str:
    """The reason, with a sentence of advice where there is one."""
    advice = _advice(build, why)
    return f"{why.rstrip('.')}. {advice}" if advice else why


def _advice(build: Build, why: str) -> str | None:
    if module := _NO_MODULE.search(why):
        if module[1] == "mxnet":
            return "That Python has no MXNet. To measure a build on it, name the build and give it as --python."
        package = _PACKAGES.get(module[1], module[1].replace("_", "-"))
        return f'Add the package that holds it, as in --with {package}, or under "packages" in asv.conf.json.'
    if library := _NO_LIBRARY.search(why):
        return f"Install {library[1]} on this machine or, if a Python package holds it, add that with --with."
    if not _OF_NUMPY.search(why):
        return None
    usual = f"numpy {environment.NUMPY}, on Python {environment.PYTHON}"
    if build.about_numpy:
        return (
            f"This build cannot bear that numpy, and {build.about_numpy}. "
            f"Choose versions that run with {usual}, or a build that runs with a later one."
        )
    return f"It may need another numpy: choose one with --with and --python. The releases run with {usual}."
