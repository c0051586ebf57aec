"""Whose fault a failed compile is. Only the commit's own is remembered, and only on evidence."""

import re
from enum import Enum, auto
from pathlib import Path
from typing import NoReturn

from opperf_lib.builds import cache, tools
from opperf_lib.errors import BuildFailed, BuildPostponed, CannotMeasure

NO_LIBRARY = "The build ended well, and made no"

_TAIL_LINES = 15
_QUOTED_SOURCE = re.compile(r"\s*\d*\s+\|")


class Fault(Enum):
    """The faults are in order of precedence, since a full disk or a failed download also brings compile errors."""

    RESOURCES = auto()
    SURROUNDINGS = auto()
    COMMIT = auto()
    UNKNOWN = auto()


_SIGNS = {
    Fault.RESOURCES: re.compile(
        r"No space left|Disk quota exceeded|\bKilled\b|signal 9\b|Error 137\b|Cannot allocate memory"
        r"|: out of memory|ERROR: out of memory|memory exhausted"
    ),
    Fault.SURROUNDINGS: re.compile(
        r"Error 12[67]\b|interrupted by user|Terminated|Could(n't| not) (resolve|connect)"
        r"|Connection (refused|timed out)|[Dd]ownload(ing)? .*failed|HASH mismatch|Input/output error|cannot find -l"
        r"|fatal error: .*(No such file or directory|file not found)"
    ),
    Fault.COMMIT: re.compile(
        r"(:\d+|\(\d+\)): error\b|multiple definition of|Parse error\.|Unknown CMake command|Cannot find source file"
        rf"|\*\*\* missing separator|No rule to make target .[^/]|{NO_LIBRARY}"
    ),
}


def fault_in(log_file: Path) -> tuple[Fault, str]:
    """The fault, and the line that shows it. The whole log is read: other jobs print on long after one is killed."""
    evidence: dict[Fault, str] = {}
    with log_file.open(errors="replace") as lines:
        for line in lines:
            for cause, sign in _SIGNS.items():
                if cause not in evidence and sign.search(line) and not _QUOTED_SOURCE.match(line):
                    evidence[cause] = line.strip()[:300]
    cause = next((cause for cause in Fault if cause in evidence), Fault.UNKNOWN)
    return cause, evidence.get(cause, "")


def refuse_if_known(name: str, key: str) -> None:
    if _remembered_log(key).exists():
        raise _does_not_build(name, key)


def fail(name: str, key: str, log_file: Path) -> NoReturn:
    cause, line = fault_in(log_file)
    details = f"{_excerpt(log_file, line)}\nThe whole log is {log_file}."
    if cause is Fault.RESOURCES:
        raise CannotMeasure(f"compiling {name} ran out of disk or memory. Free some, or lower build.jobs.\n{details}")
    if cause is not Fault.COMMIT:
        raise BuildPostponed(
            f"{name} did not build, perhaps for want of a tool, a library or the network. "
            f"The next run tries it again.\n{details}"
        )
    _remembered_log(key).parent.mkdir(exist_ok=True)
    log_file.replace(_remembered_log(key))
    raise _does_not_build(name, key)


def _does_not_build(name: str, key: str) -> BuildFailed:
    log_file = _remembered_log(key)
    return BuildFailed(
        f"{name} does not build:\n{_excerpt(log_file, fault_in(log_file)[1])}\n"
        f"The whole log is {log_file}. Delete it to try these sources again."
    )


def _excerpt(log_file: Path, telling_line: str) -> str:
    tail = tools.log_tail(log_file, _TAIL_LINES)
    return tail if telling_line in tail else f"    {telling_line}\n    ...\n{tail}"


def _remembered_log(key: str) -> Path:
    return cache.root() / "failures" / f"{key}.log"
