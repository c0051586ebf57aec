"""Puts stored paired verdicts into the table that `asv compare` and `asv continuous` print."""

import itertools
import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from asv.commands import compare as compare_command
from asv.repo import get_repo
from asv.results import iter_results_for_machine_and_hash
from asv_runner.console import color_print

from opperf_lib.archive import verdict_files
from opperf_lib.archive.results import Series, series_of
from opperf_lib.asv_adapter import selecting
from opperf_lib.asv_adapter.context import Context
from opperf_lib.asv_adapter.patches.wrapping import wrap
from opperf_lib.compare import accept
from opperf_lib.compare.comparison import Result
from opperf_lib.compare.verdicts import Verdict
from opperf_lib.records import Reason
from opperf_lib.report import phrases
from opperf_lib.status import chaining
from opperf_lib.status.chaining import Chained

_UNPAIRED = " [unpaired]"
_ABSENT = (Reason.UNKNOWN_OPERATOR, Reason.UNSUPPORTED, Reason.NO_GRADIENT, Reason.DOES_NOT_FIT)
_BEFORE, _AFTER, _RATIO, _NAME = 1, 2, 3, 4  # columns of asv's table
_tabulate = compare_command.tabulate.tabulate

Paired = dict[tuple[str, Series], Result]  # by the name of the environment too


@dataclass(frozen=True)
class _Turned:
    """The samples of an unpaired row in which higher is better."""

    samples: Any


@dataclass
class _Table:
    """Feeds asv's table row by row. A paired row carries its result in the place of its samples."""

    conf: Any
    machine: str
    paired: Paired
    environments: Collection[str] | None
    only: Collection[tuple[str, Series]] | None
    turned: Collection[str] = ()  # the benchmarks in which higher is better
    unpaired: set[object] = field(default_factory=set)

    def rows(self, commit: str, side: str) -> Iterator[tuple[Any, ...]]:
        for stored in iter_results_for_machine_and_hash(self.conf.results_dir, self.machine, commit):
            if self.environments is None or stored.env_name in self.environments:
                for name in stored.get_all_result_keys():
                    yield from self._rows_of(stored, name, side)

    def _rows_of(self, stored: Any, name: str, side: str) -> Iterator[tuple[Any, ...]]:
        params, listed = stored.get_result_params(name), series_of(name, stored.get_result_params(name))
        getters = stored.get_result_value, stored.get_result_stats, stored.get_result_samples
        columns = [get(name, params) or itertools.repeat(None) for get in getters]
        for at, (combination, value, stats, samples) in enumerate(
            zip(itertools.product(*params), *columns, strict=False)
        ):
            key = (stored.env_name, listed[at]) if listed else None
            if self.only is not None and key not in self.only:
                continue
            if result := self.paired.get(key) if key else None:
                value, stats, samples = _value_of(result, side), None, result
            elif value is not None and math.isnan(value):  # it was never chosen
                continue
            else:
                self.unpaired.add((name, combination))
                samples = _Turned(samples) if name in self.turned else samples
            one_row = [[part] for part in combination]
            yield (
                name,
                one_row,
                [value],
                [stats],
                [samples],
                stored.benchmark_version.get(name),
                self.machine,
                stored.env_name,
            )


def _value_of(result: Result, side: str) -> float | None:
    """To asv, None is a failure and NaN a skip."""
    if result.verdict is Verdict.SKIPPED:
        return math.nan
    if (result.verdict, side) in ((Verdict.BROKEN, "head"), (Verdict.NEW, "base")):
        return math.nan if result.accepted else None
    value: float | None = getattr(result, side)
    return math.nan if value is None else value


@wrap(compare_command.Compare, "print_table")
def _print_with_verdicts(show: Any, conf: Any, before: str, after: str, *, machine: str, **options: Any) -> Any:
    repo, only, order = get_repo(conf), options.pop("only", None), options.pop("sort")
    paired = _chained_verdicts(machine, before, after) if only is None else {}
    paired |= _stored_verdicts(conf, machine, before, after)
    table = _Table(conf, machine, paired, options.pop("env_names", None), only)
    table.turned = {one.benchmark for one in Context.current.workspace.listed_benchmarks() if one.higher_is_better}
    names = options.pop("commit_names", None) or {one: repo.get_name_from_hash(one) for one in (before, after)}
    compare_command.tabulate = SimpleNamespace(tabulate=lambda rows, **how: _tabulate(_sorted(rows, order), **how))
    sides = {"resultset_1": table.rows(before, "base"), "resultset_2": table.rows(after, "head")}
    status = show(conf, before, after, machine=machine, commit_names=names, **sides, **options)
    if any(isinstance(result, Chained) for result in paired.values()):
        color_print(
            "\nRows marked [chained] join the paired steps between the two revisions, and give a time's 95% interval."
        )
    if table.unpaired:
        ends = " ".join(names[commit] or commit[:8] for commit in (before, after))
        color_print(f"\nRows marked{_UNPAIRED} were measured minutes apart. For verdicts, run: asv continuous {ends}")
    return status


def _stored_verdicts(conf: Any, machine: str, before: str, after: str) -> Paired:
    """The newest for each series, judged in either direction."""
    workspace, paired = Context.current.workspace, {}
    every = [
        one
        for commit in {before, after}
        for one in verdict_files.all_verdicts(Path(conf.results_dir), commit, with_direct=True)
    ]
    for stored in sorted(every, key=lambda one: one.judged_at):
        comparison = stored.comparison
        if comparison.machine.name != machine or {stored.base, stored.head} != {before, after}:
            continue
        for result in accept.apply(comparison, workspace.settings.accept, selecting.cases_by_label()).results:
            series = Series(result.case, comparison.dtype, comparison.device, result.metric)
            paired[stored.environment, series] = result if stored.head == after else _reversed(result)
    return paired


def _chained_verdicts(machine: str, before: str, after: str) -> Paired:
    timeline = Context.current.workspace.timeline()
    if before == after or not {before, after} <= timeline.position.keys():
        return {}
    found = chaining.between(timeline, timeline.position[before], timeline.position[after])
    return {
        (track.environment, series): accept.with_acceptance(result, timeline.acceptances, timeline.own_labels)
        for (track, series), result in found.items()
        if track.machine == machine
    }


def _reversed(result: Result) -> Result:
    """Swaps only what the table needs: which side is the better one follows from their values."""
    verdict = {Verdict.BROKEN: Verdict.NEW, Verdict.NEW: Verdict.BROKEN}.get(result.verdict, result.verdict)
    if verdict is Verdict.BROKEN and result.reason_code in _ABSENT:  # an older release does not have it yet
        return replace(result, base=result.head, head=None, verdict=Verdict.SAME)
    return replace(result, base=result.head, head=result.base, verdict=verdict, accepted=None)


@wrap(compare_command, "_is_result_better")
def _is_better_by_verdict(
    is_better: Any, one: float, other: float, ours: Any, theirs: Any, *args: Any, **kwargs: Any
) -> bool:
    if ours and isinstance(result := ours[1], Result):
        is_ahead = one < other if result.higher_is_worse else one > other
        return result.verdict in (Verdict.WORSE, Verdict.BETTER) and not result.accepted and is_ahead
    if ours and isinstance(ours[1], _Turned):
        one, other, ours, theirs = other, one, (theirs[0], theirs[1].samples), (ours[0], ours[1].samples)
    if other < 0:  # asv divides by the factor, which would put a negative number ahead of itself
        one, other = -other, -one
    return bool(is_better(one, other, ours, theirs, *args, **kwargs))


@wrap(compare_command, "unroll_result")
def _name_the_unpaired(unroll: Any, *args: Any) -> Iterator[tuple[Any, ...]]:
    for name, value, stats, samples in unroll(*args):
        yield name + _mark(samples), value, stats, samples


def _mark(result: object) -> str:
    if not isinstance(result, Chained):
        return "" if isinstance(result, Result) else _UNPAIRED
    interval = "" if result.is_exact else phrases.interval(result.size_interval)
    return f" [{', '.join(filter(None, ['chained', 'unsure' if result.verdict is Verdict.UNSURE else '', interval]))}]"


def _sorted(rows: list[list[str]], order: str) -> list[list[str]]:
    """asv sorts ratios as text, and names by the wrong column. It also gives a ratio to numbers that have none."""
    for row in rows:
        if row[_BEFORE].startswith("-") or row[_AFTER].startswith("-"):
            row[_RATIO] = "n/a"
    if order == "ratio":
        return sorted(
            rows, key=lambda row: math.inf if row[_RATIO] == "n/a" else float(row[_RATIO].lstrip("~")), reverse=True
        )
    return sorted(rows, key=lambda row: row[_NAME]) if order == "name" else rows
