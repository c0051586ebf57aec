"""Words each problem once, as the plain data that the terminal, every format, the site and the feed then show."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import replace

from opperf_lib.archive.changes import Change, Entry, Standing, State
from opperf_lib.archive.status_report import ListedProblem, ListedStep, StatusReport
from opperf_lib.archive.timeline import Timeline
from opperf_lib.archive.verdict_files import Span
from opperf_lib.compare import findings
from opperf_lib.compare.comparison import Result
from opperf_lib.meters.meter import Scale
from opperf_lib.report import phrases, sentences
from opperf_lib.report.site import links
from opperf_lib.status import clearance, headline, problems, remarks
from opperf_lib.status.problems import Fold, Kind, Problem
from opperf_lib.wording import counted, gist, some

_MOST_STEPS = 3


def status(timeline: Timeline, is_chosen: Callable[[Problem], bool] = lambda _: True) -> StatusReport:
    folds = problems.find(timeline)
    chosen = [replace(fold, problems=tuple(filter(is_chosen, fold.problems))) for fold in folds]
    line, obstacle = headline.of(timeline, problems.in_all(chosen)), clearance.of_newest(timeline)
    return StatusReport(
        headline=line.text,
        tone=line.tone,
        newest=timeline.revisions[-1].name if timeline.revisions else None,
        unjudged=str(obstacle) if obstacle else None,
        problems=tuple(_listed(timeline, fold, problem) for fold in chosen for problem in fold.problems),
        passed_over=tuple(timeline.passed_over),
        notes=tuple(remarks.on_entries(timeline, problems.in_all(folds))),
    )


def title(report: StatusReport) -> str:
    """The headline with a capital, unless it starts with a name."""
    text = report.headline
    return text[0].upper() + text[1:] if text.startswith(("no ", "nothing ", "one ")) else text


def entries(listed: Sequence[ListedProblem], state: str | None = None) -> list[list[ListedProblem]]:
    """Groups the problems that share a step and a cause."""
    by_entry: dict[str, list[ListedProblem]] = {}
    for problem in listed:
        if state in (None, problem.state):
            by_entry.setdefault(problem.entry, []).append(problem)
    return list(by_entry.values())


def steps(problem: ListedProblem) -> str:
    told = [f"{one.size} {'little by little up to' if one.is_gradual else 'in'} {one.since}" for one in problem.steps]
    if len(told) == 1:
        step = problem.steps[0]
        is_all = (step.base, step.since) == (problem.base, problem.as_of)
        return (
            f"It came {'little by little' if step.is_gradual else f'with {step.since}'}." if is_all else f"{told[0]}."
        )
    if len(told) > _MOST_STEPS + 1:
        told[_MOST_STEPS:] = [f"and {counted(len(told) - _MOST_STEPS, 'more step')}"]
    return f"{', '.join(told)}." if told else ""


def explained(entry: Sequence[ListedProblem]) -> ListedProblem | None:
    """The problem whose cause stands for the entry."""
    return next((problem for problem in entry if problem.cause), None)


def name(problem: ListedProblem) -> str:
    return problem.title + (f" ({problem.variant})" if problem.variant else "")


def triaged(entry: Sequence[ListedProblem]) -> list[ListedProblem]:
    """The first problem for each triage entry."""
    return list({one.triage: one for one in reversed(entry) if one.triage}.values())[::-1]


def triage(problem: ListedProblem) -> str:
    entry = problem.triage
    return " · ".join(filter(None, [entry.owner, entry.text, entry.link])) if entry else ""


def _listed(timeline: Timeline, fold: Fold, problem: Problem) -> ListedProblem:
    entry, variant = problem.fault or problem.regression, timeline.variants.get(problem.track.environment)
    listed = ListedProblem(
        id=problem.id,
        entry=fold.problems[0].id,
        entry_title=_shared(timeline, fold),
        **problem.series._asdict(),
        **problem.track._asdict(),
        variant=variant.name if variant else None,
        kind=problem.kind,
        state=problem.state,
        standing=entry.standing if entry else Standing.DOES_NOT_RUN,
        title=sentences.series(timeline, problem.series),
        summary=_summary(timeline, problem),
        remark=f"{_region(timeline, problem)} {_remark(timeline, problem)}".strip(),
        steps=tuple(_step(timeline, step) for step in problem.steps or filter(None, [problem.fault])),
        features=_features(timeline, problem.culprit),
        fixed_in=timeline.name(entry.fixed_by) if entry and entry.fixed_by else None,
        accepted=problem.accepted,
        triage=problem.triage,
    )
    if problem.regression:
        listed = _with_figures(timeline, listed, problem.regression)
    elif problem.fault:
        listed = replace(listed, base=timeline.name(problem.fault.verdicts.base))
    return _with_cause(timeline, listed, problem)


def _with_figures(timeline: Timeline, listed: ListedProblem, regression: Entry) -> ListedProblem:
    latest = regression.latest
    result, head = latest.result, timeline.name(latest.verdicts.head)
    is_now = timeline.position[latest.verdicts.head] == timeline.newest_built
    return replace(
        listed,
        base=timeline.name(regression.verdicts.base),
        as_of=head,
        now=result.ratio,
        interval_95=result.size_interval,
        before=result.base,
        after=result.head,
        figure=("Now" if is_now else f"In {head}", *sentences.figure(result)),
    )


def _step(timeline: Timeline, step: Change) -> ListedStep:
    result = step.result
    return ListedStep(
        since=timeline.name(step.verdicts.head),
        base=timeline.name(step.verdicts.base),
        ratio=result.ratio,
        interval_95=result.size_interval,
        before=result.base,
        after=result.head,
        is_gradual=step.verdicts.span is Span.DRIFT,
        size=sentences.figure(result).size,
    )


def _features(timeline: Timeline, step: Change | None) -> str | None:
    if step and (told := sentences.features(step.verdicts.comparison, most=2)):
        return f"In {timeline.name(step.verdicts.head)} the build {told}."
    return None


def _summary(timeline: Timeline, problem: Problem) -> str:
    if problem.fault:
        what = "gradient" if problem.series.metric.is_backward else "output"
        verb = f"its {what} changed" if problem.kind is Kind.WRONG else "it broke"
        return f"{verb} in {timeline.name(problem.fault.verdicts.head)}"
    if problem.failure:
        return "it fails, and has run on another revision" if problem.failure.has_run else "it has never run"
    assert problem.regression
    if problem.state is State.FIXED:
        step = problem.steps[0]
        return f"in {timeline.name(step.verdicts.head)}, {_change(step.result, timeline.name(step.verdicts.base))}"
    latest = problem.regression.latest
    is_now = timeline.position[latest.verdicts.head] == timeline.newest_built
    told = _change(latest.result, timeline.name(latest.verdicts.base))
    told = f"perhaps {told}" if problem.regression.standing is Standing.UNSURE else told
    return told if is_now else f"{told}, as of {timeline.name(latest.verdicts.head)}"


def _change(result: Result, base: str) -> str:
    if result.meter.scale is Scale.RATIO:
        return f"{phrases.change(result)} than in {base} ({' to '.join(phrases.values(result))})"
    return f"{phrases.change(result)}, against {base}"


def _region(timeline: Timeline, problem: Problem) -> str:
    where = timeline.swept.get(problem.series.case)
    return f"A sweep found this change {where}." if where else ""


def _remark(timeline: Timeline, problem: Problem) -> str:
    accepted = f"Accepted: {problem.accepted}" if problem.state is State.ACCEPTED else ""
    if problem.kind is not Kind.WORSE:
        return sentences.standing(timeline, problem.fault) if problem.fault and problem.fault.fixed_by else accepted
    assert problem.regression
    how = problem.regression.latest.result.how or problem.steps[0].result.how
    has_moved = problem.regression.standing in (Standing.GROWN, Standing.PARTLY_RECOVERED)  # the steps show that
    standing = accepted if has_moved else sentences.standing(timeline, problem.regression)
    return f"{how[0].upper()}{how[1:]}. {standing}".strip() if how else standing


def _shared(timeline: Timeline, fold: Fold) -> str | None:
    if len(fold.problems) < 2:
        return None
    culprit = fold.problems[0].culprit
    since = f" in {timeline.name(culprit.verdicts.head)}" if culprit else ""
    if fold.finding and fold.finding.operator is None:
        return phrases.title(fold.finding) + since
    return (
        some(findings.subject_of(one.culprit.result) if one.culprit else one.series.case for one in fold.problems)
        + since
    )


def _with_cause(timeline: Timeline, listed: ListedProblem, problem: Problem) -> ListedProblem:
    culprit = problem.culprit
    if problem.kind is not Kind.WORSE or culprit is None:
        again = ["opperf", "run", timeline.revisions[timeline.newest_built or 0].name, "--op", listed.case]
        again += ["--variant", listed.variant] if listed.variant else []
        command = sentences.command(timeline, "compare", culprit) if culprit else shlex.join(again)
        return replace(listed, cause=gist(problem.reason or "") or None, command=command)
    listed = replace(listed, command=sentences.command(timeline, "explain", culprit))
    if found := timeline.explanation(culprit):
        return replace(
            listed,
            cause=found.explanation.summary_and_remedy,
            remedies=found.explanation.remedies,
            evidence=links.explanation_page(found.name),
        )
    return replace(listed, unexplained=_why_unexplained(timeline, problem, culprit))


def _why_unexplained(timeline: Timeline, problem: Problem, culprit: Change) -> str:
    if problem.state is not State.OPEN:
        return f"Not explained, since it is {problem.state}."
    if gone := [commit for commit in (culprit.verdicts.base, culprit.verdicts.head) if commit in timeline.gone]:
        return f"Not explained: put back the wheel of {some(map(timeline.name, gone))} first."
    if timeline.explain_seconds == 0:
        return 'Not explained, since "explain_seconds" is 0.'
    return f'Not explained yet: `opperf track` works down this list for "explain_seconds", on {culprit.machine}.'
