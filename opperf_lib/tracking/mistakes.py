"""Finds the cases whose names no tracked revision has ever known."""

from collections.abc import Sequence

from opperf_lib.builds.git import Commit
from opperf_lib.errors import BadInput
from opperf_lib.records import Reason
from opperf_lib.runner.plan import is_mistake
from opperf_lib.workspace.workspace import Workspace


def refuse_unknown_names(workspace: Workspace, commits: Sequence[Commit]) -> None:
    """A name that one revision lacks is skipped there. One that no revision has ever known is a mistake."""
    hashes, origins = {commit.hash for commit in commits}, {case.label: case.origin for case in workspace.cases}
    faults = {
        label: gap.reason
        for notes in workspace.notes()
        if notes.commit in hashes
        for key, gap in notes.gaps.items()
        if origins.get(label := key.rsplit("|", 3)[0])
        and gap.code in (Reason.UNKNOWN_OPERATOR, Reason.DOES_NOT_FIT)
        and is_mistake(label, gap)
    }
    if never_run := faults and faults.keys() - workspace.labels_known_to_run():
        raise BadInput("\n".join(f"{origins[label]}: {faults[label]}" for label in sorted(never_run)[:20]))
