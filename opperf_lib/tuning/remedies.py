"""Tries some settings on the head of a regression, and says what each wins back."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from opperf_lib import wording
from opperf_lib.compare.advice import Advice
from opperf_lib.compare.comparison import Result
from opperf_lib.compare.verdicts import Verdict
from opperf_lib.records import PASS_TIMES, Metric
from opperf_lib.system import deadline
from opperf_lib.tuning import judging
from opperf_lib.tuning.candidate import Candidate
from opperf_lib.tuning.judging import Outcome
from opperf_lib.tuning.settings import Setting
from opperf_lib.tuning.trials import Trials

MOST_SECONDS = 150.0  # for one regression

_MOST_CONFIRMED = 2
_CHECKED = (*PASS_TIMES, Metric.PEAKMEM_TOTAL_FORWARD)


@dataclass
class Remedying:
    """`trials` are of the case as the two sides ran it, and `regression` is what they showed."""

    trials: Trials
    base: Candidate
    head: Candidate
    regression: Result
    remedies: list[Advice] = field(default_factory=list)
    _told: list[str] = field(default_factory=list)
    _refused: list[str] = field(default_factory=list)

    def attempt(self, table: Sequence[Setting]) -> list[str]:
        """Returns the sentences that tell of it. A caller's own deadline is passed on, so that it can try again."""
        try:
            with deadline.after(min(MOST_SECONDS, deadline.seconds_left())):
                for setting in self._nominees(table)[:_MOST_CONFIRMED]:
                    self._confirm(setting)
        except deadline.OutOfTime:
            deadline.check()
            return [*self._told, f"The search for a remedy was stopped after {wording.duration(MOST_SECONDS)}."]
        if self._told:
            return [*self._told, "What helps this case may slow others, so try it on your own with `opperf tune`."]
        if self._refused:
            return [f"None of the settings that the evidence points to helps: {'; '.join(self._refused)}."]
        return ["The evidence points to no setting. `opperf tune` tries them all."]

    @property
    def _on_head(self) -> Trials:
        return replace(self.trials, case=self.trials.case.sides[1])

    def _nominees(self, table: Sequence[Setting]) -> list[Setting]:
        trials, ratios = self._on_head, {}
        if not (usable := [one for one in table if one.can_change(trials.case, self.head.given)]):
            return []
        with trials.screening(self.head.given):
            build = trials.identify(self.head)
            for setting in (one for one in usable if one.is_in(build)):
                seen = trials.screen(self.head, self.head.plus(setting))
                if seen.ratio and seen.ratio * (1 + trials.rules.threshold) < 1:
                    ratios[setting] = seen.ratio
                else:
                    self._refuse(setting, seen.objection or "gains nothing")
        return sorted(ratios, key=ratios.__getitem__)

    def _confirm(self, setting: Setting) -> None:
        candidate = self.head.plus(setting)
        on_head = self._on_head.confirm(self.head, candidate, _CHECKED)
        if why := refusal_of(on_head):
            self._refuse(setting, why)
            return
        against_base = self.trials.confirm(self.base, candidate).comparison
        assert on_head.comparison and against_base
        left = against_base.results[0]
        if not (left.ratio and left.interval_95):
            self._refuse(setting, f"gave no time: {left.reason}")
            return
        costs = (*judging.costs_in(on_head.comparison.results), *filter(None, [setting.caution]))
        self.remedies.append(Advice(**vars(candidate.way), ratio=left.ratio, interval_95=left.interval_95, costs=costs))
        variables = " ".join(f"{name}={value}" for name, value in setting.env)
        standing = standing_of(left, self.regression, self.base.build.name)
        self._told += [f"With {variables}, {self.head.build.name} is {standing}.", *costs]

    def _refuse(self, setting: Setting, why: str) -> None:
        self._refused.append(f"{setting.words} {wording.gist(why)[:150].rstrip('.: ')}")


def refusal_of(outcome: Outcome) -> str | None:
    """A remedy for one pass must not slow the other."""
    if not outcome.gains:
        return outcome.objection or ("has no confirmed gain" if outcome.is_unsure else "gains nothing")
    results = outcome.comparison.results if outcome.comparison else ()
    harmed = [one.words for one in results if one.verdict is Verdict.WORSE and one.meter.unit == "seconds"]
    return f"costs {harmed[0]}" if harmed else None


def standing_of(left: Result, regression: Result, base: str) -> str:
    ratio, before = left.ratio or 1, regression.ratio or math.inf
    if left.verdict is Verdict.SAME:
        return f"level with {base} ({wording.ratio(ratio)})"
    if left.verdict is Verdict.BETTER:
        return f"{wording.ratio(1 / ratio)} faster than {base}"
    low, high = left.interval_95 or (ratio, ratio)
    return f"at {wording.ratio(ratio)} the time of {base} ({low:.2f} to {high:.2f}), down from {wording.ratio(before)}"
