"""Explains each tracked revision's largest regressions, for as long as a budget lasts, and stores the explanations."""

import contextlib
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from opperf_lib.archive import explanations, verdict_files
from opperf_lib.archive.explanations import StoredExplanation
from opperf_lib.archive.results import Series
from opperf_lib.archive.verdict_files import Span, StoredComparison
from opperf_lib.builds.git import Commit
from opperf_lib.compare import accept
from opperf_lib.compare.comparison import Result
from opperf_lib.errors import CannotMeasure
from opperf_lib.explain.both import Both
from opperf_lib.explain.explaining import MOST_EXPLAINED, Explainer, regressions
from opperf_lib.runner.machine import this_machine
from opperf_lib.runner.plan import Progress
from opperf_lib.system import deadline
from opperf_lib.workspace.workspace import Workspace

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Waiting:
    workspace: Workspace
    verdicts: StoredComparison
    results: list[Result]


def explain_new(variants: Sequence[Workspace], commits: Sequence[Commit], seconds: float, progress: Progress) -> int:
    """Returns how many it has stored. The newest revision comes first, and a later run goes on where time ran out."""
    stored = 0
    with contextlib.suppress(deadline.OutOfTime), deadline.after(seconds):
        for waiting in (one for head in reversed(commits) for variant in variants for one in _waiting(variant, head)):
            try:
                for explanation in _explain(waiting, progress):
                    explanations.save(waiting.workspace.results_dir, explanation)
                    stored += 1
            except CannotMeasure as error:
                log.warning("%s is not explained: %s", waiting.verdicts.comparison.head.name, error)
    return stored


def _waiting(workspace: Workspace, head: Commit) -> Iterator[_Waiting]:
    """Only what this machine has judged is explained, since another's change may not show here."""
    deadline.check()
    done = explanations.load_all(workspace.results_dir, head.hash)
    labels = [case.label for case in workspace.plan.cases]
    for verdicts in verdict_files.all_verdicts(workspace.results_dir, head.hash):
        judged = verdicts.comparison
        is_ours = (verdicts.environment, judged.machine.name) == (workspace.environment, this_machine().name)
        if verdicts.span is Span.STEP and is_ours and workspace.revisions.is_available(verdicts.base):
            worst = regressions(accept.apply(judged, workspace.settings.accept, labels))[:MOST_EXPLAINED]
            span = verdicts.base, verdicts.head, verdicts.environment
            results = [
                result
                for result in worst
                if result.case in labels
                and (*span, Series(result.case, judged.dtype, judged.device, result.metric)) not in done
            ]
            if results:
                yield _Waiting(workspace, verdicts, results)


def _explain(waiting: _Waiting, progress: Progress) -> Iterator[StoredExplanation]:
    workspace, verdicts, judged = waiting.workspace, waiting.verdicts, waiting.verdicts.comparison
    base = workspace.locator.build_commit(verdicts.base, judged.base.name)
    head = workspace.locator.build_commit(verdicts.head, judged.head.name)
    conditions = replace(workspace.settings.conditions[0], device=judged.device, dtype=judged.dtype)
    explainer = Explainer(
        Both(base, head), Both(conditions, conditions), workspace.plan.cases, workspace.locator, progress=progress
    )
    for result, explanation in zip(waiting.results, explainer.explain(judged, waiting.results), strict=True):
        yield StoredExplanation(
            base=verdicts.base,
            head=verdicts.head,
            environment=verdicts.environment,
            comparison=replace(judged, results=(result,), notes=()),
            explanation=explanation,
        )
