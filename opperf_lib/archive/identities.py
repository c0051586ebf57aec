"""What the names in a history stand for, so that no series changes its meaning unnoticed."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from opperf_lib import storage
from opperf_lib.catalog.case import Case
from opperf_lib.catalog.labels import content_digest
from opperf_lib.errors import BadInput

FILE_NAME = "identities.record"


@dataclass(frozen=True, kw_only=True)
class Identities:
    format: int = 1
    variables: dict[str, dict[str, str]] = field(default_factory=dict)  # by the name of an environment
    contents: dict[str, str] = field(default_factory=dict)  # a digest of the case, by label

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
        return storage.load(path, Identities)
    except storage.NewerFormat:
        raise
    except BadInput:  # there is none yet, or it is damaged and will be set aside
        return Identities()


def save(results_dir: Path, identities: Identities) -> None:
    storage.save(results_dir / FILE_NAME, identities)
