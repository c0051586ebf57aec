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


def _change_of_elements(base: PassReader, head: PassReader, position: int, summary: OutputSummary) -> str | None:
    fetched = [answer for side in (base, head) if (answer := side.ask(messages.FetchOutput(position)))]
    if len(fetched) < 2:
        return None
    before, after = (np.frombuffer(data, dtype) for data, dtype in fetched)
    if elements.newly_not_finite(before, after):
        head.fail_as_not_finite()
        return None
    count, largest = elements.beyond_rounding(before, after, summary.dtype, summary.mean_magnitude)
    if not count:
        return None
    sensitive = base.ask(messages.CountSensitive())
    if sensitive and sensitive[position] > max(count / _ALIKE, before.size * _CHAOTIC_SHARE):
        return None  # rounding does as much to this case
    return f"{count:,} of its {before.size:,} values differ, by up to {min(largest, 100):.1%} of their size"
