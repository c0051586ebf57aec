"""How the site words a result, and how a regression stands."""

import math
from typing import NamedTuple

from opperf_lib.archive.results import Series
from opperf_lib.archive.standings import Change, Entry, Standing, State
from opperf_lib.archive.timeline import Timeline
from opperf_lib.compare import findings
from opperf_lib.compare.comparison import Comparison, Result
from opperf_lib.compare.verdicts import Verdict
from opperf_lib.meters.meter import Scale
from opperf_lib.report import phrases
from opperf_lib.wording import some

_MORE_PAIRS = 2, 10  # the least and the most by which a suggestion multiplies the pairs


class Figure(NamedTuple):
    size: str
    interval: str = ""

    def __str__(self) -> str:
        return f"{self.size} ({self.interval})" if self.interval else self.size


def figure(result: Result) -> Figure:
    """A size and its interval on one scale: a speed-up is turned over, with both its ends."""
    ends = result.size_interval
    if result.ratio is None or ends is None:
        return Figure("fails" if result.verdict in (Verdict.BROKEN, Verdict.SKIPPED) else "")
    if result.metric.meter.scale is Scale.RATIO:
        if result.verdict is Verdict.BETTER:
            return Figure(f"{phrases.ratio(1 / result.ratio)} faster", phrases.interval((1 / ends[1], 1 / ends[0])))
    elif min(result.base or 0, result.head or 0) <= 0 or result.metric.meter.scale is Scale.GAIN:  # no ratio to nothing
        gain = findings.gain(result)
        return Figure(("+" if gain >= 0 else "") + phrases.amount(gain, result.metric))
    return Figure(phrases.ratio(result.ratio), phrases.interval(ends))


def change(result: Result) -> str:
    """The change in words, with the interval of a time."""
    has_interval = result.ratio is not None and result.metric.meter.scale is Scale.RATIO
    return phrases.change(result) + (f" ({figure(result).interval})" if has_interval else "")


def series(one: Series) -> str:
    return ", ".join(filter(None, [one.case, one.metric.words, conditions(one)]))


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
    if entry.is_broken and entry.state is State.OPEN:
        return "broken"
    if entry.state is State.OPEN and entry.standing in (Standing.NOT_MEASURED, Standing.UNSURE, Standing.DOES_NOT_RUN):
        return f"open ({entry.standing} now)"
    return entry.standing if entry.state is State.OPEN and entry.standing else entry.state


def standing(timeline: Timeline, entry: Entry) -> str:
    """What the figures beside it do not say."""
    accepted = f"Accepted: {entry.result.accepted}" if entry.state is State.ACCEPTED else ""
    if entry.state is State.IMPROVED:
        return ""
    if entry.state is State.FIXED:
        return _fixed(timeline, entry)
    if entry.is_broken:
        return accepted or entry.result.intermittent or entry.result.reason or ""
    return f"{_unfixed(timeline, entry)} {accepted}".strip()


def _fixed(timeline: Timeline, entry: Entry) -> str:
    assert entry.check
    head = timeline.name(entry.check.verdicts.head)
    if entry.is_broken:
        return f"It runs again in {head}."
    told = f"Fixed by {head}, which is {figure(entry.check.result)} against {timeline.name(entry.verdicts.base)}."
    fixed_at = timeline.position[entry.check.verdicts.head]
    again = [name for name, at in _later(timeline, entry, Verdict.WORSE) if at > fixed_at]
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
    if entry.standing is Standing.UNSURE and check.machine != entry.machine:
        return f"Not seen on {check.machine}, which may never have had it."
    if entry.standing is Standing.UNSURE:
        return f"The pairs against {base} show neither that it stands nor that it is fixed."
    slight = "It may be slight enough for a fresh comparison to say same." if check.is_slight else ""
    if entry.standing in (Standing.PARTLY_RECOVERED, Standing.GROWN):
        return f"{entry.standing.capitalize()} from {figure(entry.result).size}. {slight}".strip()
    return slight


def _later(timeline: Timeline, entry: Entry, verdict: Verdict) -> list[tuple[str, int]]:
    heads = (one.verdicts.head for one in entry.later if one.result.verdict is verdict)
    return [(timeline.name(head), timeline.position[head]) for head in heads]


def doubt(change: Change) -> str:
    """Why a result is in doubt, and what would settle it."""
    result = change.result
    if result.output_change:
        return f"Its {'gradient' if result.metric.is_backward else 'output'} changed: {result.output_change}."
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
    wants_pairs = change.result.verdict is Verdict.UNSURE and not change.result.metric.meter.repeats_exactly
    return command(timeline, "compare", change) + (f" --pairs {pairs_to_settle(change)}" if wants_pairs else "")
