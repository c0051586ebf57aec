"""The one line that the terminal, the front page and the badge all lead with."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from opperf_lib.archive.changes import State
from opperf_lib.archive.timeline import Timeline
from opperf_lib.compare.verdicts import Verdict
from opperf_lib.status import clearance
from opperf_lib.status.problems import Kind, Problem
from opperf_lib.wording import counted

_NOUNS = {Kind.WORSE: "open regression", Kind.BROKEN: "broken case", Kind.WRONG: "changed output"}


@dataclass(frozen=True)
class Headline:
    text: str
    tone: Verdict  # `better` is green: nothing is open, and the newest revision is judged


def of(timeline: Timeline, problems: Iterable[Problem]) -> Headline:
    counts = Counter(problem.kind for problem in problems if problem.state is State.OPEN)
    alarms = ", ".join(counted(counts[kind], noun) for kind, noun in _NOUNS.items() if counts[kind])
    if obstacle := clearance.of_newest(timeline):
        tone = Verdict.WORSE if alarms or obstacle.is_a_fault else Verdict.UNSURE
        return Headline(f"{alarms}; {obstacle.brief}" if alarms else obstacle.brief, tone)
    if alarms:
        return Headline(alarms, Verdict.WORSE)
    if clearance.is_first(timeline, len(timeline.revisions) - 1):
        return Headline("one revision so far, so nothing to compare", Verdict.UNSURE)
    return Headline("no open regressions", Verdict.BETTER)
