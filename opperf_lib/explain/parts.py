"""Splits a call into its operators, layers, kernels or allocations. Pure: no process, no tool.

A machine's speed drifts between the two sides' traces. So only shares of a call are taken from
them, and those are scaled to the totals of the paired verdict.
"""

import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from opperf_lib import wording
from opperf_lib.compare.explanation import Breakdown, Figures, Part
from opperf_lib.explain.both import Both
from opperf_lib.protocol.probes import NO_OPERATOR, Event, Leftovers, OperatorTrace, TracedCall

OUTSIDE_ONEDNN = "outside oneDNN"
OUTSIDE_ALLOCATOR = "outside MXNet's allocator"

_MOST_PARTS = 20
_TIME_SLICE = 0.002  # seconds; a process keeps a busy core for about this long
_JITTER = 0.05  # of a part's share, from one process to the next
_UNOPTIMISED = re.compile(r"(ref|simple_\w+|n[cs]\w+_bnorm)\b")
_MOVES_DATA = ("reorder", "concat", "sum")  # for these, the simple implementation is the usual one


class Step(NamedTuple):
    """One event of a call, which is the `turn`-th of its name there."""

    name: str
    turn: int
    detail: str


def ranked(parts: Iterable[Part], total: Figures) -> tuple[Part, ...]:
    """The parts that weigh or move most, with the ones that drive the change first."""
    kept = sorted(parts, key=lambda part: (-abs(part.gain) - 0.1 * max(part.base, part.head), part.name))[:_MOST_PARTS]
    return tuple(sorted(kept, key=lambda part: part.gain, reverse=total.gain >= 0))


def steps_of(calls: Sequence[TracedCall], total: float) -> dict[Step, float]:
    """Each step's part of `total`. Another process may take the core during any step, so its quicker runs count."""
    seen: dict[Step, list[float]] = defaultdict(list)
    for call in calls:
        turns: Counter[str] = Counter()
        for event in call.events:
            seen[Step(event.name, turns[event.name], event.detail)].append(event.amount)
            turns[event.name] += 1
    typical = [_low(times) * len(times) / len(calls) for times in seen.values()]
    undisturbed = statistics.median(call.undisturbed for call in calls)
    rest = _time_outside(calls, room=undisturbed - sum(typical))
    typical = _without_interruptions(typical, undisturbed - rest)
    return {step: total * seconds / (sum(typical) + rest) for step, seconds in zip(seen, typical, strict=True)}


def _time_outside(calls: Sequence[TracedCall], room: float) -> float:
    """On a busy machine the time between events is mostly a wait for the core, so only what fits in counts."""
    gaps = [max(call.seconds - sum(event.amount for event in call.events), 0) for call in calls]
    least = [
        gap * call.undisturbed / call.seconds if call.outside is None else call.outside
        for gap, call in zip(gaps, calls, strict=True)
    ]
    return min(_low(gaps), max(room, statistics.median(least)))


def _low(times: Sequence[float]) -> float:
    return sorted(times)[len(times) // 8]


def _without_interruptions(times: Sequence[float], undisturbed: float) -> list[float]:
    """On a busy machine a long step never runs without one, so it is the long steps that hold any excess."""
    overhangs = [max(seconds - _TIME_SLICE, 0) for seconds in times]
    excess = min(max(sum(times) - undisturbed, 0) / sum(overhangs), 1) if any(overhangs) else 0
    return [seconds - excess * overhang for seconds, overhang in zip(times, overhangs, strict=True)]


def operators(traces: Both[OperatorTrace], total: Figures) -> Breakdown:
    steps = Both(steps_of(traces.base.calls, total.base), steps_of(traces.head.calls, total.head))
    runs = Both(*(Counter(step.name for step in side) for side in steps))
    parts = [
        replace(part, detail=_how_often(runs.base[part.name], runs.head[part.name]))
        for part in _timed_parts(Both(*map(_by_name, steps)))
    ]
    rest = _rest(NO_OPERATOR, parts, total, "Python, dispatch and the engine")
    return Breakdown(ranked([*parts, rest], total))


def layers(traces: Both[OperatorTrace], by_operator: Breakdown, total: Figures) -> Breakdown | None:
    """`traces` are of an engine that runs a graph's nodes in order, so an operator's n-th run is its n-th node."""
    amounts: Both[dict[str, float]] = Both({}, {})
    operator_of: dict[str, str] = {}
    for side, trace, found in zip(("base", "head"), traces, amounts, strict=True):
        steps = steps_of(trace.calls, 1)
        for part in by_operator.parts:
            nodes = [name for name, operator in trace.nodes if operator == part.name]
            runs = sorted(step for step in steps if step.name == part.name)
            whole = sum(steps[step] for step in runs)
            if whole and len(nodes) == len(runs):
                found |= {node: getattr(part, side) * steps[run] / whole for node, run in zip(nodes, runs, strict=True)}
                operator_of |= dict.fromkeys(nodes, part.name)
    parts = [
        replace(part, detail=operator_of[part.name])
        for part in _timed_parts(amounts)
        if all(part.name in side for side in amounts)
    ]
    return Breakdown(ranked(parts, total)) if parts else None


def kernels(calls: Both[Sequence[TracedCall]], total: Figures) -> Breakdown | None:
    steps = Both(steps_of(calls.base, total.base), steps_of(calls.head, total.head))
    parts = [replace(part, detail=_implementations(part, steps)) for part in _timed_parts(Both(*map(_by_name, steps)))]
    return Breakdown(ranked([*parts, _rest(OUTSIDE_ONEDNN, parts, total)], total)) if parts else None


def peak(blocks: Both[Sequence[Event]], total: Figures, *, is_whole_process: bool) -> Breakdown:
    amounts = Both(*map(_sums, blocks))
    parts = []
    for name in amounts.base.keys() | amounts.head.keys():
        before, after = (_sizes([block.amount for block in side if block.name == name]) for side in blocks)
        detail = f"{after}, where the base holds {before}" if before and after and before != after else after or before
        parts.append(Part(amounts.base.get(name, 0), amounts.head.get(name, 0), name, detail))
    if is_whole_process:
        parts.append(_rest(OUTSIDE_ALLOCATOR, parts, total, "oneDNN's, the BLAS's and the C++ heap's own"))
    return Breakdown(ranked(parts, total), ("What is held at the peak.",))


def leak(leftovers: Both[Leftovers], total: Figures) -> Breakdown:
    parts = []
    for events, detail in (
        (Both(*(side.by_operator for side in leftovers)), "arrays of MXNet's"),
        (Both(*(side.by_python_line for side in leftovers)), "objects of Python's"),
    ):
        base, head = map(_sums, events)
        parts += [Part(base.get(name, 0), head.get(name, 0), name, detail) for name in base.keys() | head.keys()]
    rest = _rest(OUTSIDE_ALLOCATOR, parts, total, "native code's own")
    return Breakdown(ranked([*parts, rest], total), ("What stays allocated after each call.",))


def _sums(events: Iterable[Event]) -> dict[str, float]:
    sums: dict[str, float] = defaultdict(float)
    for event in events:
        sums[event.name] += event.amount
    return sums


def _by_name(steps: Mapping[Step, float]) -> dict[str, float]:
    return _sums(Event(step.name, seconds) for step, seconds in steps.items())


def _timed_parts(amounts: Both[dict[str, float]]) -> list[Part]:
    pairs = {name: (amounts.base.get(name, 0), amounts.head.get(name, 0)) for name in {*amounts.base, *amounts.head}}
    return [Part(base, head, name, margin=_JITTER * min(base, head)) for name, (base, head) in pairs.items()]


def _rest(name: str, parts: Sequence[Part], total: Figures, detail: str = "") -> Part:
    base = max(total.base - sum(part.base for part in parts), 0)
    head = max(total.head - sum(part.head for part in parts), 0)
    return Part(base, head, name, detail, _JITTER * min(base, head))


def _how_often(before: int, after: int) -> str:
    if before != after:
        return f"{wording.counted(after, 'run')}, where the base has {before}"
    return wording.counted(after, "run") if after > 1 else ""


def _sizes(sizes: Sequence[float]) -> str:
    counts = sorted(Counter(sizes).items(), key=lambda item: -item[0] * item[1])
    words = [f"{count} × " * (count > 1) + wording.amount(size, "bytes") for size, count in counts]
    return " + ".join([*words[:3], *["…"] * (len(words) > 3)])


def _implementations(part: Part, steps: Both[dict[Step, float]]) -> str:
    """The implementation behind a primitive's change, and the one that it has replaced."""
    before, after = (
        _sums(Event(step.detail, seconds) for step, seconds in side.items() if step.name == part.name) for side in steps
    )
    gains = {name: after.get(name, 0) - before.get(name, 0) for name in {*before, *after}}
    came, went = ([name for name in side if name not in other] for side, other in ((after, before), (before, after)))
    if not (came and went):
        name = max(gains, key=lambda one: abs(gains[one]))
        return name + _if_fallback(part.name, name) * (name in came)
    new, old = max(came, key=gains.__getitem__), min(went, key=gains.__getitem__)
    return f"{new}{_if_fallback(part.name, new)}, where the base has {old}"


def _if_fallback(primitive: str, implementation: str) -> str:
    is_fallback = _UNOPTIMISED.match(implementation) and not primitive.startswith(_MOVES_DATA)
    return ", a generic fallback" if is_fallback else ""
