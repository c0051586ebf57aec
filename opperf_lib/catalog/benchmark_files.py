"""The files of a workspace's benchmarks, and the cases that stand for those which give none."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from opperf_lib.catalog import code
from opperf_lib.catalog.code import OUR_MODULE, CodeCase
from opperf_lib.records import NoResult, Reason, Status

_CODE = re.compile(rb"\bdef\s|\blambda\b|^from (?!opperf_lib)", re.MULTILINE)
_BENCHMARK = re.compile(rb"\bdef\s+(time|timeraw|track|mem|peakmem)_")


def users_modules(folder: Path) -> list[str]:
    """The modules that asv would import, by their names within the folder, but for those with nothing of the user's."""
    return [_module_of(file) for file in _users_files(folder) if _is_importable(folder, file)]


def out_of_reach(folder: Path) -> Iterator[CodeCase]:
    """asv passes over these files without a word."""
    why = "asv does not look in a folder without __init__.py, or in a file with a dot in its name"
    for file in _users_files(folder):
        if not _is_importable(folder, file) and _BENCHMARK.search((folder / file).read_bytes()):
            yield unloadable(folder, _module_of(file), NoResult(Status.SKIPPED, why, Reason.UNSUPPORTED))


def unloadable(folder: Path, module: str, gap: NoResult) -> CodeCase:
    """The case `MODULE/import` stands for all that the module may hold."""
    return code.stand_in(folder, f"{module}.import".lstrip("."), module, gap)


def merged(listings: Iterable[Sequence[CodeCase]]) -> tuple[CodeCase, ...]:
    """What any of several builds lists. A file needs no stand-in if one of them finds benchmarks in it."""
    cases: dict[str, CodeCase] = {}
    listings = list(listings)
    for listing in listings:
        cases |= {case.label: case for case in listing if case.label not in cases}
    everywhere = set(cases).intersection(*({case.label for case in listing} for listing in listings))
    loaded = {case.module for case in cases.values() if not case.gap}
    return tuple(
        case for case in cases.values() if not case.gap or case.label in everywhere or case.module not in loaded
    )


def has_users_code(folder: Path) -> bool:
    """Whether it is worth starting a build to look."""
    return any(_users_files(folder))


def _users_files(folder: Path) -> Iterator[Path]:
    """The files that opperf writes define no function."""
    for file in sorted(folder.rglob("*.py")):
        relative = file.relative_to(folder)
        if not file.is_file() or any(part.startswith(".") for part in relative.parts):
            continue
        may_be_ours = file.name == "__init__.py" or _module_of(relative) == OUR_MODULE
        if not may_be_ours or _CODE.search(file.read_bytes()):
            yield relative


def _module_of(file: Path) -> str:
    return ".".join(file.parent.parts if file.name == "__init__.py" else file.with_suffix("").parts)


def _is_importable(folder: Path, file: Path) -> bool:
    in_packages = all((folder / parent / "__init__.py").exists() for parent in file.parents[:-1])
    return in_packages and not any("." in part for part in file.with_suffix("").parts)
