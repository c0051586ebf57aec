"""Whether two sides compute the same thing. Every element counts, but they travel only if the checksums differ."""

import numpy as np

from opperf_lib.compare import verdicts
from opperf_lib.protocol import elements, messages
from opperf_lib.records import OutputSummary
from opperf_lib.runner.reading import PassReader

_CHAOTIC_SHARE = 0.01  # a few elements of any output may lie at a step, such as relu's
_ALIKE = 4


def examine(base: PassReader, head: PassReader) -> str | None:
    """How the head's outputs have changed. A side that is not finite where the other is has failed instead."""
    if base.ask(messages.ChecksumOutputs()) == head.ask(messages.ChecksumOutputs()):
        return None
    before, after = base.ask(messages.InspectOutputs()), head.ask(messages.InspectOutputs())
    if before is None or after is None:
        return None
    was_finite, is_finite = (not any(one.not_finite for one in side.summaries) for side in (before, after))
    if was_finite != is_finite:
        (head if was_finite else base).fail_as_not_finite()
        return None
    if not before.repeat:  # a random operator, of which only the form is fixed
        return verdicts.change_of_form(before.summaries, after.summaries)
    if change := verdicts.change_of_form(before.summaries, after.summaries):
        return change
    changes = [
        _change_of_elements(base, head, position, old)
        for position, (old, new) in enumerate(zip(before.summaries, after.summaries, strict=True))
        if old.checksum != new.checksum
    ]
    if head.failure or base.failure:
        return None
    if not after.repeat:
        return "it differs from call to call, and did not before"
    return next(filter(None, changes), None)


def summaries(base: PassReader, head: PassReader) -> tuple[verdicts.Outputs, verdicts.Outputs]:
    before, after = base.ask(messages.InspectOutputs()), head.ask(messages.InspectOutputs())
    return (before.summaries, after.summaries) if before and after else (None, None)


def examine_wide(base: PassReader, head: PassReader) -> str | None:
    """The same on wide values, where overflow is no change. The readers are then good for nothing else."""
    if not all(side.ask(messages.Widen(side.backward)) for side in (base, head)) and not head.failure:
        return None
    change = None
    if base.ask(messages.ChecksumOutputs()) != head.ask(messages.ChecksumOutputs()):
        before, after = base.ask(messages.InspectOutputs()), head.ask(messages.InspectOutputs())
        if before and after and before.repeat:
            change = verdicts.change_of_form(before.summaries, after.summaries) or _change_of_wide(base, head, before)
    if head.failure and not base.failure:
        change = f"it fails: {head.failure.reason}"
    return change and f"on wide values, {change}"


def _change_of_wide(base: PassReader, head: PassReader, found: messages.Outputs) -> str | None:
    for position, summary in enumerate(found.summaries):
        if not (fetched := _fetch(base, head, position)):
            return None
        count, largest = elements.beyond_overflow(*fetched, summary.dtype)
        if count and (sensitive := base.ask(messages.CountSensitive())) and sensitive[position] <= count / _ALIKE:
            return _told(count, fetched[0].size, largest)
    return None


def _fetch(base: PassReader, head: PassReader, position: int) -> tuple[elements.Elements, elements.Elements] | None:
    before, after = (side.ask(messages.FetchOutput(position)) for side in (base, head))
    return (np.frombuffer(*before), np.frombuffer(*after)) if before and after else None


def _told(count: int, size: int, largest: float) -> str:
    return f"{count:,} of its {size:,} values differ, by up to {min(largest, 100):.1%} of their size"


def _change_of_elements(base: PassReader, head: PassReader, position: int, summary: OutputSummary) -> str | None:
    if not (fetched := _fetch(base, head, position)):
        return None
    before, after = fetched
    if elements.newly_not_finite(before, after):
        head.fail_as_not_finite()
        return None
    count, largest = elements.beyond_rounding(before, after, summary.dtype, summary.mean_magnitude)
    if not count:
        return None
    sensitive = base.ask(messages.CountSensitive())
    if sensitive and sensitive[position] > max(count / _ALIKE, before.size * _CHAOTIC_SHARE):
        return None  # rounding does as much to this case
    return _told(count, before.size, largest)
