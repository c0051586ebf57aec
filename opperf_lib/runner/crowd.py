"""Several processes that make the same calls at once, as a server's do, behind the face of one session."""

import functools
import signal
import statistics
from collections.abc import Callable, Sequence
from typing import Any, cast

from opperf_lib.catalog.case import Case
from opperf_lib.protocol import calls, messages, probes
from opperf_lib.protocol.messages import Answer, Request
from opperf_lib.protocol.together import KeepCalling, TimeMean
from opperf_lib.records import Conditions, Cores
from opperf_lib.runner.process import NoAnswer, Session

# A turn's last call has less company than the rest, and the processes start a moment apart.
_CALLS_OF_A_TURN, _SHORTEST_TURN, _LONGEST_TURN = 8, 0.03, 0.2
_SECONDS_BESIDE_A_STRETCH, _SECONDS_BESIDE_A_PROBE = 0.1, 5.0


def cores_of_seat(lane: Cores, conditions: Conditions, seat: int) -> Cores:
    """Each process has cores of its own. Where there are too few, all share the lane, and wait for each other."""
    if len(lane) < conditions.cores:
        return lane
    return lane[seat * conditions.threads :][: conditions.threads]


class Crowd(Session):
    """All the processes are timed together. A long run or a probe is the first one's, while the rest keep calling."""

    def __init__(self, first: Session, open_others: Callable[[], Sequence[Session]]) -> None:
        self._first, self._open_others = first, open_others
        self._others: Sequence[Session] = ()
        self._call_seconds = 0.0
        self.ended = False

    def warm_others(self, case: Case, conditions: Conditions, *, backward: bool) -> None:
        self._others = self._others or self._open_others()
        _ask_all(self._others, messages.Warm(case, conditions, backward))

    def ask(self, request: Request[Answer]) -> Answer:
        try:
            return cast(Answer, self._answer(request))
        finally:
            self.ended = any(one.ended for one in (self._first, *self._others))

    def signal(self, number: signal.Signals) -> None:
        for session in (self._first, *self._others):
            session.signal(number)

    def _answer(self, request: Request[Any]) -> object:
        ask_first: Callable[[], Any] = functools.partial(self._first.ask, request)
        match request:
            case messages.Warm(case, conditions, backward) | calls.BeginLongRun(case, conditions, backward):
                if (seconds := ask_first()) is not None:  # or the build has no such pass
                    self._call_seconds = seconds
                    self.warm_others(case, conditions, backward=backward)
                return seconds
            case messages.TimeBlock(turn):
                return self._latency(turn)
            case messages.TimeSteadily(samples, budget):
                return [self._latency(budget / samples) for _ in range(samples)]
            case messages.Read(case, conditions, metrics) if not self._others and metrics[0].meter.is_long:
                self.warm_others(case, conditions, backward=False)
                return self._in_company(ask_first, _SECONDS_BESIDE_A_PROBE)
            case calls.RunOn():
                return self._in_company(ask_first, _SECONDS_BESIDE_A_STRETCH)
            case probes.Probe():
                return self._in_company(ask_first, _SECONDS_BESIDE_A_PROBE)
        return ask_first()

    def _latency(self, seconds: float) -> float:
        """The mean of all their calls, so that the number of processes over it is the calls a second."""
        turn = min(max(_CALLS_OF_A_TURN * self._call_seconds, _SHORTEST_TURN), _LONGEST_TURN)
        means, counts = zip(*_ask_all((self._first, *self._others), TimeMean(max(seconds, turn))), strict=True)
        return statistics.fmean(means, counts)

    def _in_company(self, ask_first: Callable[[], Answer], seconds: float) -> Answer:
        """The others are stopped by a request, since a signal could stop one that holds a lock."""
        _ask_all(self._others, KeepCalling(seconds))
        answer = ask_first()
        _ask_all(self._others, KeepCalling(0))
        return answer


def _ask_all(sessions: Sequence[Session], request: Request[Answer]) -> list[Answer]:
    """Every answer is awaited before a failure is raised, so that none is left for a later request."""
    for session in sessions:
        session.send(request)
    answers, failures = [], []
    for session in sessions:
        try:
            answers.append(session.answer_to(request))
        except NoAnswer as failure:
            failures.append(failure)
    if failures:
        raise failures[0]
    return answers
