"""A world in which each build and setting has a known speed, so that the search needs no MXNet."""

import math
from pathlib import Path

from opperf_lib.builds.build import Build
from opperf_lib.records import Conditions
from opperf_lib.system import deadline
from opperf_lib.tuning import settings
from opperf_lib.tuning.candidate import Candidate
from opperf_lib.tuning.choosing import Choice
from opperf_lib.tuning.judging import Outcome
from opperf_lib.tuning.search import Search


def plain(name):
    return Candidate(Build(name, Path("python"), None), Conditions(env=()))


class World:
    """`times` has a factor for each build and each setting. The screen may see other factors than pairs do."""

    def __init__(self, times, seen=None, wrong=(), wrong_later=(), comparisons=math.inf):
        self.times, self.seen, self.wrong, self.wrong_later = times, times | (seen or {}), wrong, wrong_later
        self.comparisons_left, self.screened = comparisons, []

    def time(self, candidate, factors):
        return math.prod(factors.get(name, 1) for name in self.parts(candidate))

    def parts(self, candidate):
        return [candidate.build.name, *(one.words for one in candidate.settings)]

    def screen(self, base, head):
        self.screened.append(head.words)
        if set(self.parts(head)) & set(self.wrong):
            return Outcome(objection="changes the answer")
        return Outcome(self.time(head, self.seen) / self.time(base, self.seen))

    def confirm(self, base, head):
        self.comparisons_left -= 1
        if self.comparisons_left == -1:
            raise deadline.OutOfTime
        ratio = self.time(head, self.times) / self.time(base, self.times)
        return Outcome(ratio, (ratio, ratio), gains=ratio < 0.95)

    def check(self, head, confirmed):
        return Outcome(objection="fails") if set(self.parts(head)) & set(self.wrong_later) else confirmed

    def tune(self, *builds):
        table = [settings.parse(name) for name in self.seen if "=" in name]
        search = Search(plain(builds[0]), self.screen, lambda _: table, 0.05)
        search.run([plain(name) for name in builds[1:]])
        self.choice = Choice(search, self.confirm, self.check)
        winner = self.choice.winner()
        return winner and winner.candidate.words
