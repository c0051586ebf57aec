"""The whole stored history, gathered in one pass."""

import itertools
import json
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from opperf_lib.archive import explanations, note_files, results, standings, stored_standings, verdict_files
from opperf_lib.archive.explanations import StoredExplanation
from opperf_lib.archive.pairings import Levels, levels
from opperf_lib.archive.pairings import Pairing as Pairing
from opperf_lib.archive.pairings import Track as Track
from opperf_lib.archive.results import Point, Series
from opperf_lib.archive.status_report import Triage
from opperf_lib.archive.verdict_files import Span, StoredComparison
from opperf_lib.builds.git import Commit
from opperf_lib.builds.histories.base import PassedOver
from opperf_lib.catalog.case import Case
from opperf_lib.catalog.coverage import Coverage
from opperf_lib.compare.accept import Acceptance
from opperf_lib.compare.verdicts import Verdict
from opperf_lib.meters.meter import Meter
from opperf_lib.records import Conditions, NoResult

_RECENT_COMPARISONS = 20


@dataclass(frozen=True)
class Rise:
    """A rise in asv's numbers that no paired comparison has looked at."""

    series: Series
    base: int
    head: int
    ratio: float


@dataclass(frozen=True)
class Variant:
    name: str | None  # None for the workspace's usual conditions
    conditions: Conditions


@dataclass
class Noise:
    deviations: list[float] = field(default_factory=list)  # of one pair's log ratio
    timings: int = 0
    unsure: int = 0


@dataclass
class Timeline:
    """Positions count along `revisions`: the commits that anything is known of, oldest first."""

    revisions: list[Commit]
    not_yet_measured: int  # commits after the last of those
    points: dict[Track, dict[Series, dict[int, Point]]] = field(default_factory=dict)
    gaps: dict[Track, dict[int, dict[str, NoResult]]] = field(default_factory=dict)
    build_errors: dict[int, str] = field(default_factory=dict)
    judged: set[int] = field(default_factory=set)
    unsure: Counter[int] = field(default_factory=Counter)  # how many results, by revision
    entries: list[standings.Entry] = field(default_factory=list)
    unconfirmed: list[Rise] = field(default_factory=list)
    noise: dict[str, Noise] = field(default_factory=dict)  # by machine
    coverage: tuple[int, Coverage] | None = None
    last_run: float | None = None
    position: dict[str, int] = field(default_factory=dict)
    pairings: list[Pairing] = field(default_factory=list)  # in the order in which they were judged
    doubts: list[standings.Change] = field(default_factory=list)  # unsure, or failing at times
    after_a_gap: set[int] = field(default_factory=set)  # the branch has commits between these and the one before
    last_judged: float = 0  # on any branch, so that it never moves backwards
    variants: Mapping[str, Variant] = field(default_factory=dict)  # those configured now, by environment
    listed: Collection[str] = ()  # the cases that asv found when it last looked
    acceptances: Sequence[Acceptance] = ()
    gone: Collection[str] = ()  # commits that are only remembered, and can give no build any more
    own_labels: Collection[str] = ()
    explanations: Mapping[tuple[str, str, str, Series], StoredExplanation] = field(default_factory=dict)
    benchmarks: Mapping[str, Case] = field(default_factory=dict)  # the user's own, by label
    passed_over: Sequence[PassedOver] = ()
    wanted: Mapping[str, Collection[Series]] = field(default_factory=dict)  # what `track` judges, by environment
    outdated: dict[tuple[str, int], set[Series]] = field(default_factory=dict)  # numbers of an edited benchmark
    swept: Mapping[str, str] = field(default_factory=dict)  # the rule of each case that a sweep found, by label
    triage: Sequence[Triage] = ()
    explain_seconds: int | None = None
    results_dir: Path | None = None

    @cached_property
    def levels(self) -> Levels:
        return levels(self.pairings)

    @property
    def newest_built(self) -> int | None:
        return next((at for at in reversed(range(len(self.revisions))) if at not in self.build_errors), None)

    @property
    def environments(self) -> list[str]:
        """The environments with results, the usual one first."""
        measured = {track.environment for track in self.points}
        return [one for one in self.variants if one in measured] + sorted(measured - self.variants.keys())

    def name(self, commit: str) -> str:
        return self.revisions[self.position[commit]].name

    def meter(self, series: Series) -> Meter:
        """The series' meter, with a benchmark's own unit and direction."""
        case = self.benchmarks.get(series.case)
        return series.metric.meter.of_one_case(case.unit, case.higher_is_better) if case else series.metric.meter

    def words(self, series: Series) -> str:
        return series.metric.words_without_pass if series.case in self.benchmarks else series.metric.words

    def explanation(self, change: standings.Change) -> StoredExplanation | None:
        verdicts = change.verdicts
        return self.explanations.get((verdicts.base, verdicts.head, verdicts.environment, change.series))

    def variant_name(self, environment: str) -> str:
        """An environment that is no longer configured has no other name than its own."""
        return (self.variants[environment].name or "usual") if environment in self.variants else environment

    def only(self, environment: str) -> "Timeline":
        pairings = [one for one in self.pairings if one.track.environment == environment]
        doubts = [one for one in self.doubts if one.verdicts.environment == environment]
        return replace(
            self,
            points={track: points for track, points in self.points.items() if track.environment == environment},
            judged={one.head for one in pairings if one.span is Span.STEP},
            unsure=_count_unsure(doubts, self.position),
            entries=[one for one in self.entries if one.verdicts.environment == environment],
            pairings=pairings,
            doubts=doubts,
            gaps={track: gaps for track, gaps in self.gaps.items() if track.environment == environment},
            wanted={one: series for one, series in self.wanted.items() if one == environment},
        )


def read(
    results_dir: Path,
    history: Sequence[Commit],
    acceptances: Sequence[Acceptance],
    explorer: Path | None = None,
    own_labels: Collection[str] = (),
) -> Timeline:
    """`explorer` is the folder of asv's own site, which holds the steps that asv has detected."""
    notes = list(note_files.all_notes(results_dir))
    measured = {path.name[:8] for path in results.result_files(results_dir)}
    notes = [(machine, one if one.commit[:8] in measured else _as_unbuilt(one)) for machine, one in notes]
    known = measured | {one.commit[:8] for _, one in notes if one.build_error}
    revisions = [commit for commit in history if commit.hash[:8] in known]
    position = {commit.hash: at for at, commit in enumerate(revisions)}
    timeline = Timeline(
        revisions,
        len(history) - 1 - history.index(revisions[-1]) if revisions else 0,
        position=position,
        own_labels=own_labels,
        results_dir=results_dir,
    )
    timeline.acceptances = acceptances
    timeline.listed = {series.case for series in results.listed_series(results_dir)}
    timeline.after_a_gap = {
        position[commit.hash]
        for before, commit in itertools.pairwise(history)
        if commit.hash in position and before.hash not in position
    }
    _add_measurements(timeline, results_dir)
    _add_notes(timeline, notes)
    _add_verdicts(timeline, results_dir)
    timeline.explanations = {key: one for key, one in explanations.load_all(results_dir).items() if key[1] in position}
    if explorer:
        add_unconfirmed(timeline, explorer)
    return timeline


def _as_unbuilt(notes: note_files.Notes) -> note_files.Notes:
    return replace(notes, build_error=notes.build_error or notes.postponed)


def add_unconfirmed(timeline: Timeline, explorer: Path) -> None:
    steps = _asv_steps(explorer, timeline.position)
    by_head: dict[int, list[Rise]] = defaultdict(list)
    for step in steps:
        by_head[step.head].append(step)
    for pairing in timeline.pairings:
        if pairing.span is Span.STEP and by_head[pairing.head]:
            judged = set(pairing.series)
            by_head[pairing.head] = [step for step in by_head[pairing.head] if step.series not in judged]
    timeline.unconfirmed = [step for at in sorted(by_head, reverse=True) for step in by_head[at]]


def _add_measurements(timeline: Timeline, results_dir: Path) -> None:
    listed = results.listed_benchmarks(results_dir)
    for measurement in map(results.read_measurement, results.result_files(results_dir)):
        if (at := timeline.position.get(measurement.commit)) is not None:
            by_series = timeline.points.setdefault(
                Track(measurement.machine, measurement.environment), defaultdict(dict)
            )
            outdated = _outdated(measurement, listed)
            timeline.outdated.setdefault((measurement.environment, at), set()).update(outdated)
            for series, point in measurement.points.items():
                if series not in outdated:
                    by_series[series][at] = point
            timeline.last_run = max(timeline.last_run or 0, measurement.measured_at)


def _outdated(measurement: results.Measurement, listed: Mapping[str, Any]) -> set[Series]:
    """As in asv, the numbers of a user's class that has since been edited do not share a chart with the new ones."""
    edited = (
        name
        for name, version in measurement.versions.items()
        if name in listed and version and version != listed[name].get("version")
    )
    return {series for name in edited for series in results.series_of(name, listed[name]["params"])}


def _add_notes(timeline: Timeline, every: Sequence[tuple[str, note_files.Notes]]) -> None:
    for machine, notes in sorted(every, key=lambda pair: pair[1].written_at):
        if (at := timeline.position.get(notes.commit)) is None:
            continue
        timeline.gaps.setdefault(Track(machine, notes.environment), {})[at] = notes.gaps
        timeline.last_run = max(timeline.last_run or 0, notes.written_at)
        timeline.build_errors.pop(at, None)
        if notes.build_error:
            timeline.build_errors[at] = notes.build_error
        if notes.coverage and (timeline.coverage is None or at >= timeline.coverage[0]):
            timeline.coverage = at, notes.coverage


def _add_verdicts(timeline: Timeline, results_dir: Path) -> None:
    changes, pairings = [], []
    shared: dict[Series, Series] = {}
    for stored in verdict_files.every_comparison(results_dir):
        timeline.last_judged = max(timeline.last_judged, stored.judged_at)
        if stored.head not in timeline.position or stored.base not in timeline.position:
            continue
        timeline.last_run = max(timeline.last_run or 0, stored.judged_at)
        pairings.append((stored.judged_at, _pairing(timeline, stored, shared)))
        if stored.span not in (Span.STEP, Span.DRIFT):
            continue
        changes += standings.changes_in(stored)
        timeline.doubts += _doubts(stored)
        at = timeline.position[stored.head]
        if stored.span is Span.STEP:
            timeline.judged.add(at)
        if at >= len(timeline.revisions) - _RECENT_COMPARISONS:
            _add_noise(timeline.noise.setdefault(stored.comparison.machine.name, Noise()), stored)
    timeline.pairings = [pairing for _, pairing in sorted(pairings, key=lambda pair: pair[0])]
    entries = stored_standings.follow(
        changes, results_dir, timeline.revisions, timeline.acceptances, timeline.own_labels
    )
    fixed = levels(timeline.pairings, only={one.series for one in entries if one.is_regression and one.fixed_by})
    timeline.entries = [standings.with_fix_dated(entry, fixed, timeline.position) for entry in entries]
    unsettled = (
        one for one in entries if one.state is standings.State.OPEN and one.standing is standings.Standing.UNSURE
    )
    timeline.doubts += [one.check for one in unsettled if one.check and one.check.verdicts.span is Span.NOW]
    timeline.unsure = _count_unsure(timeline.doubts, timeline.position)


def _pairing(timeline: Timeline, stored: StoredComparison, shared: dict[Series, Series]) -> Pairing:
    comparison = stored.comparison
    every = (Series(one.case, comparison.dtype, comparison.device, one.metric) for one in comparison.results)
    figures = [(one.ratio, *(one.size_interval or (None, None)), one.base, one.head) for one in comparison.results]
    return Pairing(
        timeline.position[stored.base],
        timeline.position[stored.head],
        Track(comparison.machine.name, stored.environment),
        stored.span,
        [shared.setdefault(series, series) for series in every],
        [one.verdict for one in comparison.results],
        np.array(figures, dtype=float).reshape(-1, 5),
        comparison.threshold,
        comparison.memory_floor,
        {one.case for one in comparison.results if one.output_change},
    )


def _doubts(stored: StoredComparison) -> list[standings.Change]:
    """A changed output is no doubt, but a problem."""
    changed = {one.case for one in stored.comparison.results if one.output_change}
    doubtful = tuple(
        one
        for one in stored.comparison.results
        if (one.verdict is Verdict.UNSURE and one.stands_alone and one.case not in changed) or one.intermittent
    )
    return standings.results_in(replace(stored, comparison=replace(stored.comparison, results=doubtful)))


def _count_unsure(doubts: Sequence[standings.Change], position: Mapping[str, int]) -> Counter[int]:
    return Counter(position[one.verdicts.head] for one in doubts if not one.result.intermittent)


def _add_noise(noise: Noise, stored: StoredComparison) -> None:
    timed = [one for one in stored.comparison.results if one.deviation is not None]
    noise.deviations += [one.deviation or 0 for one in timed if one.verdict in (Verdict.SAME, Verdict.UNSURE)]
    noise.timings += len(timed)
    noise.unsure += sum(one.verdict is Verdict.UNSURE for one in timed)


def _asv_steps(explorer: Path, position: Mapping[str, int]) -> list[Rise]:
    if not (explorer / "regressions.json").exists():
        return []
    index, found = (json.loads((explorer / name).read_bytes()) for name in ("index.json", "regressions.json"))
    at = {int(number): position.get(commit) for number, commit in index["revision_to_hash"].items()}
    steps = {}
    for name, _, _, combination, _, _, jumps in found["regressions"]:
        benchmark = name.partition("(")[0]
        listed = results.series_of(benchmark, index["benchmarks"][benchmark]["params"])
        series = listed[combination or 0]  # a benchmark without parameters has no combination
        for before, after, old, new in jumps:
            if (head := at[after]) and old > 0:
                base = at.get(before)  # asv names none where the step is one commit wide
                steps[series, head] = Rise(series, head - 1 if base is None else base, head, new / old)
    return sorted(steps.values(), key=lambda step: -step.ratio)
