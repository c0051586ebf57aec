"""Chooses cases by suite, category, operator and shard, the same way for every command."""

import fnmatch
import hashlib
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from opperf_lib import catalog
from opperf_lib.catalog.aliases import ALIASES
from opperf_lib.catalog.case import Case, Suite, operator_of
from opperf_lib.catalog.labels import operator_label
from opperf_lib.errors import BadInput, suggestion

MOST_SHARDS = 1000


@dataclass(frozen=True)
class Shard:
    number: int
    count: int

    def __post_init__(self) -> None:
        if not 1 <= self.number <= self.count <= MOST_SHARDS:
            raise BadInput(
                f"no shard {self.number}/{self.count}: they run from 1/N to N/N, with N at most {MOST_SHARDS}."
            )

    @classmethod
    def parse(cls, text: str) -> "Shard":
        match = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text)
        if not match:
            raise BadInput(f'no shard "{text}": write I/N, such as 2/4.')
        return cls(int(match[1]), int(match[2]))

    def of(self, cases: Sequence[Case]) -> list[Case]:
        """Cases are dealt like shuffled cards, so that slow neighbours part and every machine deals alike."""
        shuffled = sorted(cases, key=lambda case: hashlib.sha256(case.label.encode()).digest())
        dealt = set(shuffled[self.number - 1 :: self.count])
        return [case for case in cases if case in dealt]


def choose(
    suite: Suite | None,
    categories: Sequence[str] = (),
    operators: Sequence[str] = (),
    own: Sequence[Case] = (),
    *,
    any_suite: bool = False,
) -> list[Case]:
    """The suite and the user's own cases, narrowed to these categories and operators or labels.

    With `any_suite`, every suite but the large one stands in for `suite`.
    """
    own_labels = {case.label for case in own}
    built_in = catalog.suite_cases(suite) if suite else []
    if any_suite:
        built_in = [case for case in catalog.CASES.values() if case.suite is not Suite.LARGE]
    cases = [*(case for case in built_in if case.label not in own_labels), *own]
    if categories:
        names = [category.name for category in catalog.CATEGORIES] + [catalog.USER_CATEGORY]
        wanted = {name for pattern in categories for name in _require(pattern, names, "category")}
        cases = [case for case in cases if catalog.category_of(case.label, own_labels) in wanted]
    if operators:
        every = [*catalog.CASES, *(case.label for case in own)]
        wanted = {label for pattern in operators for label in _labels(pattern, every)}
        cases = [case for case in cases if case.label in wanted]
    if not cases:
        raise BadInput("no case fits all of those choices. `opperf list --suite full` shows what there is.")
    return cases


def matching(pattern: str, names: Iterable[str]) -> list[str]:
    """An exact name wins; otherwise it is a glob, and letter case does not matter."""
    names = list(names)
    if pattern in names:
        return [pattern]
    return [name for name in names if fnmatch.fnmatchcase(name.lower(), pattern.lower())]


def picks(pattern: str, label: str) -> bool:
    """Whether `--op pattern` would choose this case."""
    return label in labels_for(pattern, [*catalog.CASES, label])


def labels_for(pattern: str, labels: Collection[str]) -> list[str]:
    """The labels, among these, that `--op pattern` would choose."""
    try:
        return _labels(pattern, labels)
    except BadInput:
        return []


def _labels(pattern: str, labels: Collection[str]) -> list[str]:
    if "/" in pattern:
        return _require(pattern, labels, "case")
    own_names = {operator_of(label) for label in labels}
    names = _require(pattern, own_names | ALIASES.keys(), "operator")
    operators = {*names, *(ALIASES[name] for name in names if name in ALIASES)}
    operators |= {operator_label(name) for name in operators if "." in name}  # as users' labels spell them
    return [label for label in labels if operator_of(label) in operators]


def _require(pattern: str, names: Collection[str], what: str) -> list[str]:
    if found := matching(pattern, names):
        return found
    raise BadInput(f'no {what} "{pattern}" among the cases.{suggestion(pattern, names)}')
