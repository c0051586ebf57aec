"""The one rule for whether a revision has been judged. The exit code, JUnit, the headline and the badge all ask it."""

from collections.abc import Collection
from dataclasses import dataclass

from opperf_lib.archive.identities import lineage
from opperf_lib.archive.results import Series
from opperf_lib.archive.timeline import Timeline
from opperf_lib.archive.verdict_files import Span
from opperf_lib.compare.verdicts import Verdict
from opperf_lib.wording import counted, gist, some


@dataclass(frozen=True)
class Obstacle:
    """What keeps anyone from vouching for a revision."""

    brief: str  # short enough for a badge
    advice: str
    is_a_fault: bool = False  # of the build itself, and not only a want of verdicts

    def __str__(self) -> str:
        return f"{self.brief}. {self.advice}"


def of_newest(timeline: Timeline) -> Obstacle | None:
    """There is none if the newest revision has a verdict for all that is tracked, or is the first."""
    if stray := next((one for one in timeline.passed_over if one.is_newest), None):
        advice = f"It would be the newest revision, so mend or remove it: {stray.reason}"
        return Obstacle(f"{stray.name} is passed over", advice, is_a_fault=True)
    if not timeline.revisions:
        return Obstacle("nothing has been measured yet", "Run `opperf track`.")
    if timeline.not_yet_measured:
        return Obstacle(f"{counted(timeline.not_yet_measured, 'newer commit')} not measured yet", "Run `opperf track`.")
    return of_revision(timeline, len(timeline.revisions) - 1)


def of_revision(timeline: Timeline, at: int) -> Obstacle | None:
    name = timeline.revisions[at].name
    if at in timeline.build_errors:
        return Obstacle(f"{name} does not build", gist(timeline.build_errors[at]), is_a_fault=True)
    if is_first(timeline, at):
        return None
    verdicts = {
        (pairing.track.environment, series): verdict
        for pairing in timeline.pairings
        if pairing.span is Span.STEP and pairing.head == at
        for series, verdict in zip(pairing.series, pairing.verdicts, strict=True)
    }
    judged = {environment for environment, _ in verdicts}
    environments = _environments(timeline)
    if judged.isdisjoint(environments):
        return Obstacle(f"{name} is not judged yet", _how_to_judge(timeline, at))
    lacking = [f"the variant {timeline.variant_name(one)}" for one in environments if one not in judged]
    lacking += sorted(
        series.case
        for environment in judged.intersection(environments)
        for series in _to_judge(timeline, environment, at)
        if (environment, series) not in verdicts
    )
    if lacking:
        return Obstacle(
            f"{name} is only partly judged", f"No verdict for {some(lacking)}. {_how_to_judge(timeline, at)}"
        )
    if all(verdict is Verdict.SKIPPED for (environment, _), verdict in verdicts.items() if environment in environments):
        return Obstacle(f"no case ran on {name} or on its base", f"`opperf run {name}` says why.")
    return None


def is_first(timeline: Timeline, at: int) -> bool:
    """Whether no earlier revision has results, on any machine and under any conditions."""
    return all(earlier in timeline.build_errors for earlier in range(at))


def _environments(timeline: Timeline) -> list[str]:
    """A variant that has never been run holds nothing up, and nor does one that is no longer configured."""
    return [one for one in timeline.environments if one in timeline.wanted] or timeline.environments


def _to_judge(timeline: Timeline, environment: str, at: int) -> Collection[Series]:
    """What is tracked, and has a number here in any version of its case."""
    measured = set(timeline.outdated.get((environment, at), ()))
    for track, by_series in timeline.points.items():
        if track.environment == environment:
            measured |= {series for series, points in by_series.items() if at in points}
    if environment not in timeline.wanted:
        return measured
    known = {(lineage(series.case), series.metric) for series in measured}
    return [series for series in timeline.wanted[environment] if (lineage(series.case), series.metric) in known]


def _how_to_judge(timeline: Timeline, at: int) -> str:
    head = timeline.revisions[at]
    base = timeline.revisions[max(earlier for earlier in range(at) if earlier not in timeline.build_errors)]
    if head.hash in timeline.gone:
        return f"Its wheel is gone: put {head.subject} back, and run `opperf track`."
    if base.hash in timeline.gone:
        return (
            f"Its base, {base.name}, has left both the folder and the cache: put {base.subject} back, "
            "and run `opperf track`. In CI, keep the last wheel from one run to the next."
        )
    return f"Run `opperf track {base.name}..{head.name}`."
