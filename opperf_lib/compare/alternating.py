"""Has the two warm sides of a pair time their calls in turns."""

import contextlib
import os
from collections.abc import Iterator
from time import perf_counter as clock

from opperf_lib.catalog.case import Case
from opperf_lib.compare import turns
from opperf_lib.compare.agenda import Visit
from opperf_lib.compare.long_runs import guard
from opperf_lib.protocol import messages
from opperf_lib.protocol.calls import Calls, TellCalls
from opperf_lib.records import Cores
from opperf_lib.runner.reading import PassReader

# The machine's speed changes within milliseconds, so short turns cancel more of it than long ones.
_BLOCK_SECONDS = 0.0006
# The caches take several calls to refill. What that adds is alike for two models, and would pull their ratio to 1.
_BLOCK_SECONDS_OF_TWO_MODELS = 0.012
_OVERTIME = 0.15  # seconds


def take_turns(
    first: PassReader, second: PassReader, case: Case, visit: Visit, seconds: float
) -> dict[PassReader, list[float]]:
    block_seconds = _BLOCK_SECONDS if case.sides[0] is case.sides[1] else _BLOCK_SECONDS_OF_TWO_MODELS
    shorter = min(first.call_seconds, second.call_seconds)
    # The other side has just emptied the caches, so a short first call only fills them again.
    # Both sides must do alike, or a change in the forward pass could seem one in the backward.
    block = messages.TimeBlock(block_seconds, shorter < turns.OUTLASTS_CACHES)
    times: dict[PassReader, list[float]] = {first: [], second: []}

    def take_turn(reader: PassReader, request: messages.Request[float] = block) -> None:
        if time := reader.ask(request) or reader.ask(block):
            times[reader].append(time)

    end = clock() + seconds
    if visit.leeway and first.shares and shorter > block_seconds:  # at a glance, the warm-ups end in a turn each
        take_turn(first, messages.TellLastCall())
        take_turn(second, messages.TellLastCall())
    take_turn(first)
    while not (
        first.failure
        or second.failure
        or turns.enough(times[first], times[second], end - clock(), visit.precision, _OVERTIME, visit.leeway)
    ):
        take_turn(second)
        take_turn(first)
    if not times[second]:
        take_turn(second)
    return times


def calls_made(base: PassReader, head: PassReader, least: int) -> tuple[tuple[Calls, Calls], ...]:
    """The base makes up its number only where the head has shown something."""
    after = head.ask(TellCalls(least))
    before = base.ask(TellCalls(least if after and guard.hides_a_cost(after) else 0))
    return ((before, after),) if before and after else ()


@contextlib.contextmanager
def threads_in_place(base: PassReader, head: PassReader, lane: Cores) -> Iterator[None]:
    """Both sides' threads get fixed cores of `lane`, or neither's. This thread then joins their callers."""
    placed = [side for side in (base, head) if side.ask(messages.PlaceThreads())] if lane else []
    if len(placed) == 1:
        placed.pop().ask(messages.ReleaseThreads())
    if not placed:
        yield
        return
    earlier = os.sched_getaffinity(0)
    os.sched_setaffinity(0, lane[:1])
    try:
        yield
    finally:
        os.sched_setaffinity(0, earlier)  # a process that it starts would inherit the one core
