"""Chooses operators from a diff, through their registrations and the files that include them."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from opperf_lib.builds.git import Repository
from opperf_lib.catalog.aliases import ALIASES
from opperf_lib.catalog.case import Case
from opperf_lib.wording import some

_CANNOT_MATTER = re.compile(
    r"(docs|example|tests|benchmark|ci|cd|\.github|licenses|(cpp|scala|perl|R)-package|julia|matlab)/.*"
    r"|.*\.(md|rst|ipynb)|(LICENSE|NOTICE|DISCLAIMER|CODEOWNERS|KEYS|README|NEWS)[^/]*|\.gitignore"
)
_OPERATORS = "src/operator/"
_REGISTRATION = re.compile(
    r"(?:NNVM_REGISTER_OP|MXNET_REGISTER_OP_PROPERTY|MXNET_OPERATOR_REGISTER_\w+|\.add_alias)\s*\(\s*\"?(\w+)\s*[\",)]"
)
_MACRO_DEFINITION = re.compile(r"^\s*#\s*define(?:.*\\\n)*.*", re.MULTILINE)
_INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)
_BACKEND_STEM = re.compile(r"(?:mkldnn|dnnl|cudnn)_(\w+?)(?:-inl)?\.\w+")
_PREFIXES = {"SAMPLING": "sample_", "PDF": "random_pdf_"}
_MOST_NAMED = 8


@dataclass(frozen=True)
class Affected:
    cases: tuple[Case, ...]
    notes: tuple[str, ...]  # what was chosen and why


def affected_between(
    repository: Repository, base: str, head: str, cases: Sequence[Case], ignored: str | None = None
) -> Affected:
    """`ignored` is a folder that cannot change MXNet, such as a workspace inside the repository."""
    changed = [
        path for path in repository.changed_files(base, head) if not (ignored and path.startswith(f"{ignored}/"))
    ]
    before, after = (repository.read_tree(commit, "src") for commit in (base, head))
    # Both versions count, so that a registration or an include that the change removes is seen.
    sources = {path: f"{before.get(path, '')}\n{after.get(path, '')}" for path in before | after}
    return choose(changed, sources, cases)


def choose(changed: Iterable[str], sources: Mapping[str, str], cases: Sequence[Case]) -> Affected:
    relevant = [path for path in changed if not _CANNOT_MATTER.fullmatch(path)]
    if not relevant:
        return Affected((), ("No case was chosen: the change touches nothing that an operator runs.",))
    includers = _includers(sources)
    touched = {path: _operators_behind(path, sources, includers) for path in relevant}
    shared = [path for path, groups in touched.items() if not groups]
    notes = [f"Every case was chosen: no single operator owns {_some(shared)}."] if shared else []
    by_name = defaultdict(list)
    for case in cases:
        by_name[_plain(case.operator)].append(case)
    chosen, unmeasured = set(cases if shared else ()), set()
    for path, groups in touched.items():
        reached = {case for names in groups for name in names for case in by_name.get(name, ())}
        unmeasured |= {names[0] for names in groups if by_name.keys().isdisjoint(names)}
        chosen |= reached
        if reached and not shared:
            notes.append(f"Chosen because {path} changed: {_some({case.operator for case in reached})}.")
    if unmeasured:
        notes.append(f"Touched but not measured, for want of a case: {_some(unmeasured, most=50)}.")
    return Affected(tuple(case for case in cases if case in chosen), tuple(notes))


def _operators_behind(path: str, sources: Mapping[str, str], includers: Mapping[str, set[str]]) -> list[list[str]]:
    """Each operator's names. Nothing means that the file is shared or unknown."""
    reached, waiting = set(), [path]
    while waiting:
        if (file := waiting.pop()) not in reached:
            reached.add(file)
            waiting += includers.get(file, ())
            if file in sources and not _registered(sources[file]) and file.endswith((".cc", ".cu")):
                owners = _owners(file, sources)
                if not owners:
                    return []
                waiting += owners
    if not all(file.startswith(_OPERATORS) for file in reached):
        return []
    return [names for file in sorted(reached) for names in _registered(sources.get(file, ""))]


def _owners(file: str, sources: Mapping[str, str]) -> list[str]:
    """A file of kernels registers nothing. It serves the files that share its stem."""
    name = posixpath.basename(file)
    backend = _BACKEND_STEM.fullmatch(name)
    stem = backend[1] if backend else name.rpartition(".")[0]
    kin = {f"{stem}.cc", f"{stem}.h", f"{stem}-inl.h", f"{name.rpartition('.')[0]}-inl.h"}
    return [other for other in sources if other != file and posixpath.basename(other) in kin]


def _registered(text: str) -> list[list[str]]:
    groups: list[list[str]] = []
    for match in _REGISTRATION.finditer(_MACRO_DEFINITION.sub("", text)):
        if match[0].startswith(".add_alias") and groups:
            groups[-1].append(_plain(match[1]))
        else:
            # The sampling macros are given the distribution alone, and add the prefix themselves.
            prefixes = [prefix for word, prefix in _PREFIXES.items() if word in match[0]]
            groups.append([_plain(match[1]), *(prefix + match[1] for prefix in prefixes)])
    return groups


def _plain(name: str) -> str:
    """One spelling for a registered name, its backward operator, and a case's name for it."""
    bare = re.sub(r"^_?(backward_)?_?(npi_|np_|npx_|np\.|npx\.)?|_backward$", "", name).replace(".", "_")
    return ALIASES.get(bare, bare).lower()


def _includers(sources: Mapping[str, str]) -> dict[str, set[str]]:
    includers = defaultdict(set)
    for path, text in sources.items():
        for included in _INCLUDE.findall(text):
            for root in (posixpath.dirname(path), "src"):
                includers[posixpath.normpath(posixpath.join(root, included))].add(path)
    return includers


def _some(names: Iterable[str], most: int = _MOST_NAMED) -> str:
    return some(sorted(names), most)
