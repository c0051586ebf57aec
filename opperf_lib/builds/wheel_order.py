"""What a wheel's local version says: which parts order it, and which only name a commit."""

import re
from collections.abc import Collection, Iterable

from packaging.version import Version

_DATE = r"20\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(\d\d){0,3}"
_HASH = re.compile(rf"g([0-9a-f]{{7,40}})|(?:git|sha|commit)(?!{_DATE}$)([0-9a-f]{{7,40}})|(?!\d+$)([0-9a-f]{{7,40}})")
# A hash of digits alone, or the number of a CI job: the time of the build puts both in order.
_LONG_NUMBER = re.compile(rf"(?!{_DATE}$)\d{{7,40}}")
_LEAST_HASH_DIGITS = 5  # a version drops a number's leading zeros

Place = tuple[str, ...]  # a public version, and the local parts that come before this one


def local_parts(version: str) -> list[str]:
    local = Version(version).local
    return local.split(".") if local else []


def commit_in(version: str) -> str | None:
    matches = filter(None, map(_HASH.fullmatch, local_parts(version)))
    return next((match[match.lastindex or 0] for match in matches), None)


def places_of_hashes(versions: Iterable[str]) -> set[Place]:
    """Where one version has a hash, a number in the same place of another is one too."""
    return {
        (Version(version).public, *local_parts(version)[:at])
        for version in versions
        for at, part in enumerate(local_parts(version))
        if _HASH.fullmatch(part) or _LONG_NUMBER.fullmatch(part)
    }


def without_hashes(version: str, places: Collection[Place] = ()) -> Version:
    public, parts = Version(version).public, local_parts(version)

    def is_hash(at: int, part: str) -> bool:
        is_among_hashes = part.isdecimal() and len(part) >= _LEAST_HASH_DIGITS and (public, *parts[:at]) in places
        return bool(_HASH.fullmatch(part) or _LONG_NUMBER.fullmatch(part) or is_among_hashes)

    local = ".".join(part for at, part in enumerate(parts) if not is_hash(at, part))
    return Version(f"{public}+{local}" if local else public)
