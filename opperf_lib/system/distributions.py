"""The packages that folders hold, read from names alone, since importlib.metadata is slow to import and to ask."""

import contextlib
import os
import re
from collections.abc import Iterable
from pathlib import Path

_ABOUT = re.compile(r"([^-]+)-([^-]+)(\.dist-info|(-py[\d.]+)?\.egg-info)")


def distributions_in(folders: Iterable[Path | str]) -> dict[str, str]:
    """Versions by name. As on Python's search path, an earlier folder wins."""
    found: dict[str, str] = {}
    for folder in folders:
        with contextlib.suppress(OSError):
            for about in filter(None, map(_ABOUT.fullmatch, os.listdir(folder))):  # noqa: PTH208
                found.setdefault(re.sub(r"[_.]+", "-", about[1]).lower(), about[2])
    return dict(sorted(found.items()))
