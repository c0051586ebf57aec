"""Words a sweep: one finding for each region, the gravest first."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from opperf_lib.catalog.case import Case, Layout
from opperf_lib.compare.comparison import Result
from opperf_lib.compare.verdicts import Verdict
from opperf_lib.report import of_comparison, phrases, plots
from opperf_lib.report.document import Document, Section, Table
from opperf_lib.sweeping.drawing.drawer import RANGES
from opperf_lib.sweeping.sweep import Change, Region, Sweep
from opperf_lib.wording import counted, some

_MOST_ROWS = 12
_MOST_POINTS = 60
_TONES = {Change.WRONG: Verdict.WORSE}
_NOUNS = {Change.BROKEN: "broken region", Change.WRONG: "wrong region", Change.WORSE: "slower region"}


def describe(sweep: Sweep) -> Document:
    """Results that belong to no region are worded as `compare` does."""
    in_regions = {result for region in sweep.regions for result in sweep.results_of(region)}
    unconfirmed = [one for one in sweep.results if _is_unconfirmed(sweep, one) and one not in in_regions]
    rest = replace(sweep, results=tuple(one for one in sweep.results if one not in {*in_regions, *unconfirmed}))
    usual = of_comparison.describe(rest)
    bad = [_region(sweep, one) for one in sweep.regions if one.verdict is not Change.BETTER]
    good = [_region(sweep, one) for one in sweep.regions if one.verdict is Change.BETTER]
    alarms = sum(section.tone in (Verdict.BROKEN, Verdict.WORSE) for section in usual.sections)
    sections = [*usual.sections[:alarms], *bad, *_unconfirmed(sweep, unconfirmed), *usual.sections[alarms:], *good]
    lead = _answer(sweep, usual.lead if rest.results else None, len(unconfirmed))
    return Document(lead, [*sections, *_grids(sweep), *_draws(sweep)], usual.closing)


def sentence(region: Region, results: Sequence[Result]) -> str:
    """Such as "sum is 3 to 10× slower where the last axis is reduced". `results` are of its confirmed draws."""
    subject = f"{region.operator}'s backward pass" if region.metric.is_backward else region.operator
    if region.verdict in (Change.BROKEN, Change.WRONG):
        return f"{subject} {'fails' if region.verdict is Change.BROKEN else 'gives other results'} {region.where}"
    sizes = [_size(one.ratio) for one in results if one.ratio]
    least, most = (_rounded(size) for size in (min(*sizes, *map(_size, region.typical or sizes)), max(sizes)))
    span = most if least == most else f"{least} to {most}"
    return f"{subject} is {span}× {'slower' if region.verdict is Change.WORSE else 'faster'} {region.where}"


def call(case: Case) -> str:
    """A draw as a person would describe it."""
    tensors = case.inputs.values()
    words = [" and ".join(one.text for one in tensors), *(f"{name}={value}" for name, value in case.attrs.items())]
    words += [f"{word} values" for word, domain in RANGES.items() if any(one.domain == domain for one in tensors)]
    words += ["after a Convolution"] if any(one.layout is Layout.CONVOLUTION for one in tensors) else []
    return ", ".join(filter(None, [*words, case.dtype]))


def _is_unconfirmed(sweep: Sweep, result: Result) -> bool:
    return result.verdict is Verdict.UNSURE and not result.output_change and bool(sweep.drawn(result.case))


def _answer(sweep: Sweep, of_cases: Section | None, unconfirmed: int) -> Section:
    base, head = phrases.side_names(sweep)
    open_regions = [one for one in sweep.regions if one.verdict in _NOUNS and not _accepted(sweep, one)]
    counts = Counter(one.verdict for one in open_regions)
    found = " and ".join(counted(counts[change], noun) for change, noun in _NOUNS.items() if counts[change])
    found += f" ({some(one.operator for one in open_regions)})" if found else ""
    swept = [one.operator for one in sweep.operators if one.draws]
    lines = [
        f"{counted(sweep.draws, 'draw')} of {some(swept) or 'no operator'} ran on both sides, with seed {sweep.seed} "
        f"and a threshold of {sweep.sweep_threshold * 100:g}%.",
        *(of_cases.lines if of_cases else ()),
    ]
    doubt = f", but {counted(unconfirmed, 'suspect')} unconfirmed" if unconfirmed else ""
    if of_cases and of_cases.tone == Verdict.WORSE:
        return Section(of_cases.title + (f"; the sweep finds {found}" if found else ""), Verdict.WORSE, lines)
    if found:
        verb = "computes other results than" if set(counts) == {Change.WRONG} else "is worse than"
        return Section(f"{head} {verb} {base}: {found}", Verdict.WORSE, lines)
    if of_cases:
        return Section(of_cases.title + doubt, Verdict.UNSURE if doubt else of_cases.tone, lines)
    if not sweep.draws:
        return Section(f"Nothing was measured between {base} and {head}", Verdict.SKIPPED, lines)
    accepted = sum(one.verdict in _NOUNS for one in sweep.regions)
    title = f"No regression in the draws of {head} against {base}" + (
        f", apart from {accepted} accepted" * bool(accepted)
    )
    return Section(title + doubt, Verdict.UNSURE if doubt else Verdict.BETTER, lines)


def _accepted(sweep: Sweep, region: Region) -> str | None:
    reasons = [
        one.output_accepted if region.verdict is Change.WRONG else one.accepted for one in sweep.results_of(region)
    ]
    return reasons[0] if all(reasons) else None


def _region(sweep: Sweep, region: Region) -> Section:
    results, accepted = sweep.results_of(region), _accepted(sweep, region)
    last = "best" if region.verdict is Change.BETTER else "worst"
    roles = ["simplest", last] if len(results) > 1 else [last]
    figures = of_comparison.results_table(results)
    rows = [
        (f"{role}: {_call_of(sweep, result)}", *row[2:])
        for role, result, row in zip(roles, results, figures.rows, strict=True)
    ]
    worst = results[-1]
    how = worst.output_change or (worst.intermittent or worst.reason if region.verdict is Change.BROKEN else None)
    lines = [
        _evidence(region, sweep.sweep_threshold),
        how and f"In the {last} draw: {how}",
        accepted and f"Accepted: {accepted}",
    ]
    is_timed = region.verdict in (Change.WORSE, Change.BETTER)
    return Section(
        f"[{region.verdict}{', accepted' if accepted else ''}] {sentence(region, results)}",
        Verdict.UNSURE if accepted else _TONES.get(region.verdict, region.verdict),
        list(filter(None, lines)),
        Table(("draw", *figures.columns[2:]), rows, (1, 2, 3, 4))
        if is_timed
        else Table(("draw",), [row[:1] for row in rows]),
        phrases.command("explain" if is_timed else "compare", sweep, worst),
        tuple(plots.of_ratios(scatter) for scatter in region.scatters),
    )


def _evidence(region: Region, threshold: float) -> str:
    if region.rule is None:
        return ""
    checked = f"The rule held for {region.held} of {counted(region.checked, 'fresh draw')}."
    sentences = [
        checked if region.checked else f"The rule fits {counted(region.draws, 'draw')}; no fresh one checked it."
    ]
    if region.elsewhere and region.verdict in (Change.WORSE, Change.BETTER):
        low, high = region.elsewhere
        may_be = ["faster"] * (low < 1 / (1 + threshold)) + ["level"] * (
            high > 1 / (1 + threshold) and low < 1 + threshold
        )
        may_be += ["slower"] * (high > 1 + threshold)
        sentences.append(
            f"Outside its {'slower' if region.verdict is Change.WORSE else 'faster'} regions it is "
            f"{' or '.join(may_be)}: mostly {phrases.ratio(low)[:-1]} to {phrases.ratio(high)} of the time."
        )
    return " ".join(sentences)


def _unconfirmed(sweep: Sweep, results: Sequence[Result]) -> Iterator[Section]:
    rows = [
        (one.operator, _call_of(sweep, one), phrases.METRIC_NAMES[one.metric], phrases.ratio(one.ratio), str(one.pairs))
        for one in results
    ]
    if rows:
        yield Section(
            "Unconfirmed suspects",
            Verdict.UNSURE,
            ["The screen saw these get worse, and the time ended before pairs could tell. Sweep for longer, or alone."],
            _cut(("operator", "draw", "metric", "ratio", "pairs"), rows, (3, 4), _MOST_ROWS),
            phrases.command("compare", sweep, results[0]),
        )


def _grids(sweep: Sweep) -> Iterator[Section]:
    for operator in dict.fromkeys(one.operator for one in sweep.grid):
        rows = [
            (
                one.point,
                phrases.METRIC_NAMES[one.metric],
                phrases.amount(one.base, one.metric),
                phrases.ratio(one.ratio),
                f"looks {one.change}" if one.change else "",
            )
            for one in sweep.grid
            if one.operator == operator
        ]
        line = "These are the screen's quick figures. `opperf compare --cases` gives each point a verdict."
        table = _cut(("point", "metric", "base", "ratio", ""), rows, (2, 3), _MOST_POINTS)
        yield Section(f"The grid of {operator}", "", [line], table)


def _draws(sweep: Sweep) -> Iterator[Section]:
    ordered = sorted(sweep.operators, key=lambda one: one.draws)
    rows = [
        (
            one.operator,
            f"{one.draws:,}",
            f"{one.refused:,}",
            one.reason or ("" if one.draws else _why_none(one.refused)),
        )
        for one in ordered
    ]
    without = [one.operator for one in ordered if not one.draws]
    lines = [f"{counted(len(without), 'operator')} had none: {some(without, 20)}."] if without else []
    if len(rows) > _MOST_ROWS:
        lines.append(f"The {_MOST_ROWS} of {len(rows)} with the fewest:")
    if rows:
        table = _cut(("operator", "draws", "refused by the base", "note"), rows, (1, 2), _MOST_ROWS)
        yield Section("Draws of each operator", Verdict.UNSURE if without else "", lines, table)


def _why_none(refused: int) -> str:
    return "time ran out before one was valid" if refused else "time ran out"


def _cut(columns: tuple[str, ...], rows: Sequence[tuple[str, ...]], figures: tuple[int, ...], most: int) -> Table:
    return Table(columns, rows[:most], figures, rows[most:])


def _call_of(sweep: Sweep, result: Result) -> str:
    case = sweep.drawn(result.case)
    return call(case) if case else result.case


def _size(ratio: float) -> float:
    return max(ratio, 1 / ratio)


def _rounded(size: float) -> str:
    return f"{size:,.0f}" if size >= 10 else f"{size:.2g}"
