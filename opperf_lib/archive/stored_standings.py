"""The ledger of a workspace's results: every confirmed change, and how it stands."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from opperf_lib.archive import note_files, results, standings, verdict_files
from opperf_lib.archive.standings import Change, Entry
from opperf_lib.builds.git import Commit
from opperf_lib.compare.accept import Acceptance
from opperf_lib.compare.verdicts import Verdict


def built_revisions(results_dir: Path, history: Sequence[Commit]) -> list[Commit]:
    """The revisions with results, on any machine, unless the latest attempt gave no build."""
    measured = {path.name[:8] for path in results.result_files(results_dir)}
    every = sorted((notes for _, notes in note_files.all_notes(results_dir)), key=lambda notes: notes.written_at)
    errors = {notes.commit: notes.build_error for notes in every}
    return [commit for commit in history if commit.hash[:8] in measured and not errors.get(commit.hash)]


def read(
    results_dir: Path, history: Sequence[Commit], acceptances: Sequence[Acceptance], labels: Collection[str] = ()
) -> list[Entry]:
    changes = (change for stored in verdict_files.all_verdicts(results_dir) for change in standings.changes_in(stored))
    return follow(changes, results_dir, history, acceptances, labels)


def follow(
    changes: Iterable[Change],
    results_dir: Path,
    history: Sequence[Commit],
    acceptances: Sequence[Acceptance],
    labels: Collection[str] = (),
) -> list[Entry]:
    # A case that has been renamed or removed can never be found fixed, so it leaves the lists.
    listed = {series.case for series in results.listed_series(results_dir)}
    changes = [one for one in changes if one.series.case in listed or not listed]  # the list may be lost
    origins = {one.origin for one in changes if one.result.verdict is Verdict.WORSE or one.result.output_change}
    comparisons = verdict_files.every_comparison(results_dir, bases=(base for _, _, base in origins))
    checks = (one for stored in comparisons for one in standings.results_in(stored) if one.origin in origins)
    built = built_revisions(results_dir, history)
    position = {commit.hash: at for at, commit in enumerate(history)}
    return standings.entries(changes, position, acceptances, checks, built[-1].hash if built else None, labels)
