"""Has asv measure what one commit still lacks, saving as it goes."""

import contextlib
import functools
import io
import logging
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from asv import util
from asv.commands.run import Run

from opperf_lib import catalog
from opperf_lib.archive import note_files, results
from opperf_lib.archive.results import Series
from opperf_lib.asv_adapter import users_code
from opperf_lib.asv_adapter.context import AsvCommand, Context
from opperf_lib.asv_adapter.patches import running, showing, storing  # noqa: F401 (importing applies them)
from opperf_lib.builds.git import Commit
from opperf_lib.catalog import benchmark_files, code
from opperf_lib.catalog.coverage import coverage
from opperf_lib.errors import BuildFailed, CannotMeasure
from opperf_lib.protocol import messages
from opperf_lib.records import Conditions
from opperf_lib.runner.plan import Progress
from opperf_lib.runner.pool import WorkerPool
from opperf_lib.workspace.workspace import Workspace

_SECONDS_BETWEEN_SAVES = 2


def measure_missing(context: Context, conf: Any, commit: Commit, progress: Progress) -> bool:
    """Whether anything was missing. A commit that does not build is noted, and raises `BuildFailed`."""
    missing, notes = (
        _missing(context.workspace, commit),
        note_files.load_notes(context.workspace.result_file(commit.hash)),
    )
    if not missing and notes and notes.coverage:
        return False
    context.note(commit.hash, begun=True)
    try:
        # This also shows that the build imports, before asv stores a failure for every case.
        with WorkerPool(context.build(commit.hash), Conditions()) as pool:
            covered = coverage(pool.ask(messages.ListOperators()), catalog.OPERATORS)
    except BuildFailed as error:
        context.note(commit.hash, build_error=str(error), tracked=True)
        raise
    context.note(commit.hash, coverage=covered, build_error=None)
    if missing:
        _run_asv(context, conf, commit, missing, progress)
    return bool(missing)


def is_missing(workspace: Workspace, commit: Commit) -> bool:
    return bool(_missing(workspace, commit))


def find_benchmarks(command: AsvCommand, commits: Sequence[Commit]) -> None:
    """Gives each variant the user's own asv classes, as the newest of these revisions that can load them lists them.

    A newer one that cannot will then be judged broken.
    """
    first = command.contexts[0]
    if first.workspace.choice or not benchmark_files.has_users_code(first.workspace.benchmark_dir):
        return
    builds = (functools.partial(first.build, commit.hash) for commit in reversed(commits))
    found = users_code.listed_by(first.workspace, builds, until_all_load=True)
    command.users_benchmarks = found
    for context in command.contexts:
        context.workspace = replace(context.workspace, benchmarks=found)


def _missing(workspace: Workspace, commit: Commit) -> list[str]:
    """Patterns for asv's --bench. What a user's class gave before it was edited is missing too."""
    file = workspace.result_file(commit.hash)
    notes, stored = note_files.load_notes(file), results.read_measurement(file) if file.exists() else None
    points, versions = (stored.points, stored.versions) if stored else ({}, {})
    # A failure with no reason noted is that of a build, which may succeed this time.
    done = {series.key for series, point in points.items() if point.value is not None}
    done.update(notes.gaps if notes else ())
    # A revision that was tracked without long runs stays so: a new one is judged in pairs, and needs no stored number.
    plan = replace(workspace.plan, long_run=False) if notes and notes.tracked else workspace.plan
    ours = [
        re.escape(f"{metric.asv_name}({case.label!r}, {conditions.dtype!r}, {conditions.device!r})")
        for conditions in workspace.settings.conditions
        for case, metric in plan.series
        if not case.own_benchmark and Series(case.label, conditions.dtype, conditions.device, metric).key not in done
    ]
    users = [
        re.escape(code.with_values(own.name, own.combination))
        for case in dict(plan.series)
        if (own := case.own_benchmark)
        if versions.get(own.name) != own.version or results.series_of_users(own.name, own.combination).key not in done
    ]
    return [f"{start}(?:{'|'.join(names)})$" for start, names in ((r"\.", ours), ("^", users)) if names]


def _run_asv(context: Context, conf: Any, commit: Commit, patterns: list[str], progress: Progress) -> None:
    chosen: dict[str, Any] = {}
    unsaved: list[Any] = []
    saved_at = time.monotonic()
    done, variant = 0, context.workspace.variant
    activity = f"Measuring {commit.name}" + (f", {variant}" if variant else "")

    def save() -> None:
        """asv would save only at the end of the revision."""
        nonlocal saved_at
        while unsaved:
            unsaved.pop().save(conf.results_dir)
        saved_at = time.monotonic()

    def after_result(stored: Any) -> None:
        nonlocal done
        unsaved[:] = [stored]
        if time.monotonic() > saved_at + _SECONDS_BETWEEN_SAVES:
            save()
        done += 1
        progress(activity, done, sum(one.get("rounds", 1) for one in chosen["benchmarks"].values()))

    Context.current, context.selects_exactly = context, True
    context.command.after_result = after_result
    try:
        with quiet_asv():
            Run.run(
                conf,
                [commit.hash],
                bench=patterns,
                env_spec=[context.workspace.environment],
                pull=False,
                _returns=chosen,
            )
    finally:
        context.command.after_result = AsvCommand.after_result
        save()


@contextlib.contextmanager
def quiet_asv() -> Iterator[None]:
    """asv's tables would bury the progress. Its last words are kept for an error."""
    printed = io.StringIO()
    handler, root = logging.StreamHandler(printed), logging.getLogger()
    root.addHandler(handler)
    try:
        with contextlib.redirect_stdout(printed):
            yield
    except (util.UserError, util.ProcessError) as error:
        if isinstance(error.__context__, KeyboardInterrupt):
            raise KeyboardInterrupt from None
        raise CannotMeasure(f"asv: {error}\n{printed.getvalue()[-1500:]}".rstrip()) from None
    finally:
        root.removeHandler(handler)
