"""Words a comparison: the answer first, then the findings, worst first."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from opperf_lib.bisecting.bisection import Bisection
from opperf_lib.compare import findings
from opperf_lib.compare.comparison import Comparison, Result
from opperf_lib.compare.findings import Finding, ModelChange
from opperf_lib.compare.verdicts import Verdict
from opperf_lib.records import Metric
from opperf_lib.report import of_agreement, of_calls, of_throughput, phrases
from opperf_lib.report.document import Document, Section, Table
from opperf_lib.wording import counted, some

_MOST_ROWS = 6
_MOST_LISTED = 30


def describe(comparison: Comparison) -> Document:
    closing, model, comparison = _closing(comparison), _models(comparison), comparison.without_leads
    found = findings.find(comparison.results, comparison.threshold)
    sections = [_finding(comparison, finding) for finding in found]
    bad = sum(finding.verdict in (Verdict.BROKEN, Verdict.WORSE) for finding in found)
    lead = _culprit(comparison) if isinstance(comparison, Bisection) else _answer(comparison, found)
    model += of_agreement.sections(comparison.results)
    model += of_throughput.of_comparison(comparison)
    return Document(lead, [*model, *sections[:bad], *_doubts(comparison), *sections[bad:]], closing)


def headline(comparison: Comparison) -> str:
    """The answer and the operators to blame, in one line."""
    comparison = comparison.without_leads
    found = findings.find(comparison.results, comparison.threshold)
    blamed = some(finding.subject for finding in found if finding.results[0].is_alarm)
    return _answer(comparison, found).title + (f" ({blamed})" if blamed else "")


def _answer(comparison: Comparison, found: Sequence[Finding]) -> Section:
    leads = [finding.results[0] for finding in found if finding.results[0].is_alarm]
    alarms = Counter(f"broken {one.noun}" if one.verdict is Verdict.BROKEN else "regression" for one in leads)
    base, head = phrases.side_names(comparison)
    changed = {result.case for result in comparison.results if result.is_wrong}
    unsure = sum(map(_is_too_noisy, comparison.results))
    doubts = [f"{counted(len(changed), 'case')} with changed output"] if changed else []
    if disagreeing := {result.case for result in comparison.results if result.disagrees}:
        doubts.append(f"{counted(len(disagreeing), 'case')} with too little agreement")
    if flaky := {result.case for result in comparison.results if result.intermittent and not result.is_alarm}:
        doubts.append(f"{counted(len(flaky), 'case')} failing now and then")
    if alarms:
        listed = [counted(count, noun) for noun, count in sorted(alarms.items(), reverse=True)]
        title, tone = f"{head} is worse than {base}: {' and '.join([*listed, *doubts])}", Verdict.WORSE
    elif comparison.count(Verdict.SKIPPED) == len(comparison.results):
        title, tone = f"Nothing was measured between {base} and {head}", Verdict.SKIPPED
    elif changed or disagreeing:
        title, tone = f"{head} computes other results than {base}: {' and '.join(doubts)}", Verdict.WORSE
    else:
        accepted = sum(bool(finding.accepted) for finding in found)
        accepted += len({result.case for result in comparison.results if result.output_accepted})
        doubts += [f"{counted(unsure, 'result')} unsure"] if unsure else []
        rest = f", apart from {accepted} accepted" if accepted else ""
        rest += f", but {' and '.join(doubts)}" if doubts else ""
        title, tone = f"No regression in {head} against {base}{rest}", Verdict.UNSURE if doubts else Verdict.BETTER
    title += _speed_of_the_model(comparison)
    tally = ", ".join(f"{count} {verdict}" for verdict in Verdict if (count := comparison.count(verdict)))
    results = f"{counted(len(comparison.results), 'result')} of {some(one.operator for one in comparison.results)}"
    lines = [f"{results}: {tally}, at a threshold of {comparison.threshold * 100:g}%."] if tally else []
    return Section(title, tone, [*lines, *of_calls.warning(comparison.results), *_feature_changes(comparison)])


def _speed_of_the_model(comparison: Comparison) -> str:
    """The headline gives the speed where one model is all that was judged, and its inference has changed."""
    if len({result.case for result in comparison.results}) > 1:
        return ""
    for result in comparison.results:
        is_inference = result.is_of_a_model and result.metric is Metric.TIME_FORWARD
        if is_inference and result.verdict in (Verdict.WORSE, Verdict.BETTER):
            return f"; {result.case} is {phrases.change(result)}"
    return ""


def _is_too_noisy(result: Result) -> bool:
    return result.verdict is Verdict.UNSURE and (result.reason is None or result.intermittent is not None)


def _culprit(bisection: Bisection) -> Section:
    if bisection.of_releases and len(bisection.names) > 1:
        title = f"The first bad build is one of {some(bisection.names, 20)}; only the last of them can be measured"
        return Section(title, Verdict.WORSE)
    if bisection.of_releases:
        return Section(f"{bisection.head.name} is the first bad {bisection.noun}", Verdict.WORSE)
    rows = list(zip(bisection.commits, bisection.subjects, strict=True))
    title = f"{bisection.commits[0][:8]} is the first bad commit"
    if len(rows) > 1:
        title = f"The first bad commit is one of these {len(rows)}; only the last of them builds"
    return Section(title, Verdict.WORSE, table=Table(("commit", "subject"), rows))


def _feature_changes(comparison: Comparison) -> list[str]:
    before, after = comparison.base.features, comparison.head.features
    if before is None or after is None or before == after:
        return []
    sides = ((comparison.base.name, set(before) - set(after)), (comparison.head.name, set(after) - set(before)))
    return [
        "Build features differ: "
        + "; ".join(f"only {name} has {', '.join(sorted(only))}" for name, only in sides if only)
        + "."
    ]


def _finding(comparison: Comparison, finding: Finding) -> Section:
    lines = list(filter(None, [phrases.where_to_look(finding)]))
    if finding.accepted:
        lines.append(f"Accepted: {finding.accepted}")
    if len(finding.results) > _MOST_ROWS:
        lines.append(f"The largest {_MOST_ROWS} of {len(finding.results)} results:")
    label = f"{finding.verdict}, accepted" if finding.accepted else finding.verdict
    table = results_table([*filter(None, [finding.total]), *finding.results[:_MOST_ROWS]])
    table = replace(table, rest=results_table(finding.results[_MOST_ROWS:]).rows)
    tone = Verdict.UNSURE if finding.accepted else finding.verdict
    return Section(
        f"[{label}] {phrases.title(finding)}",
        tone,
        lines,
        table,
        phrases.command("compare", comparison, finding.results[0]),
    )


def results_table(results: Sequence[Result]) -> Table:
    rows = [(one.case, one.words, *phrases.values(one), *phrases.size(one)) for one in results]
    size = "difference" if results and all(one.difference_95 for one in results) else "ratio"
    return Table(("case", "metric", "base", "head", size, "95% interval"), rows, (2, 3, 4, 5))


def _models(comparison: Comparison) -> list[Section]:
    """Built-in models among other cases are left to the findings."""
    is_the_subject = len({result.case for result in comparison.without_leads.results}) == 1
    has_layers = any(result.calls for result in comparison.results)
    changes = findings.model_changes(comparison.results) if is_the_subject or has_layers else []
    return [_model(change) for change in changes]


def _model(change: ModelChange) -> Section:
    before, after = (phrases.amount(value, change.metric) for value in (change.base, change.head))
    figures = f"{phrases.METRIC_NAMES[change.metric]}: {before} to {after}, {phrases.ratio(change.head / change.base)}"
    interval = phrases.interval(change.interval)
    if change.graph:
        title, lines = (
            f"{change.graph.case}, {figures}",
            [f"The whole graph: {change.graph.verdict}, 95% interval {interval}."],
        )
    else:
        title = f"The sum of the layers' {figures}"
        lines = [f"Interval {interval}. A whole graph can differ, even in sign: judge it with --model."]
    if change.untimed:
        layers = some(f"{one.case} ({one.reason or one.verdict})" for one in change.untimed)
        lines.append(f"{counted(len(change.untimed), 'layer')} without a time on both builds: {layers}.")
    if change.graph and change.layers:
        lines.append("These layers changed when measured alone. They are leads: in the graph, other kernels may run.")
    rows = [
        (
            one.case,
            str(one.calls),
            phrases.ratio(one.ratio),
            phrases.amount(findings.gain(one) * (one.calls or 0), one.metric),
        )
        for one in change.layers[:_MOST_ROWS]
    ]
    table = Table(("layer, alone", "calls", "ratio", "adds"), rows, (1, 2, 3))
    return Section(title, "", lines, table if rows else None)


def _doubts(comparison: Comparison) -> Iterator[Section]:
    results = comparison.results
    outputs = [
        (one.case, "gradient" if one.metric.is_backward else "output", phrases.output_change(one))
        for one in results
        if one.output_change
    ]
    unsure = [
        (one.case, one.words, *phrases.size(one), phrases.ratio(one.detectable))
        for one in results
        if _is_too_noisy(one)
    ]
    flaky = list({one.case: (one.case, one.intermittent) for one in results if one.intermittent}.values())
    skipped = [one for one in results if one.verdict is Verdict.SKIPPED and not one.calls_made]
    unrun = list({one.case: (one.case, one.reason or "") for one in skipped}.values())
    listings: list[tuple[str, str, tuple[str, ...], Sequence[tuple[str, ...]]]] = [
        (
            "Results that changed in value",
            "The same inputs gave other numbers, beyond rounding. No change in these cases counts as better.",
            ("case", "what", "how"),
            outputs,
        ),
        ("Intermittent crashes", "These ran in some processes and failed in others.", ("case", "how"), flaky),
        (
            "Unsure",
            "Too noisy to clear or to blame. An alarm needs more than a 95% interval that excludes 1, or one result in "
            "twenty would raise one by chance. More --pairs may settle them.",
            ("case", "metric", "ratio", "95% interval", "could detect"),
            unsure,
        ),
        ("Not run on either build", "", ("case", "reason"), unrun),
    ]
    for title, line, columns, rows in listings:
        if rows:
            shown = f" The first {_MOST_LISTED} of {len(rows)}:" if len(rows) > _MOST_LISTED else ""
            yield Section(
                title,
                Verdict.UNSURE,
                list(filter(None, [(line + shown).strip()])),
                Table(columns, rows[:_MOST_LISTED], rest=rows[_MOST_LISTED:]),
            )


def _closing(comparison: Comparison) -> Section:
    builds = f"Base: {phrases.build(comparison.base)}. Head: {phrases.build(comparison.head)}."
    notes = list(comparison.notes[:_MOST_LISTED])
    if len(comparison.notes) > _MOST_LISTED:
        notes[-2:] = [
            f"{len(comparison.notes) - _MOST_LISTED + 1} more notes are in the JSON report.",
            comparison.notes[-1],
        ]
    return Section(
        lines=[*notes, *of_calls.basis(comparison.results), builds, *phrases.setting(comparison, *comparison.sides)]
    )
