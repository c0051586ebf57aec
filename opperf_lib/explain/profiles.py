"""Sets two sides' sampled stacks against each other. Pure: no process, no tool."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from opperf_lib.compare.explanation import Figures, Part, Profile, Stack
from opperf_lib.explain import symbols
from opperf_lib.explain.both import Both
from opperf_lib.explain.parts import ranked
from opperf_lib.explain.symbols import Frame
from opperf_lib.explain.tools import Unavailable
from opperf_lib.wording import some

Frames = tuple[Frame, ...]  # the outermost first
Labels = tuple[str, ...]

_LEAST_SAMPLES = 20
_DEVIATIONS = 3  # of a count, for its margin
_STRIPPED = 0.2  # a library counts as stripped if this share of its samples have no symbol
_MOST_STACKS, _MOST_DEPTH, _NARROWEST = 40, 14, 0.005


def native(stacks: Both[Sequence[Frames]], total: Figures) -> Profile:
    """A sample is charged to its innermost function outside the C runtime and the kernel."""
    stacks = _with_one_name_each(stacks)
    scale = _scale(Both(*map(len, stacks)), total)
    owners = Both(*(Counter(map(_owner, side)) for side in stacks))
    stripped = _stripped(owners)
    charged = Both(*(Counter(_charged(stack, stripped) for stack in side) for side in stacks))
    parts, summed = [], defaultdict(list)
    for frame in charged.base.keys() | charged.head.keys():
        part = _part(frame.label, Both(charged.base[frame], charged.head[frame]), scale)
        if frame.function:
            # The side that seems to spend less here may have spent it in the same code, without a symbol.
            lesser = 0 if part.gain > 0 else 1
            unseen = charged[lesser][Frame("", frame.library)] * scale[lesser]
            if frame.library not in stripped or abs(part.gain) > part.margin + 2 * unseen:
                detail = f"in {frame.library}{_mostly_in(frame, stacks[1 - lesser])}"
                parts.append(replace(part, detail=detail, margin=part.margin + unseen))
                continue
        summed[frame.library].append(frame)
    for library, frames in summed.items():
        part = _part(library, Both(*(sum(side[frame] for frame in frames) for side in charged)), scale)
        parts.append(replace(part, detail="without symbols" if library in stripped else ""))
    labels = Both(*(Counter(_labels(stack) for stack in side) for side in _under_the_same_callers(stacks)))
    return Profile(ranked(parts, total), _notes(stripped, parts, total), _flame(labels, scale, total))


def python(stacks: Both[Counter[Labels]], total: Figures) -> Profile:
    scale = _scale(Both(*(side.total() for side in stacks)), total)
    own: Both[Counter[str]] = Both(Counter(), Counter())
    for counts, side in zip(own, stacks, strict=True):
        for stack, count in side.items():
            counts[stack[-1]] += count
    parts = [_part(name, Both(own.base[name], own.head[name]), scale) for name in own.base.keys() | own.head.keys()]
    note = "Each with the native code that it calls, apart from MXNet's library."
    return Profile(ranked(parts, total), (note,), _flame(stacks, scale, total))


def _with_one_name_each(stacks: Both[Sequence[Frames]]) -> Both[Sequence[Frames]]:
    """A function whose signature has changed takes the head's name, or it would show as a saving beside a cost."""
    base, head = (Counter(frame for stack in side for frame in set(stack) if frame.function) for side in stacks)
    new = {
        (symbols.essence(one.function), one.library): one
        for one in sorted(head.keys() - base.keys(), key=head.__getitem__)
    }
    names = {one: new.get((symbols.essence(one.function), one.library), one) for one in base.keys() - head.keys()}
    return Both([tuple(names.get(frame, frame) for frame in stack) for stack in stacks.base], stacks.head)


def _under_the_same_callers(stacks: Both[Sequence[Frames]]) -> Both[Sequence[Frames]]:
    """A function whose callers all differ, as when one side lacks their symbols, takes those of the head."""
    callers: Both[dict[Frame, Counter[Frames]]] = Both(defaultdict(Counter), defaultdict(Counter))
    for known, side in zip(callers, stacks, strict=True):
        for stack in side:
            if (owner := _owner(stack)).function:
                known[owner][stack[: stack.index(owner)]] += 1

    def moved(stack: Frames) -> Frames:
        owner = _owner(stack)
        if not callers.head[owner] or callers.head[owner].keys() & callers.base[owner].keys():
            return stack
        [(usual, _)] = callers.head[owner].most_common(1)
        return usual + stack[stack.index(owner) :]

    return Both([moved(stack) for stack in stacks.base], stacks.head)


def _scale(samples: Both[int], total: Figures) -> Both[float]:
    """What one sample of each side stands for. A side that costs next to nothing needs none."""
    for count, own, other in ((samples.base, total.base, total.head), (samples.head, total.head, total.base)):
        if count < _LEAST_SAMPLES and own > other / 4:
            raise Unavailable(f"only {count} samples fell inside the call.")
    return Both(total.base / max(samples.base, 1), total.head / max(samples.head, 1))


def _part(name: str, counts: Both[int], scale: Both[float]) -> Part:
    variance = sum((count + 1) * size**2 for count, size in zip(counts, scale, strict=True))
    return Part(counts.base * scale.base, counts.head * scale.head, name, margin=_DEVIATIONS * math.sqrt(variance))


def _owner(stack: Frames) -> Frame:
    owner = next((frame for frame in reversed(stack) if not frame.is_runtime), stack[0] if stack else symbols.KERNEL)
    return Frame("", owner.library) if owner.library == symbols.INTERPRETER else owner


def _service(stack: Frames) -> Frame | None:
    """What the owner called in the runtime, if the sample lies there."""
    called = None
    for frame in reversed(stack):
        if not frame.is_runtime:
            break
        called = frame
    return called


def _charged(stack: Frames, stripped: set[str]) -> Frame:
    """Where the caller cannot be named, what it called says more than its library does."""
    owner = _owner(stack)
    return (_service(stack) if owner.library in stripped else None) or owner


def _stripped(owners: Iterable[Counter[Frame]]) -> set[str]:
    found = set()
    for side in owners:
        by_library: Counter[str] = Counter()
        for frame, count in side.items():
            by_library[frame.library] += count
        found |= {name for name, count in by_library.items() if side[Frame("", name)] > _STRIPPED * count}
    return found - {symbols.INTERPRETER, symbols.KERNEL.library}


def _mostly_in(frame: Frame, stacks: Sequence[Frames]) -> str:
    own = [stack for stack in stacks if _owner(stack) == frame]
    services = Counter(symbols.KERNEL if stack[-1] == symbols.KERNEL else _service(stack) for stack in own)
    service, count = next(iter(services.most_common(1)), (None, 0))
    return f", mostly through {service.label}" if service and service != frame and count > len(own) / 2 else ""


def _notes(stripped: set[str], parts: Sequence[Part], total: Figures) -> tuple[str, ...]:
    large = {part.name for part in parts if max(part.base, part.head) > 0.05 * max(total.base, total.head)}
    named = sorted(stripped & large - {symbols.GENERATED})
    note = f"Symbols are missing from {some(named)}, so that code is summed by library."
    return (f"{note} A build from source keeps them.",) if named else ()


def _labels(stack: Frames) -> Labels:
    """A run of frames in the interpreter, or without symbols, counts as one. Of the runtime, only leaves are kept."""
    own = [position for position, frame in enumerate(stack) if not frame.is_runtime]
    kept = [frame for position, frame in enumerate(stack) if not (own and frame.is_runtime and position < own[-1])]
    labels = [frame.library if frame.library == symbols.INTERPRETER else frame.label for frame in kept]
    return tuple(label for position, label in enumerate(labels) if not position or label != labels[position - 1])


def _flame(stacks: Both[Counter[Labels]], scale: Both[float], total: Figures) -> tuple[Stack, ...]:
    """Bounded in size: a stack that is too narrow to see is added to its caller's."""
    weights: dict[Labels, list[float]] = defaultdict(lambda: [0.0, 0.0])
    for position, (side, size) in enumerate(zip(stacks, scale, strict=True)):
        for stack, count in side.items():
            kept = stack if len(stack) <= _MOST_DEPTH else (*stack[:3], "…", *stack[4 - _MOST_DEPTH :])
            weights[kept][position] += count * size
    least = _NARROWEST * max(total.base, total.head)
    while len(folded := _folded(weights, least)) > _MOST_STACKS:
        least *= 1.5
    return tuple(Stack(base, head, stack) for stack, (base, head) in sorted(folded.items()))


def _folded(weights: Mapping[Labels, list[float]], least: float) -> dict[Labels, list[float]]:
    folded = dict(weights)
    for depth in range(_MOST_DEPTH, 0, -1):
        for stack in [stack for stack, weight in folded.items() if len(stack) == depth and max(weight) <= least]:
            caller = folded.get(stack[:-1], [0.0, 0.0])
            folded[stack[:-1]] = [own + more for own, more in zip(caller, folded.pop(stack), strict=True)]
    return folded
