"""Which candidates are screened, and in what order. It is given its screen, and has no process and no clock."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from opperf_lib.tuning.candidate import Candidate
from opperf_lib.tuning.judging import Outcome
from opperf_lib.tuning.settings import Setting

Judge = Callable[[Candidate, Candidate], Outcome]  # the second against the first

_SHARE_OF_THRESHOLD = 0.8  # a screen is noisy, so a little less than the threshold nominates


@dataclass
class Search:
    """What it has found stands at any moment, so it may be stopped when its time is up."""

    first: Candidate
    screen: Judge
    settings_for: Callable[[Candidate], Sequence[Setting]]
    threshold: float
    ratios: dict[Candidate, float] = field(default_factory=dict)  # over the first
    objections: dict[Candidate, str] = field(default_factory=dict)
    gains: dict[tuple[Candidate, Setting], float] = field(default_factory=dict)  # by plain build; the least seen
    _worthy: list[Candidate] = field(default_factory=list)  # each of their settings seemed to help
    _useless: set[Setting] = field(default_factory=set)

    def run(self, other_builds: Sequence[Candidate]) -> None:
        """The fastest build and the first get every setting. The rest are spared those that did nothing for them."""
        self.ratios[self.first] = 1.0
        for build in other_builds:
            if self._helps(self._look(self.first, build)):
                self._worthy.append(build)
        fastest, *slower = sorted(self.ratios, key=self.ratios.__getitem__)
        for build in dict.fromkeys([fastest, self.first, *slower]):
            is_spared = build not in (fastest, self.first)
            self._improve(build, [one for one in self.settings_for(build) if not (is_spared and one in self._useless)])

    def nominees(self) -> list[Candidate]:
        """Those that looked faster than the first, the fastest first."""
        return sorted((one for one in self._worthy if self._helps(self.ratios[one])), key=self.ratios.__getitem__)

    def _improve(self, build: Candidate, settings: Sequence[Setting]) -> None:
        helpful = {}
        for setting in settings:
            if self._helps(ratio := self._look(build, build.plus(setting))):
                helpful[setting] = self.gains[build, setting] = ratio
                self._worthy.append(build.plus(setting))
        has_helped = {setting for _, setting in self.gains}
        self._useless = (self._useless | set(settings)) - has_helped
        best = build
        for setting in sorted(helpful, key=helpful.__getitem__):
            if best is build:
                best = build.plus(setting)
            elif not any(map(setting.clashes_with, best.settings)):
                ratio = self._look(best, best.plus(setting))
                if self._helps(ratio):
                    best, self.gains[build, setting] = best.plus(setting), max(ratio, helpful[setting])
                    self._worthy.append(best)

    def _look(self, base: Candidate, head: Candidate) -> float:
        outcome = self.screen(base, head)
        if outcome.ratio is None:
            self.objections[head] = outcome.objection or ""
            return float("inf")
        self.ratios[head] = self.ratios[base] * outcome.ratio
        return outcome.ratio

    def _helps(self, ratio: float) -> bool:
        return ratio * (1 + self.threshold * _SHARE_OF_THRESHOLD) < 1
