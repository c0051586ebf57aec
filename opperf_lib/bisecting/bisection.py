"""Finds the commit that made a case worse, by paired verdicts."""

import logging
import math
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from opperf_lib import storage
from opperf_lib.builds import cache
from opperf_lib.builds.build import Build
from opperf_lib.builds.git import Commit
from opperf_lib.builds.locate import Locator
from opperf_lib.catalog.labels import fingerprint
from opperf_lib.compare import findings
from opperf_lib.compare.comparison import Comparison, Result
from opperf_lib.compare.trial import compare
from opperf_lib.compare.verdicts import Rules, Verdict
from opperf_lib.errors import BadInput, BuildFailed, BuildPostponed, CannotMeasure
from opperf_lib.meters.meter import Scale
from opperf_lib.records import Conditions
from opperf_lib.runner.machine import this_machine
from opperf_lib.runner.plan import Plan, Progress, ignore_progress
from opperf_lib.runner.pool import DEFAULT_TIMEOUT

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Bisection(Comparison):
    """The comparison of the culprit with the last commit before it that builds."""

    kind: str = "bisect"
    commits: tuple[str, ...]  # one, or the run of unbuildable commits that hides it
    subjects: tuple[str, ...]
    of_releases: bool = False  # or of wheels: their commits are made up, so they go by name
    names: tuple[str, ...] = ()
    noun: str = "build"  # what one revision is called


def narrow(count: int, is_bad: Callable[[int], bool | None]) -> tuple[int, int]:
    """The last good position and the first bad one, of 0 (good) to `count - 1` (bad).

    `is_bad` gives None for a position that cannot be tested.
    """
    good, bad = 0, count - 1
    untestable: set[int] = set()
    while open_positions := [position for position in range(good + 1, bad) if position not in untestable]:
        # Commits that fail come in runs, so the next try keeps as far from them as from the ends.
        known = [good, bad, *untestable]
        position = max(open_positions, key=lambda candidate: min(abs(candidate - other) for other in known))
        match is_bad(position):
            case None:
                untestable.add(position)
            case True:
                bad = position
            case False:
                good = position
    return good, bad


def bisect(
    locator: Locator,
    good: str,
    bad: str,
    plan: Plan,
    conditions: Conditions,
    rules: Rules,
    *,
    timeout: float = DEFAULT_TIMEOUT,
    progress: Progress = ignore_progress,
) -> Bisection:
    commits = _between(locator, good, bad)
    series = [(fingerprint(case), metric) for case, metric in plan.series]
    builds = locator.recipe.options, locator.revisions.series_name, locator.additions.series_suffix
    search = cache.digest(commits, series, conditions, rules, builds, this_machine())
    saved = cache.root() / "bisections" / search

    def judge(base: int, head: int, what: Plan, how: Rules, purpose: str) -> Comparison:
        def measure() -> Comparison:
            one, other = (locator.build_commit(commits[at].hash, commits[at].name) for at in (base, head))
            return compare(one, other, what, conditions, how, timeout=timeout, progress=progress)

        return _remembered(saved / f"{purpose}-{base}-{head}.json", measure)

    ends = judge(0, len(commits) - 1, plan, rules, "ends")
    worst = _worst(ends)
    if worst is None:
        shutil.rmtree(saved)
        raise CannotMeasure(f"nothing to bisect: {bad} is not shown to be worse than {good} in the chosen cases.")
    chosen = tuple(case for case in plan.cases if case.label == worst.case)
    followed = replace(plan, chosen=chosen, metrics=(worst.metric,), shard=None, long_run=False)
    halfway = rules
    if worst.metric.meter.scale is Scale.RATIO and worst.worsening:  # a coarser question takes fewer pairs
        halfway = replace(rules, threshold=math.sqrt(worst.worsening) - 1)
    log.info("Following %s, %s, over %d revisions", worst.case, worst.metric, len(commits) - 1)

    def package_at(position: int) -> Build:
        return locator.build_commit(commits[position].hash, commits[position].name).content

    # A commit that changes neither the library nor the package has its neighbour's build, and verdict.
    bad_by_package: dict[Build, bool | None] = {package_at(0): False, package_at(-1): True}

    def is_bad(position: int) -> bool | None:
        try:
            if (package := package_at(position)) not in bad_by_package:
                result, *_ = judge(0, position, followed, halfway, "step").results  # the rest are follow-ups
                bad_by_package[package] = is_past_halfway(result, worst)
        except BuildFailed:
            log.info("%s does not build; stepping around it", commits[position].name)
            return None
        except BuildPostponed as error:
            log.warning("Stepping around %s: %s", commits[position].name, error)
            return None
        return bad_by_package[package]

    last_good, first_bad = narrow(len(commits), is_bad)
    confirmation = judge(last_good, first_bad, followed, rules, "confirm")
    shutil.rmtree(saved)
    if _worst(confirmation) is None:
        raise CannotMeasure(
            f"no single commit is to blame: the search ended at {commits[first_bad].name}, which is not shown to be "
            f"worse than {commits[last_good].name}. The change may have come in small steps; try a lower --threshold."
        )
    suspects = commits[last_good + 1 : first_bad + 1]
    hashes = tuple(one.hash for one in suspects)
    subjects = tuple(one.subject for one in suspects)
    fields = vars(replace(confirmation, kind=Bisection.kind))
    return Bisection(
        **fields,
        commits=hashes,
        subjects=subjects,
        of_releases=not locator.revisions.has_real_commits,
        noun=locator.revisions.noun,
        names=tuple(one.name for one in suspects),
    )


def is_past_halfway(step: Result, worst: Result) -> bool | None:
    """Half of the whole change decides, so that a small step on the way is not taken for the culprit."""
    if worst.verdict is Verdict.BROKEN:
        return step.verdict is Verdict.BROKEN
    if not step.has_size:
        return None
    if step.verdict in (Verdict.SAME, Verdict.BETTER):
        return False
    if worst.metric.meter.scale is Scale.RATIO and step.worsening and worst.worsening:
        return step.worsening > math.sqrt(worst.worsening)
    return findings.gain(step) / findings.gain(worst) >= 0.5


def _between(locator: Locator, good: str, bad: str) -> Sequence[Commit]:
    for word in (good, bad):
        locator.check(word)
    repository = locator.repository
    start, history = repository.resolve(good), repository.history(bad)
    hashes = [commit.hash for commit in history]
    if start not in hashes[:-1]:
        raise BadInput(
            f"{good} is not among the first parents that lead to {bad}. Give the older, good revision first."
        )
    return history[hashes.index(start) :]


def _worst(comparison: Comparison) -> Result | None:
    alarms = [result for result in comparison.results if result.is_alarm]
    return max(alarms, key=findings.size_of_change, default=None)


def _remembered(file: Path, measure: Callable[[], Comparison]) -> Comparison:
    """A step is kept until the search ends, so that an interrupted search goes on where it stopped."""
    try:
        return storage.load(file, Comparison)
    except BadInput:
        storage.save(file, comparison := measure())
        return comparison
