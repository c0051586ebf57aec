"""What the names in a history stand for, so that no series changes its meaning unnoticed."""

import contextlib
import functools
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from opperf_lib import storage
from opperf_lib.archive import merged, results
from opperf_lib.catalog.case import Case
from opperf_lib.catalog.labels import content_digest, fingerprint
from opperf_lib.errors import BadInput

FILE_NAME = "identities.record"
_UNKNOWN = "unknown"  # no digest or version equals it

Value = TypeVar("Value")


@dataclass(frozen=True, kw_only=True)
class Identities:
    format: int = 1
    variables: dict[str, dict[str, str]] = field(default_factory=dict)  # by the name of an environment
    contents: dict[str, str] = field(default_factory=dict)  # a digest of the case, by label
    # Of the cases that can change under one label: a user's benchmarks, and those that read files.
    versions: dict[str, str] = field(default_factory=dict)
    first_versions: dict[str, str] = field(default_factory=dict)  # what a verdict that names no version is of

    def is_current(self, label: str, version: str | None) -> bool:
        """Whether a verdict on this version of a case is one on the case as it is now."""
        return label not in self.versions or (version or self.first_versions.get(label)) == self.versions[label]

    def labelled(self, case: Case) -> Case:
        """A case that is not the one its label first named has that label with its digest added."""
        digest = content_digest(case)
        plain = case.label.removesuffix(f"@{digest}")
        if plain not in self.contents:
            return case
        return replace(case, label=plain if self.contents[plain] == digest else f"{plain}@{digest}")

    def with_cases(self, cases: Iterable[Case]) -> "Identities":
        new = {case.label: content_digest(case) for case in cases if case.label not in self.contents}
        return replace(self, contents=self.contents | new)


def load(results_dir: Path) -> Identities:
    path = results_dir / FILE_NAME
    try:
        return _parsed(path.read_bytes(), path)
    except FileNotFoundError:
        return Identities()
    except storage.NewerFormat:
        raise
    except BadInput:  # it will be set aside, and this put in its place
        return _salvaged(path)


def save(results_dir: Path, identities: Identities) -> None:
    storage.save(results_dir / FILE_NAME, identities)


def lineage(label: str) -> str:
    """The label that a case had before it was edited."""
    return re.sub(r"@[0-9a-f]{8}$", "", label)


def record_versions(results_dir: Path, cases: Iterable[Case]) -> None:
    """This comes before asv lists the benchmarks anew, since its list tells what the older verdicts were of."""
    versions = {case.label: version for case in cases if (version := _version_of(case))}
    known = load(results_dir)
    if versions.items() <= known.versions.items():
        return
    listed = {
        series.case: one["version"]
        for name, one in results.listed_benchmarks(results_dir).items()
        for series in results.series_of(name, one["params"])
        if not results.is_ours(name, one["params"])
    }
    first = {label: listed.get(label, version) for label, version in versions.items()} | known.first_versions
    save(results_dir, replace(known, versions=known.versions | versions, first_versions=first))


def _version_of(case: Case) -> str | None:
    if case.own_benchmark:  # asv's version leaves out the attributes
        return case.own_benchmark.version + (" higher_is_better" if case.higher_is_better else "")
    return fingerprint(case) if case.own_files else None


@functools.lru_cache(maxsize=4)
def _parsed(_content: bytes, path: Path) -> Identities:
    """Each reading of verdicts asks for the record, so it is parsed only when it has changed."""
    return storage.load(path, Identities)


def _salvaged(path: Path) -> Identities:
    """Joins the records that a merge has left in the file. A label that is in doubt names no case any more."""
    sides = []
    for record in merged.records_in(path):
        with contextlib.suppress(BadInput):
            sides.append(storage.convert(json.loads(record), Identities, path))
    measured: set[str] = set()
    for file in results.result_files(path.parent):
        with contextlib.suppress(results.DamagedResult):
            measured |= {series.case for series in results.read_measurement(file).points}
    return Identities(
        variables=_agreed([side.variables for side in sides], {_UNKNOWN: _UNKNOWN}),
        contents=dict.fromkeys(sorted(measured), _UNKNOWN) | _agreed([side.contents for side in sides], _UNKNOWN),
        versions=_agreed([side.versions for side in sides], _UNKNOWN),
        first_versions=_agreed([side.first_versions for side in sides], _UNKNOWN),
    )


def _agreed(sides: Sequence[Mapping[str, Value]], otherwise: Value) -> dict[str, Value]:
    return {
        key: value if all(other.get(key, value) == value for other in sides) else otherwise
        for side in sides
        for key, value in side.items()
    }
