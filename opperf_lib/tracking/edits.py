"""Finds the cases that have been edited since a revision's verdicts on them."""

from collections.abc import Collection
from pathlib import Path

from opperf_lib.archive import identities, verdict_files
from opperf_lib.archive.identities import lineage
from opperf_lib.archive.results import Series
from opperf_lib.archive.verdict_files import Span
from opperf_lib.builds.git import Commit
from opperf_lib.catalog.case import Case
from opperf_lib.wording import some
from opperf_lib.workspace.workspace import Workspace


def judged_before(workspace: Workspace, head: Commit, unjudged: Collection[Series]) -> dict[Series, bool]:
    """The series with a verdict on an earlier version of their case, and whether that was reported as an alarm."""
    successors = {series._replace(case=lineage(series.case)): series for series in unjudged}
    known, found = identities.load(workspace.results_dir), dict[Series, bool]()
    every = verdict_files.on_any_version(workspace.results_dir, head.hash)
    steps = (one for one in every if one.environment == workspace.environment and one.span is Span.STEP)
    for stored in sorted(steps, key=lambda one: one.judged_at):
        comparison = stored.comparison
        for result in comparison.results:
            series = successors.get(Series(lineage(result.case), comparison.dtype, comparison.device, result.metric))
            is_stale = not known.is_current(result.case, stored.versions.get(result.case))
            if series and (is_stale or series.case != result.case):
                found[series] = stored.reported and (result.is_alarm or result.is_wrong)
    return found


def note(case: Case) -> str:
    files = [file.name for file in (*([Path(case.origin)] if case.origin else []), *case.files)]
    where = f" ({some(files)})" if files else ""
    return f"{lineage(case.label)} has changed since its last verdict{where}, so it is judged again."
