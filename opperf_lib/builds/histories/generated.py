"""A git repository made for a list of revisions, in which a revision's hash does not depend on its neighbours.

asv names results by hash, and a hash covers the commit's parents. So each revision is a commit with no parent
and nothing but its identity, and git's `refs/replace` gives it its place, date and subject.
"""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from opperf_lib.builds import cache
from opperf_lib.builds.git import Repository, git

_EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
_MOST_BYTES = 50e6  # of such repositories in the cache: each new revision makes one


@dataclass(frozen=True)
class Revision:
    identity: str  # stored results are lost if this changes
    name: str
    subject: str
    date: int  # seconds since 1970

    @property
    def commit(self) -> str:
        return commit_of(self.identity)


def commit_of(identity: str) -> str:
    body = f"tree {_EMPTY_TREE}\nauthor {_signature(0)}\ncommitter {_signature(0)}\n\n{identity}\n".encode()
    return hashlib.sha1(b"commit %d\0" % len(body) + body, usedforsecurity=False).hexdigest()


def repository_of(revisions: Sequence[Revision], branch: str) -> Repository:
    """Where revisions share a name, the last one keeps it."""
    os.environ.pop("GIT_NO_REPLACE_OBJECTS", None)  # here, because asv starts git too
    return _imported(_import_stream(revisions, branch), branch)


def chain_of(revisions: Sequence[Revision]) -> Repository:
    """Plain commits with parents, for a list that never changes but at its end."""
    commits = (
        _commit("refs/heads/main", "", one.date, one.subject) + f"reset refs/tags/{one.name}\nfrom refs/heads/main\n\n"
        for one in revisions
    )
    return _imported("".join(commits), "main")


def _imported(stream: str, branch: str) -> Repository:
    def create(folder: Path) -> None:
        git("init", "--quiet", "--bare", "--object-format=sha1", f"--initial-branch={branch}", "--template=", folder)
        git("-C", folder, "config", "core.useReplaceRefs", "true")
        git("-C", folder, "fast-import", "--quiet", input=stream.encode())
        cache.trim(("generated",), _MOST_BYTES)

    return Repository(cache.entry("generated", cache.digest(stream), create))


def _import_stream(revisions: Sequence[Revision], branch: str) -> str:
    owners = {revision.name: revision for revision in revisions}
    stream = ""
    for before, revision in enumerate(revisions):
        tag = revision.name if owners[revision.name] is revision else f"{revision.name}-{revision.commit[:6]}"
        stream += _commit(f"refs/tags/{tag}", f"mark :{before + 1}\n", 0, f"{revision.identity}\n")
        stream += _commit(
            f"refs/replace/{revision.commit}", "", revision.date, f"{revision.subject}\n\n{revision.commit}\n"
        )
        stream += f"from :{before}\n" if before else ""
    return f"{stream}reset refs/heads/{branch}\nfrom :{len(revisions)}\n"


def _commit(reference: str, mark: str, date: int, message: str) -> str:
    return f"commit {reference}\n{mark}committer {_signature(date)}\ndata {len(message.encode())}\n{message}\n"


def _signature(date: int) -> str:
    return f"opperf <> {date} +0000"
