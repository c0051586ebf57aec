"""A run or a comparison, with its builds still only named, so that any host can carry it out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from opperf_lib.builds.build import Build
from opperf_lib.builds.locate import Locator
from opperf_lib.builds.packages.additions import Additions
from opperf_lib.compare.comparison import Comparison
from opperf_lib.compare.trial import OnAlarm, compare, ignore_alarm
from opperf_lib.compare.verdicts import Rules
from opperf_lib.records import BuildInfo, Conditions
from opperf_lib.runner.machine import this_machine
from opperf_lib.runner.plan import Plan, Progress, ignore_progress
from opperf_lib.runner.run import RunReport, run
from opperf_lib.sweeping import sweeper
from opperf_lib.sweeping.sweep import Sweep


class Side(NamedTuple):
    word: str
    additions: Additions


@dataclass(frozen=True)
class RunJob:
    locator: Locator
    build: str
    conditions: Conditions
    budget: float
    timeout: float

    @property
    def sides(self) -> list[Side]:
        return [Side(self.build, self.locator.additions)]

    def on(self, locator: Locator, sides: Sequence[Side]) -> "RunJob":
        return replace(self, locator=replace(locator, additions=sides[0].additions))

    def __call__(self, plan: Plan, progress: Progress = ignore_progress) -> RunReport:
        build = self.locator.build(self.build)
        return run(build, plan, self.conditions, budget=self.budget, timeout=self.timeout, progress=progress)


@dataclass(frozen=True)
class CompareJob:
    locator: Locator
    base: str
    head: str
    conditions: Conditions
    rules: Rules
    timeout: float
    head_conditions: Conditions | None = None
    additions: tuple[Additions | None, Additions | None] = (None, None)  # each side's, in place of the locator's
    on_alarm: OnAlarm = ignore_alarm

    @property
    def sides(self) -> list[Side]:
        words = (self.base, self.head)
        return [Side(word, own or self.locator.additions) for word, own in zip(words, self.additions, strict=True)]

    def on(self, locator: Locator, sides: Sequence[Side]) -> "CompareJob":
        return replace(self, locator=locator, additions=(sides[0].additions, sides[1].additions))

    def builds(self) -> tuple[Build, Build]:
        base, head = (self.locator.build(*side) for side in self.sides)
        return base, head

    def __call__(self, plan: Plan, progress: Progress = ignore_progress) -> Comparison:
        if not plan.chosen:
            return self._of_nothing(plan)
        base, head = self.builds()
        return compare(
            base,
            head,
            plan,
            self.conditions,
            self.rules,
            timeout=self.timeout,
            progress=progress,
            head_conditions=self.head_conditions,
            on_alarm=self.on_alarm,
        )

    def _of_nothing(self, plan: Plan) -> Comparison:
        """A change that touches no operator is not worth a compile."""
        base, head = (
            BuildInfo(self.locator.name(word), "", self.locator.commit_of(word), None)
            for word in (self.base, self.head)
        )
        setting = plan.setting(this_machine(), self.conditions)
        return Comparison(
            **setting,
            base=base,
            head=head,
            threshold=self.rules.threshold,
            memory_floor=self.rules.memory_floor,
            results=(),
        )


@dataclass(frozen=True, kw_only=True)
class SweepJob(CompareJob):
    terms: sweeper.Terms

    def __call__(self, plan: Plan, progress: Progress = ignore_progress) -> Sweep:
        if not plan.chosen:
            nothing = replace(self._of_nothing(plan), kind=Sweep.kind)
            return Sweep(**vars(nothing), sweep_threshold=self.terms.rules.threshold)
        return sweeper.sweep(*self.builds(), plan, self.terms, progress)


Job = RunJob | CompareJob
