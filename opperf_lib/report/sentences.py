"""How the site and the list of problems word a result, and how a regression stands."""

import math
from typing import NamedTuple

from opperf_lib import catalog
from opperf_lib.archive.results import Series
from opperf_lib.archive.standings import Change, Entry, Standing, State
from opperf_lib.archive.timeline import Timeline
from opperf_lib.archive.verdict_files import Span
from opperf_lib.compare import findings
from opperf_lib.compare.comparison import Comparison, Result
from opperf_lib.compare.verdicts import Rules, Verdict, floor_for, ruled_out_by_same
from opperf_lib.meters.meter import Scale
from opperf_lib.report import phrases
from opperf_lib.wording import some

_MORE_PAIRS = 2, 10  # the least and the most by which a suggestion multiplies the pairs
_WITHIN_SAME = ruled_out_by_same(Rules.threshold)


class Figure(NamedTuple):
    size: str
    interval: str = ""

    def __str__(self) -> str:
        return f"{self.size} ({self.interval})" if self.interval else self.size


def figure(result: Result) -> Figure:
    """A size and its interval on one scale: a speed-up is turned over, with both its ends. Bytes show as bytes."""
    ends = result.size_interval
    if not result.has_size:
        return Figure("fails" if result.verdict in (Verdict.BROKEN, Verdict.SKIPPED) else "")
    if result.meter.repeats_exactly:
        gain, floor = findings.gain(result), ", under the floor" if is_under_the_floor(result) else ""
        return Figure(
            ("+" if gain >= 0 else "") + result.meter.amount(gain), " to ".join(phrases.values(result)) + floor
        )
    if result.meter.scale is Scale.RATIO and result.verdict is Verdict.BETTER and result.ratio and ends:
        return Figure(f"{phrases.ratio(1 / result.ratio)} faster", phrases.interval((1 / ends[1], 1 / ends[0])))
    return Figure(*phrases.size(result))


def is_under_the_floor(result: Result) -> bool:
    """Whether only the floor makes it `same`."""
    ratio = result.ratio or 1
    return result.meter.repeats_exactly and result.verdict is Verdict.SAME and max(ratio, 1 / ratio) > _WITHIN_SAME


def change(result: Result) -> str:
    """The change in words, with the interval of a time."""
    has_interval = result.ratio is not None and result.metric.meter.scale is Scale.RATIO
    return phrases.change(result) + (f" ({figure(result).interval})" if has_interval else "")


def series(timeline: Timeline, one: Series) -> str:
    return ", ".join(filter(None, [one.case, timeline.words(one), conditions(one)]))


def conditions(one: Series) -> str:
    """The conditions that are not the usual ones."""
    return ", ".join(value for value in (one.dtype, one.device) if value not in ("float32", "cpu"))


def variant(timeline: Timeline, environment: str) -> str:
    """Nothing where there is only one."""
    return timeline.variant_name(environment) if len(timeline.environments) > 1 else ""


def features(comparison: Comparison, most: int = 100) -> str:
    """What follows "the build" in a sentence, if its features changed."""
    before, after = comparison.base.features, comparison.head.features
    if before is None or after is None:
        return ""
    sides = (("gained", set(after) - set(before)), ("lost", set(before) - set(after)))
    told = [f"{verb} {some(sorted(names), most)}" for verb, names in sides if names]
    return "; ".join(told)


def state(entry: Entry) -> str:
    if entry.state is State.OPEN and not entry.is_regression:
        return "wrong" if entry.is_wrong else "broken"
    if entry.state is State.OPEN and entry.standing in (Standing.NOT_MEASURED, Standing.UNSURE, Standing.DOES_NOT_RUN):
        return f"open ({entry.standing} now)"
    return entry.standing if entry.state is State.OPEN and entry.standing else entry.state


def now(timeline: Timeline, entry: Entry) -> str:
    """The newest revision against a regression's base, if that is another comparison than the regression's own."""
    latest = entry.latest.verdicts
    if entry.fixed_by or latest.head == entry.verdicts.head or timeline.position[latest.head] != timeline.newest_built:
        return ""
    return f"Now {figure(entry.latest.result)} against {timeline.name(latest.base)}."


def standing(timeline: Timeline, entry: Entry) -> str:
    """What the figures beside it do not say."""
    reason = entry.result.output_accepted if entry.is_wrong else entry.result.accepted
    accepted = f"Accepted: {reason}" if entry.state is State.ACCEPTED else ""
    if entry.state is State.IMPROVED:
        return ""
    if entry.state is State.FIXED:
        return _fixed(timeline, entry)
    if entry.is_wrong:
        return accepted or entry.result.output_change or ""
    if entry.is_broken:
        return accepted or entry.result.intermittent or entry.result.reason or ""
    return f"{_unfixed(timeline, entry)} {accepted}".strip()


def _fixed(timeline: Timeline, entry: Entry) -> str:
    assert entry.check
    assert entry.fixed_by
    fixer, checked = timeline.name(entry.fixed_by), timeline.name(entry.check.verdicts.head)
    base = timeline.name(entry.verdicts.base)
    if entry.is_broken:
        return f"It runs again in {fixer}."
    if entry.is_wrong:
        return f"Since {fixer} it gives the results of {base} again."
    which = ", which" if fixer == checked else f", and {checked}"
    told = f"Fixed by {fixer}{which} is {figure(entry.check.result)} against {base}."
    again = [name for name, at in _later(timeline, entry, Verdict.WORSE) if at > timeline.position[entry.fixed_by]]
    return told + (f" Worse again in {some(again)}." if again else "")


def _unfixed(timeline: Timeline, entry: Entry) -> str:
    check, base = entry.check or entry, timeline.name(entry.verdicts.base)
    head = timeline.name(check.verdicts.head)
    if entry.standing is Standing.NOT_MEASURED:
        checked_at = timeline.position[check.verdicts.head]
        improved = [name for name, at in _later(timeline, entry, Verdict.BETTER) if at > checked_at]
        told = f"Not measured against {base} since {head}, when it was {figure(check.result)}."
        told += f" It has improved in {some(improved)}." if improved else ""
        return told + (f" It cannot be, since {base} is gone." if entry.verdicts.base in timeline.gone else "")
    if entry.standing is Standing.DOES_NOT_RUN:
        return f"It does not run in {head}: {check.result.reason}"
    if entry.standing is Standing.WRONG:
        return f"It is no fix, since {head} gives other results than {base}."
    if entry.standing is Standing.UNDER_THE_FLOOR:
        usual, case = entry.verdicts.comparison.memory_floor, catalog.CASES.get(entry.series.case)
        floor = entry.result.meter.amount(floor_for(usual, case, entry.series.metric))
        return f"What is left is under the floor of {floor}, but most of it is still there."
    if entry.standing is Standing.UNSURE and check.machine != entry.machine:
        return f"Not seen on {check.machine}, which may never have had it."
    if entry.standing is Standing.UNSURE:
        return f"The pairs against {base} show neither that it stands nor that it is fixed."
    slight = "It may be slight enough for a fresh comparison to say same." if check.is_slight else ""
    if entry.standing in (Standing.PARTLY_RECOVERED, Standing.GROWN):
        step = f"{figure(entry.result).size} in {timeline.name(entry.verdicts.head)}"
        return f"{entry.standing.capitalize()} from {step}. {slight}".strip()
    return slight


def _later(timeline: Timeline, entry: Entry, verdict: Verdict) -> list[tuple[str, int]]:
    heads = (one.verdicts.head for one in entry.later if one.result.verdict is verdict)
    return [(timeline.name(head), timeline.position[head]) for head in heads]


def doubt(change: Change) -> str:
    """Why a result is in doubt, and what would settle it."""
    result = change.result
    if change.verdicts.span is Span.NOW and not result.intermittent:
        return "This is how an open regression stands now: the pairs show neither that it stands nor that it is fixed."
    if result.intermittent or result.reason:
        told = result.intermittent or result.reason or ""
        return f"{told[0].upper()}{told[1:].rstrip('.')}."
    if result.metric.meter.repeats_exactly:
        return "It differs from one process to the next, so more pairs will not settle it; a higher threshold would."
    return f"About {pairs_to_settle(change)} pairs may settle it; it had {result.pairs}."


def pairs_to_settle(change: Change) -> int:
    """Enough to narrow the interval to half the threshold on each side. It narrows with the root of the pairs."""
    low, high = change.result.size_interval or (1, 1)
    too_wide = math.log(high / low) / math.log1p(change.verdicts.comparison.threshold)
    least, most = _MORE_PAIRS
    return math.ceil(change.result.pairs * min(max(too_wide**2, least), most) / 10) * 10


def command(timeline: Timeline, verb: str, change: Change, head: str | None = None) -> str:
    """Measures it again, between its own two revisions or against another `head`."""
    ends = timeline.name(change.verdicts.base), timeline.name(head or change.verdicts.head)
    return phrases.command(verb, change.verdicts.comparison, change.result, ends)


def settling_command(timeline: Timeline, change: Change) -> str:
    wants_pairs = not (change.result.intermittent or change.result.is_exact)
    return command(timeline, "compare", change) + (f" --pairs {pairs_to_settle(change)}" if wants_pairs else "")
