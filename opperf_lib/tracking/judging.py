"""Judges tracked commits against earlier ones, in pairs, and stores the verdicts."""

import logging
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from opperf_lib.archive import note_files, results, standings, verdict_files
from opperf_lib.archive.results import Series
from opperf_lib.archive.verdict_files import Span, StoredComparison
from opperf_lib.asv_adapter.context import Context
from opperf_lib.builds.build import Build
from opperf_lib.builds.git import Commit
from opperf_lib.compare import accept
from opperf_lib.compare.comparison import Comparison, Result
from opperf_lib.compare.evidence import Evidence, can_resume
from opperf_lib.compare.trial import Comparer, compare
from opperf_lib.compare.verdicts import Verdict
from opperf_lib.errors import BuildFailed, BuildPostponed
from opperf_lib.records import Conditions
from opperf_lib.report import alarms
from opperf_lib.runner.machine import this_machine
from opperf_lib.runner.plan import Plan, Progress
from opperf_lib.tracking import edits, revisions

log = logging.getLogger(__name__)


@dataclass
class Judge:
    context: Context
    progress: Progress
    comparisons: list[Comparison] = field(default_factory=list)  # those made so far
    within: Collection[Commit] | None = None  # the only revisions that may serve as a base
    tracked_before: Collection[str] = ()  # commits whose findings an earlier run has reported
    comparer: Comparer = compare

    def judge(self, commits: Sequence[Commit], *, with_baseline: bool) -> None:
        """Judges each commit against the nearest earlier one that builds, and the last also against an older one."""
        workspace, built = self.context.workspace, self._known_to_build()
        heads = [commit for commit in commits if commit.hash in built]
        for head in heads:
            earlier = revisions.earlier(workspace.history, head, built)
            earlier = [base for base in earlier if self.within is None or base in self.within]
            for base in earlier:
                if self._compare(base, head, Span.STEP):
                    break
            if with_baseline and head is heads[-1] and (baseline := self._baseline(head, earlier)):
                self._compare(baseline, head, Span.DRIFT)
            notes = note_files.load_notes(workspace.result_file(head.hash))
            has_base = bool(earlier) or not revisions.earlier(workspace.history, head, built)
            if has_base and not workspace.choice and not (notes and notes.tracked):
                self.context.note(head.hash, tracked=True)

    def judge_recoveries(self, commits: Sequence[Commit]) -> None:
        """Judges a case that runs again, or whose wrong output has changed again, against its last sound revision.

        Its step says nothing, since the base of that gave no number, or computed something else.
        """
        workspace = self.context.workspace
        heads = {commit.hash: commit for commit in commits}
        bases = {commit.hash: commit for commit in self.within or workspace.history}
        tried: set[tuple[str, str, str]] = set()
        entries = workspace.entries()
        while waiting := {
            (entry.verdicts.base, head, entry.series.case)
            for entry in entries
            if entry.verdicts.environment == workspace.environment and entry.verdicts.base in bases
            for head in _recoveries(entry)
            if head in heads and (entry.verdicts.base, head, entry.series.case) not in tried
        }:
            base, head, _ = min(waiting, key=lambda one: (commits.index(heads[one[1]]), one))
            together, made = {one for one in waiting if one[:2] == (base, head)}, len(self.comparisons)
            tried |= together
            try:
                self._compare(bases[base], heads[head], Span.STEP, only={case for _, _, case in together})
            except (BuildFailed, BuildPostponed) as error:
                log.warning("%s", error)
            if len(self.comparisons) > made:
                entries = workspace.entries()

    def _baseline(self, head: Commit, earlier: Sequence[Commit]) -> Commit | None:
        """A baseline that has served stays, so that a wheel which comes or goes does not have old ones judged anew."""
        workspace = self.context.workspace
        older = [base for base in earlier if workspace.revisions.is_available(base.hash)]
        older = older[: workspace.settings.baseline_steps]
        if len(older) < 2:
            return None
        served = {one.base for one in self._verdicts(head) if one.span is Span.DRIFT}
        return next((base for base in earlier[earlier.index(older[-1]) :] if base.hash in served), older[-1])

    def _known_to_build(self) -> set[str]:
        """Results from any machine count, so that a new machine's first commit is judged too."""
        workspace = self.context.workspace
        measured = {
            path.name.removesuffix(f"-{workspace.environment}.json")
            for path in results.result_files(workspace.results_dir)
        }
        failed = {notes.commit for notes in workspace.notes() if notes.build_error}
        return {commit.hash for commit in workspace.history if commit.hash[:8] in measured} - failed

    def _compare(self, base: Commit, head: Commit, span: Span, only: Collection[str] | None = None) -> bool:
        """Whether this base has served. A head that no longer builds raises `BuildFailed`."""
        workspace = self.context.workspace
        stored = [one for one in self._verdicts(head, with_direct=True) if one.base == base.hash]
        if not workspace.revisions.is_available(base.hash):
            return any(one.span is span for one in stored)
        explained = self._explained(base, head) if span is Span.DRIFT else set()
        explained |= {series for series in workspace.series if series.case not in only} if only else set()
        for conditions in workspace.settings.conditions:
            alike = [one for one in stored if _is_under(one.comparison, conditions)]
            resumable = [(one, result) for one in alike for result in self._to_take_up(one)]
            judged = {
                _series(one, result)
                for one in alike
                if one.span is not Span.DIRECT
                for result in one.comparison.results
            }
            unsure = {_series(one, result) for one, result in resumable if one.span is not Span.DIRECT}
            settled = (judged - unsure) | explained
            settled |= self._needless_long_runs(head, span, settled)
            if not self._plan(conditions, settled).series:
                continue
            after = workspace.locator.build_commit(head.hash, head.name)
            try:
                before = workspace.locator.build_commit(base.hash, base.name)
            except (BuildFailed, BuildPostponed) as error:
                log.warning("%s", error)
                return False
            edited = edits.judged_before(workspace, head, workspace.series - judged)
            for fills_in, others in self._parts(head, edited):
                plan = self._plan(conditions, settled | others)
                if not plan.series:
                    continue
                changed = {series.case for series in edited}
                notes = (edits.note(case) for case, _ in plan.series if case.label in changed)
                plan = replace(plan, notes=(*plan.notes, *dict.fromkeys(notes)))
                comparison = self._measure(before, after, plan, conditions, resumable)
                earlier = [one for one in self._verdicts(head) if one.base == base.hash]
                alike = [one for one in earlier if _is_under(one.comparison, conditions)]
                self._store(base, head, span, comparison, alike, fills_in=fills_in)
        return True

    def _needless_long_runs(self, head: Commit, span: Span, settled: Collection[Series]) -> set[Series]:
        """Unless it was named, a long run is not added to a verdict on the typical call that stands already."""
        workspace = self.context.workspace
        found = {
            series
            for series in workspace.series
            if series.metric.leader and series.metric not in workspace.plan.metrics
            if series._replace(metric=series.metric.leader) in settled
        }
        file = workspace.result_file(head.hash)
        has_numbers = found and span is Span.STEP and file.exists()
        return found - results.read_measurement(file).points.keys() if has_numbers else found

    def _parts(self, head: Commit, edited: Mapping[Series, bool]) -> list[tuple[bool, set[Series]]]:
        """Whether each comparison to make only fills in, and what it leaves out.

        On a revision that was tracked before, only the findings of an edited case are news, unless they were known.
        """
        if head.hash not in self.tracked_before:
            return [(False, set())]
        news = {series for series, was_known in edited.items() if not was_known}
        return [(False, self.context.workspace.series - news), (True, news)]

    def _plan(self, conditions: Conditions, settled: Collection[Series]) -> Plan:
        workspace = self.context.workspace
        usual = workspace.settings.conditions[0]
        options = ["--variant", workspace.variant] if workspace.variant else []
        options += ["--dtype", conditions.dtype] if conditions.dtype != usual.dtype else []
        options += ["--device", conditions.device] if conditions.device != usual.device else []
        done = (one for one in settled if (one.dtype, one.device) == (conditions.dtype, conditions.device))
        return replace(
            workspace.plan,
            chosen=tuple(case for case in workspace.plan.chosen if conditions in workspace.conditions_for(case)),
            skip=frozenset((one.case, one.metric) for one in done),
            options=workspace.plan.options or tuple(options),
            known_to_run=frozenset(
                case.label for case in workspace.cases
            ),  # `track` looks at all its revisions together
        )

    def _measure(
        self,
        base: Build,
        head: Build,
        plan: Plan,
        conditions: Conditions,
        resumable: Sequence[tuple[StoredComparison, Result]],
    ) -> Comparison:
        earlier = sorted((result for _, result in resumable), key=lambda result: result.pairs)  # the longest wins
        timings = max((_timings(one.comparison) for one, _ in resumable), default=0)
        workspace = self.context.workspace
        made = self.comparer(
            base,
            head,
            plan,
            conditions,
            workspace.settings.track_rules,
            progress=self.progress,
            earlier=earlier,
            least_timings=timings,
            on_alarm=alarms.announcer(workspace.settings.accept, [case.label for case in plan.cases], head.name),
        )
        # A follow-up may have found what is known already.
        return replace(made, results=tuple(one for one in made.results if (one.case, one.metric) not in plan.skip))

    def _to_take_up(self, stored: StoredComparison) -> Iterator[Result]:
        """All the pairs of a direct comparison, and those of an unsure result that the budget now allows more."""
        workspace, comparison = self.context.workspace, stored.comparison
        cases = {case.label: case for case in workspace.cases}
        if comparison.machine.name != this_machine().name:
            return
        for result in comparison.results:
            if not can_resume(result) or result.case not in cases:
                continue
            if stored.span is Span.DIRECT:
                yield result
            elif result.verdict is Verdict.UNSURE:
                evidence = Evidence(
                    cases[result.case], result.metric, workspace.settings.track_rules, _timings(comparison)
                )
                evidence.resume(result)
                if evidence.wants_pairs:
                    yield result

    def _store(
        self,
        base: Commit,
        head: Commit,
        span: Span,
        comparison: Comparison,
        earlier: Sequence[StoredComparison],
        *,
        fills_in: bool,
    ) -> None:
        """A result that has had more pairs leaves the file that it was in."""
        workspace = self.context.workspace
        stored = StoredComparison(
            base=base.hash,
            head=head.hash,
            environment=workspace.environment,
            span=span,
            judged_at=time.time(),
            comparison=comparison,
            reported=False,
            fills_in=fills_in,
        )
        verdict_files.save_verdicts(workspace.results_dir, stored)
        renewed = {(result.case, result.metric) for result in comparison.results}
        for old in earlier:
            file = verdict_files.verdicts_file(workspace.results_dir, old)
            rest = tuple(result for result in old.comparison.results if (result.case, result.metric) not in renewed)
            if len(rest) == len(old.comparison.results) or file == verdict_files.verdicts_file(
                workspace.results_dir, stored
            ):
                continue
            if rest:
                verdict_files.save_verdicts(
                    workspace.results_dir, replace(old, comparison=replace(old.comparison, results=rest))
                )
            else:
                file.unlink()
        self.comparisons.append(accept.apply(comparison, workspace.settings.accept))

    def _verdicts(self, head: Commit, *, with_direct: bool = False) -> Iterator[StoredComparison]:
        workspace = self.context.workspace
        every = verdict_files.all_verdicts(workspace.results_dir, head.hash, with_direct=with_direct)
        return (one for one in every if one.environment == workspace.environment)

    def _explained(self, base: Commit, head: Commit) -> set[Series]:
        """A series with a known change on the way needs no baseline: it would be found again."""
        history = self.context.workspace.history
        between = history[history.index(base) + 1 : history.index(head) + 1]
        changes = [
            change for commit in between for one in self._verdicts(commit) for change in standings.changes_in(one)
        ]
        other_outputs = {change.series.case for change in changes if change.result.output_change}
        known = {change.series for change in changes if change.result.verdict is not Verdict.BETTER}
        return known | {series for series in self.context.workspace.series if series.case in other_outputs}


def _recoveries(entry: standings.Entry) -> list[str]:
    if entry.is_wrong:
        return [change.verdicts.head for change in entry.later]
    return [entry.fixed_by] if entry.is_broken and entry.fixed_by else []


def _is_under(comparison: Comparison, conditions: Conditions) -> bool:
    return (comparison.dtype, comparison.device) == (conditions.dtype, conditions.device)


def _series(stored: StoredComparison, result: Result) -> Series:
    return Series(result.case, stored.comparison.dtype, stored.comparison.device, result.metric)


def _timings(comparison: Comparison) -> int:
    return sum(
        not (result.metric.meter.repeats_exactly or result.metric.meter.is_long) for result in comparison.results
    )
