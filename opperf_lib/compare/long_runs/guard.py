"""Decides, from the calls that timing has made anyway, whether the head has a cost that its median hides."""

from collections.abc import Sequence

from opperf_lib.protocol.calls import Calls

CALLS_TO_SEE = 12  # in a row, so that one in ten is among them wherever it falls

_LEAST_HIDDEN = 0.2  # of the typical time
_SIGHTINGS = 2  # one may be a hiccup of the machine
_BUSY = 0.05  # of the calls' time

Forks = Sequence[tuple[Calls, Calls]]  # the base's and the head's


def hides_a_cost(calls: Calls, beside: Calls | None = None) -> bool:
    return calls.hidden > _LEAST_HIDDEN + 2 * (beside.hidden if beside else 0)


def calls_to_see(forks: Forks, *, coarse: bool = False) -> int:
    """The first fork is made to show its calls, unless the threshold is coarse.

    Later ones are only where a cost was seen, and as many as it took.
    """
    sightings = [head.count for base, head in forks if hides_a_cost(head, base)]
    return max(CALLS_TO_SEE, min(sightings, default=0)) if sightings or not (forks or coarse) else 0


def wants_a_long_run(forks: Forks) -> bool:
    return _sightings(forks) >= _SIGHTINGS


def wants_another_look(forks: Forks) -> bool:
    return 0 < _sightings(forks) < _SIGHTINGS


def _sightings(forks: Forks) -> int:
    """The machine's hiccups fall on both sides, so each of the base's cancels one of the head's."""
    return sum(hides_a_cost(head, base) - hides_a_cost(base, head) for base, head in forks)


def was_busy(inflated: Sequence[float]) -> bool:
    return sum(inflated) > _BUSY * len(inflated)
