"""Words what a comparison's verdicts rest on: how many calls, whether a long run was among them, and a busy machine."""

from collections.abc import Iterator, Sequence

from opperf_lib.compare.comparison import Result
from opperf_lib.compare.verdicts import Verdict
from opperf_lib.wording import counted, some


def basis(results: Sequence[Result]) -> Iterator[str]:
    made = [one for one in results if one.calls_made and not one.is_lead]
    times = [one for one in made if one.metric.is_time and one.verdict is Verdict.SAME]
    long_runs = [one for one in made if one.metric.leader]
    if times:
        yield f"A time that is same rests on {_calls(times)} a side: it is the typical call on one input."
    without = {one.case for one in times} - {one.case for one in long_runs}
    if long_runs:
        rest = f", and {counted(len(without), 'case')} none" if without else ""
        yield f"{counted(len({one.case for one in long_runs}), 'case')} had a long run, of {_calls(long_runs)}{rest}."
    elif times:
        yield "No long run was made, so a rare stall or a late failure can pass: --long-run looks for them."
    for metric in dict.fromkeys(one.metric for one in long_runs):
        if skipped := [one for one in long_runs if one.metric is metric and one.verdict is Verdict.SKIPPED]:
            yield f"Skipped for {some(one.case for one in skipped)}: {skipped[0].reason}."


def warning(results: Sequence[Result]) -> Iterator[str]:
    if busy := [one.case for one in results if one.was_busy]:
        yield (
            f"The machine was busy, and other processes' time could not be kept out of {some(busy)}: "
            "the size of a change may be too large."
        )


def _calls(results: Sequence[Result]) -> str:
    counts = [one.calls_made or 0 for one in results]
    return counted(max(counts), "call") if min(counts) == max(counts) else f"{min(counts):,} to {max(counts):,} calls"
