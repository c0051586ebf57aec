"""Chooses cases from a diff. Where the sources leave doubt, it chooses more."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from opperf_lib import catalog
from opperf_lib.affected.operator_names import REWRITTEN, Name, names_for, names_of, plain
from opperf_lib.affected.source_map import SourceMap
from opperf_lib.builds.git import Repository
from opperf_lib.builds.recipe import Recipe
from opperf_lib.builds.relevance import application_inputs, cannot_matter, cannot_matter_to_application, is_of_workspace
from opperf_lib.catalog.case import Case
from opperf_lib.wording import some

_MOST_NAMED = 8
_CMAKE_RECIPE = Recipe()


@dataclass(frozen=True)
class Affected:
    cases: tuple[Case, ...]
    notes: tuple[str, ...]  # what was chosen and why
    reaching: tuple[str, ...] = ()  # the changed paths that chose a case through its operator
    shared: tuple[str, ...] = ()  # those that no single operator owns


def affected_between(
    repository: Repository,
    base: str,
    head: str,
    cases: Sequence[Case],
    ignored: str | None = None,
    recipe: Recipe = _CMAKE_RECIPE,
    *,
    is_of_mxnet: bool = True,
) -> Affected:
    """`ignored` is the folder of a workspace inside the repository, which may also hold a script that builds."""
    if not is_of_mxnet:
        return _in_application(repository, base, head, cases)
    changed = [
        path
        for path in repository.changed_files(base, head)
        if not (ignored and path.startswith(f"{ignored}/") and (not recipe.command or is_of_workspace(path, ignored)))
    ]
    before, after = (repository.read_tree(commit, "src") for commit in (base, head))
    # Both versions count, so that a registration or an include that the change removes is seen.
    edited = {path: f"{before[path]}\n{after[path]}" for path in changed if path in before and path in after}
    return choose(changed, before | after | edited, cases, recipe)


def _in_application(repository: Repository, base: str, head: str, cases: Sequence[Case]) -> Affected:
    """Nothing says which of an application's files a case runs, so any that may run chooses them all."""
    inputs = set(application_inputs([*repository.objects(base), *repository.objects(head)]))
    changed = (path for path in repository.changed_files(base, head) if path in inputs)
    if shared := tuple(path for path in changed if not cannot_matter_to_application(path)):
        return Affected(tuple(cases), (f"Every case was chosen, since {_some(shared)} changed.",), shared=shared)
    return Affected((), ("No case was chosen: the change touches nothing that the application runs.",))


def choose(
    changed: Iterable[str], sources: Mapping[str, str], cases: Sequence[Case], recipe: Recipe = _CMAKE_RECIPE
) -> Affected:
    relevant = [path for path in changed if not cannot_matter(path, recipe)]
    if not relevant:
        return Affected((), ("No case was chosen: the change touches nothing that an operator runs.",))
    source_map = SourceMap(sources)
    index = CaseIndex(cases, source_map)
    chosen: set[Case] = set()
    shared, reasons, unmeasured = [], {}, set()
    for path in relevant:
        operators = source_map.operators_behind(path)
        reached = {name: index.cases_for(name) for name in operators or ()}
        found = set().union(*reached.values())
        unmeasured |= {name for name in reached if not reached[name] and "backward" not in name}
        # A file that only serves others, and seems to serve no known operator, has been misread.
        if not operators or not (source_map.registered_in(path) or any(map(index.is_known, operators))):
            shared.append(path)
        elif found:
            chosen |= found
            reasons[path] = f"Chosen because {path} changed: {_some(case.subject for case in found)}."
    notes = [f"Every case was chosen: no single operator owns {_some(shared)}."] if shared else list(reasons.values())
    if unmeasured:
        notes.append(f"Touched but not measured, for want of a case: {_some(unmeasured, most=50)}.")
    return Affected(
        tuple(case for case in cases if shared or case in chosen), tuple(notes), tuple(reasons), tuple(shared)
    )


class CaseIndex:
    """The cases that run an operator, under any of its names."""

    def __init__(self, cases: Sequence[Case], source_map: SourceMap) -> None:
        self._aliases: dict[Name, set[Name]] = defaultdict(set)
        for registered, others in source_map.aliases.items():
            self._aliases[plain(registered)].update(*map(names_for, others))
        self._cases: dict[Name, set[Case]] = defaultdict(set)
        # A user's function that no operator is named after is made of others, and nothing says which.
        self._composed: dict[str, set[Case]] = defaultdict(set)
        for case in cases:
            for name in names_of(case):
                self._cases[name].add(case)
                if not (name in self._aliases or catalog.is_built_in(case) or case.operator in catalog.OPERATORS):
                    self._composed[name.family].add(case)
        self._known = {name for case in (*catalog.CASES.values(), *cases) for name in names_of(case)} - {REWRITTEN}

    def cases_for(self, registered: str) -> set[Case]:
        names = self._names(registered)
        return {case for name in names for case in self._cases[name] | self._composed[name.family]}

    def is_known(self, registered: str) -> bool:
        """Whether it has a case at all, among those offered or not."""
        return not self._known.isdisjoint(self._names(registered))

    def _names(self, registered: str) -> set[Name]:
        return names_for(registered) | self._aliases.get(plain(registered), set())


def _some(names: Iterable[str], most: int = _MOST_NAMED) -> str:
    return some(sorted(names), most)
