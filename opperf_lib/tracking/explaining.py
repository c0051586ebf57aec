"""Explains the open problems from the top of their list, for as long as a budget lasts, and stores the explanations."""

import contextlib
import itertools
import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from opperf_lib.archive import explanations
from opperf_lib.archive.changes import Change, State
from opperf_lib.archive.explanations import StoredExplanation
from opperf_lib.archive.timeline import Timeline
from opperf_lib.archive.verdict_files import StoredComparison
from opperf_lib.builds.git import Commit
from opperf_lib.compare.comparison import Result
from opperf_lib.errors import CannotMeasure
from opperf_lib.explain.both import Both
from opperf_lib.explain.explaining import Explainer, can_have_a_remedy
from opperf_lib.runner.machine import this_machine
from opperf_lib.runner.plan import Progress
from opperf_lib.status import problems
from opperf_lib.status.problems import Kind
from opperf_lib.system import deadline
from opperf_lib.workspace.workspace import Workspace

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Waiting:
    workspace: Workspace
    verdicts: StoredComparison
    results: list[Result]


def explain_new(variants: Sequence[Workspace], commits: Sequence[Commit], seconds: float, progress: Progress) -> int:
    """Returns how many it has stored. Remedies come after all the causes. A later run goes on where time ran out."""
    stored = 0
    with contextlib.suppress(deadline.OutOfTime), deadline.after(seconds):
        for waiting in _waiting(variants, commits):
            try:
                for explanation in _explain(waiting, progress):
                    explanations.save(waiting.workspace.results_dir, explanation)
                    stored += 1
            except CannotMeasure as error:
                log.warning("%s is not explained: %s", waiting.verdicts.comparison.head.name, error)
        for variant, explained in _without_remedies(variants, commits):
            with contextlib.suppress(CannotMeasure):  # its builds are gone, and its cause stands without a remedy
                explainer = _explainer(variant, explained, progress)
                remedied = explainer.remedied(explained.comparison, explained.explanation)
                explanations.save(variant.results_dir, replace(explained, explanation=remedied))
                stored += 1
    return stored


def _waiting(variants: Sequence[Workspace], commits: Sequence[Commit]) -> Iterator[_Waiting]:
    """Neighbours in the list that share a step share their processes too."""
    deadline.check()
    by_environment = {variant.environment: variant for variant in variants}
    for _, together in itertools.groupby(_unexplained(by_environment, commits), key=lambda step: id(step.verdicts)):
        steps = list(together)
        verdicts = steps[0].verdicts
        yield _Waiting(by_environment[verdicts.environment], verdicts, [step.result for step in steps])


def _unexplained(variants: Mapping[str, Workspace], commits: Sequence[Commit]) -> Iterator[Change]:
    timeline = next(iter(variants.values())).timeline()
    for steps, at_hand in _open_steps(timeline, variants, commits):
        if not any(map(timeline.explanation, steps)):
            yield from at_hand[:1]


def _without_remedies(
    variants: Sequence[Workspace], commits: Sequence[Commit]
) -> Iterator[tuple[Workspace, StoredExplanation]]:
    timeline, by_environment = variants[0].timeline(), {variant.environment: variant for variant in variants}
    for _, at_hand in _open_steps(timeline, by_environment, commits):
        for explained in filter(None, map(timeline.explanation, at_hand)):
            if can_have_a_remedy(explained.comparison.results[0]) and not explained.explanation.on_remedies:
                yield by_environment[explained.environment], explained


def _open_steps(
    timeline: Timeline, variants: Mapping[str, Workspace], commits: Sequence[Commit]
) -> Iterator[tuple[list[Change], list[Change]]]:
    """Each entry's largest steps, and those that can be measured here: another machine's change may not show."""
    heads = {commit.hash for commit in commits}
    for fold in problems.find(timeline):
        steps = [one.steps[0] for one in fold.problems if one.state is State.OPEN and one.kind is Kind.WORSE]
        if not steps:
            continue
        verdicts, variant = steps[0].verdicts, variants.get(steps[0].verdicts.environment)
        is_at_hand = verdicts.head in heads and verdicts.base not in timeline.gone
        if variant and is_at_hand and steps[0].machine == this_machine().name:
            labels = {case.label for case in variant.plan.cases}
            yield steps, [step for step in steps if step.series.case in labels]


def _explainer(workspace: Workspace, step: StoredComparison | StoredExplanation, progress: Progress) -> Explainer:
    judged = step.comparison
    base = workspace.locator.build_commit(step.base, judged.base.name)
    head = workspace.locator.build_commit(step.head, judged.head.name)
    conditions = replace(workspace.settings.conditions[0], device=judged.device, dtype=judged.dtype)
    return Explainer(
        Both(base, head), Both(conditions, conditions), workspace.plan.cases, workspace.locator, progress=progress
    )


def _explain(waiting: _Waiting, progress: Progress) -> Iterator[StoredExplanation]:
    verdicts, judged = waiting.verdicts, waiting.verdicts.comparison
    explainer = _explainer(waiting.workspace, verdicts, progress)
    for result, explanation in zip(waiting.results, explainer.explain(judged, waiting.results), strict=True):
        yield StoredExplanation(
            base=verdicts.base,
            head=verdicts.head,
            environment=verdicts.environment,
            comparison=replace(judged, results=(result,), notes=()),
            explanation=explanation,
        )
