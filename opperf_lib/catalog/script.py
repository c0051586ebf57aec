"""A user's script as a case: one whole run of it is the call."""

import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from opperf_lib.catalog.case import Case, Patience
from opperf_lib.errors import BadInput
from opperf_lib.records import Conditions, Metric
from opperf_lib.system import files

SCRIPT = "script"  # stands where another case has its operator
MOST_BYTES = 10 * files.MEGABYTE


@dataclass(frozen=True, kw_only=True)
class ScriptCase(Case):
    kind: str = SCRIPT
    backward: bool = False
    file: Path = field(compare=False)
    folder: Path = field(compare=False)  # it runs in a copy of this one
    arguments: tuple[str, ...] = ()
    source_digest: str = ""  # so that an edit starts a new series
    patience: Patience = field(default=Patience(), compare=False)

    metrics = extra_metrics = (Metric.TIME_FORWARD, Metric.PEAKMEM_TOTAL_FORWARD, Metric.CPU_TIME)
    follows_conditions = False
    elements = 0
    noun = SCRIPT

    def __hash__(self) -> int:
        return hash(self.label)

    @property
    def subject(self) -> str:
        return self.label

    @property
    def whole_run(self) -> Patience:
        return self.patience

    @property
    def listing(self) -> dict[str, Any]:
        return {"suite": None, "scripts": [{"file": str(self.file), "arguments": list(self.arguments)}]}

    def with_patience(self, patience: Patience) -> Self:
        return replace(self, patience=patience)

    def refusal_of(self, dtype: str) -> str | None:
        return None if dtype == Conditions.dtype else f"a script chooses its own dtypes, so it cannot be given {dtype}"

    @property
    def files(self) -> tuple[Path, ...]:
        return (self.file,)

    def with_files(self, copies: Mapping[Path, Path]) -> Self:
        """A host that has the script at its own path has what lies around it too."""
        copy = copies[self.file]
        is_here = self.file.is_file() and self.folder.is_dir() and self.file.read_bytes() == copy.read_bytes()
        return self if is_here else replace(self, file=copy, folder=copy.parent)


@dataclass(frozen=True)
class ListedScript:
    """An entry of `scripts` in asv.conf.json."""

    file: str
    arguments: tuple[str | int | float, ...] = ()
    name: str | None = None


def read_listed(entries: Iterable[ListedScript], root: Path) -> list[ScriptCase]:
    """Each runs in its own folder."""
    cases = []
    for entry in entries:
        if entry.name is not None and not re.fullmatch(r"[\w.+-]{1,100}", entry.name):
            raise BadInput(f'"scripts", {entry.file}: a "name" is at most 100 letters, digits and the signs . + - _')
        file = (root / entry.file).resolve()
        cases.append(read_script(file, [str(word) for word in entry.arguments], file.parent, entry.name))
    return with_distinct_labels(cases, 'Give one a "name".')


def with_distinct_labels(cases: list[ScriptCase], remedy: str) -> list[ScriptCase]:
    labels = [case.label for case in cases]
    if twice := next((label for label in labels if labels.count(label) > 1), None):
        raise BadInput(f"two scripts would be labelled {twice}. {remedy}")
    return cases


def read_script(path: Path, arguments: Sequence[str], folder: Path, name: str | None = None) -> ScriptCase:
    """Its syntax is for the side's own Python to judge."""
    try:
        with path.open("rb") as stream:
            source = stream.read(MOST_BYTES + 1)
    except OSError as error:
        hint = " Its arguments follow --, as in --script train.py -- --epochs 1." if " -" in str(path) else ""
        raise BadInput(f"{path}: {error.strerror}.{hint}") from None
    if len(source) > MOST_BYTES:
        raise BadInput(f"{path}: larger than the limit of {MOST_BYTES // files.MEGABYTE} MB.")
    if b"\0" in source or path.suffix in (".ipynb", ".sh"):
        raise BadInput(f"{path}: not a Python script in UTF-8.")
    return ScriptCase(
        SCRIPT,
        f"{SCRIPT}/{name or path.stem}",
        {},
        origin=str(path),
        file=path.resolve(),
        folder=folder.resolve(),
        arguments=tuple(arguments),
        source_digest=hashlib.sha256(source.replace(b"\r\n", b"\n")).hexdigest(),
    )
