"""The errors that users see, each with its exit code."""

import difflib
import errno
import os
import re
import shutil
from collections.abc import Iterable

INTERRUPTED = 130  # an exit code

_FULL = "Free some space and run the command again; nothing stored has been lost."
_LOCKED = "Make it writable, or work elsewhere; OPPERF_CACHE moves the cache."
_ADVICE = {errno.ENOSPC: _FULL, errno.EDQUOT: _FULL, errno.EACCES: _LOCKED, errno.EROFS: _LOCKED}


class OpperfError(Exception):
    """A failure whose message says what went wrong, where, and what to do next."""

    exit_code = 3


class BadInput(OpperfError):
    """An option, a file or a name is wrong."""

    exit_code = 2


class CannotMeasure(OpperfError):
    """The input is fine, but there is no build, no device or no case that runs."""


class BuildFailed(CannotMeasure):
    """The revision itself is at fault, so other revisions may still be measured."""


class BuildPostponed(CannotMeasure):
    """A revision gave no build, perhaps through no fault of its own, so nothing of that is stored."""


def suggestion(wrong: str, valid: Iterable[str]) -> str:
    """A sentence that offers the nearest valid name, or nothing when none is near."""
    by_lower = {name.lower(): name for name in sorted(valid)}
    nearest = difflib.get_close_matches(wrong.lower()[:100], by_lower, n=1)
    return f' Did you mean "{by_lower[nearest[0]]}"?' if nearest else ""


def explain(error: OpperfError | OSError) -> str:
    if isinstance(error, OpperfError):
        return str(error)
    if isinstance(error, shutil.Error) and isinstance(error.args[0], list):  # `copytree` keeps only each failure's text
        _, target, why = error.args[0][0]
        number = re.match(r"\[Errno (\d+)\]", why)
        error = OSError(int(number[1]), os.strerror(int(number[1])), target) if number else OSError(why)
    advice = _ADVICE.get(error.errno or 0, "")
    file = error.filename2 if advice == _FULL and error.filename2 else error.filename  # of a copy, the target
    return f"{f'{file}: ' if file else ''}{error.strerror or error}. {advice}".strip()
