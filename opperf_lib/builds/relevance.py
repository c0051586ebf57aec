"""Which files of MXNet's repository are known not to matter. Every other file is taken to."""

import re
from collections.abc import Iterable

from opperf_lib.builds.recipe import Recipe

PACKAGE = "python/mxnet"

_PROSE = re.compile(
    r".*\.(md|rst|ipynb)|(LICENSE|NOTICE|DISCLAIMER|CODEOWNERS|KEYS|README|NEWS)[^/]*|\.gitignore|\.gitlab-ci\.yml"
)
_NEVER_BUILT = ("docs", "example", "tests", "benchmark", ".github", "licenses", "julia", "matlab")
_OTHER_LANGUAGES = ("cpp-package", "scala-package", "perl-package", "R-package")
_BUILD_SCRIPTS = ("ci", "cd")  # of no use to the CMake recipe, while a user's command may well call them
_TOOL_THAT_BUILDS = re.compile(r"tools/((dependencies|staticbuild|pip)/.*|.*\.sh)")
_BUILD_FILE = re.compile(r"(.*/)?CMakeLists\.txt|.*\.(cmake|mk)")
_OF_A_WORKSPACE = re.compile(
    r"asv\.conf\.json|requirements\.txt|\.gitignore|[^/]*\.whl|(benchmarks|results|\.generated)/.*|.*\.(toml|json)"
)


def cannot_matter(path: str, recipe: Recipe) -> bool:
    """Whether a change to this file leaves both the library and the Python package as they were."""
    if _PROSE.fullmatch(path):
        return True
    folder, slash, _ = path.partition("/")
    # MXNet's own CMakeLists.txt reads those of its tests and of the C++ package.
    if not slash or _BUILD_FILE.fullmatch(path) or recipe.mentions(folder):
        return False
    if folder == "tools":
        return not (recipe.command and _TOOL_THAT_BUILDS.fullmatch(path))
    return folder in (*_NEVER_BUILT, *_OTHER_LANGUAGES, *(() if recipe.command else _BUILD_SCRIPTS))


def is_of_workspace(path: str, folder: str) -> bool:
    """Whether it is one of the files that opperf itself reads in the workspace `folder`."""
    return path.startswith(f"{folder}/") and bool(_OF_A_WORKSPACE.fullmatch(path.removeprefix(f"{folder}/")))


def application_inputs(paths: Iterable[str]) -> list[str]:
    """The files of an application's commit, but for the results that a workspace in it has stored."""
    listed = list(paths)
    workspaces = (path.removesuffix("asv.conf.json") for path in listed if path.rpartition("/")[2] == "asv.conf.json")
    results = tuple(f"{folder}results/" for folder in workspaces)
    return [path for path in listed if not path.startswith(results)]


def cannot_matter_to_application(path: str) -> bool:
    """Prose deeper in the tree may be data that the application reads."""
    folder, slash, _ = path.partition("/")
    return folder == ".github" or (bool(_PROSE.fullmatch(path)) and (not slash or folder in ("doc", "docs")))


def library_inputs(paths: Iterable[str], recipe: Recipe) -> list[str]:
    """The files of a commit that may change its library."""
    listed = list(paths)
    workspaces = [path.removesuffix("/asv.conf.json") for path in listed if path.endswith("/asv.conf.json")]

    def is_input(path: str) -> bool:
        if path.startswith("python/mxnet/") and path.endswith(".py"):
            return False
        return not (cannot_matter(path, recipe) or any(is_of_workspace(path, folder) for folder in workspaces))

    return list(filter(is_input, listed))
