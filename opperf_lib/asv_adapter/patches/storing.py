"""Changes how asv stores results, so that none is lost and each gap has its reason."""

import itertools
import json
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from asv import results, util

from opperf_lib.archive import note_files
from opperf_lib.archive.results import Series, series_of
from opperf_lib.asv_adapter.context import Context
from opperf_lib.asv_adapter.patches.wrapping import wrap
from opperf_lib.records import REASON_MARK, NoResult, Reason, Status
from opperf_lib.system import files


@wrap(util, "write_json")
def _write_whole(_: Any, path: str, data: Any, api_version: int | None = None, compact: bool = False) -> None:
    """asv writes in place, so a kill or a full disk would truncate a result."""
    data = data if api_version is None else {**data, "version": api_version}
    text = json.dumps(data) if compact else json.dumps(data, indent=4, sort_keys=True)
    # The site is built in a folder of its own and swapped in, which saves a sync for each chart.
    if Path(path).resolve().is_relative_to(Context.current.workspace.results_dir.resolve()):
        files.write_whole(Path(path), text)
    else:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(text, encoding="utf-8")


@wrap(results.Results, "add_result")
def _add_without_loss(
    add: Any, stored: Any, benchmark: Any, result: Any, selected_idx: Any = None, **options: Any
) -> None:
    """asv would drop stored values that are no longer listed, mark newly listed ones as failed,
    and erase the samples of all but the selected."""
    name, params = benchmark["name"], benchmark["params"]
    measured = series_of(name, params)
    selected: Sequence[int] = range(len(measured)) if selected_idx is None else selected_idx
    known = name in stored.get_result_keys({name: benchmark}) and len(stored.get_result_params(name)) == len(params)
    is_of_a_build = stored.commit_hash and stored.env_name == Context.current.workspace.environment
    if known and is_of_a_build and stored.commit_hash not in Context.current.checked:
        # It did not build this time, which is no reason to lose what it gave before.
        earlier = stored.get_result_value(name, params)
        selected = [at for at in selected if earlier[at] is None or math.isnan(earlier[at])]
    old_params = stored.get_result_params(name) if known else [[] for _ in params]
    union = [list(dict.fromkeys([*new, *old])) for new, old in zip(params, old_params, strict=True)]
    place = {series: at for at, series in enumerate(series_of(name, union))}
    values: list[Any] = [math.nan] * len(place)
    samples, numbers = [None] * len(place), [None] * len(place)
    for at in selected:
        to = place[measured[at]]
        values[to], samples[to], numbers[to] = result.result[at], result.samples[at], result.number[at]
    untouched = set(series_of(name, old_params) if known else ()) - {measured[at] for at in selected}
    replaced = {at for series, at in place.items() if series not in untouched}
    widened = result._replace(result=values, samples=samples, number=numbers)
    add(stored, benchmark | {"params": union}, widened, selected_idx=replaced, **options | {"record_samples": True})
    _prefer_best_sample(stored, name, union, replaced)
    if is_of_a_build:
        _note_gaps(stored.commit_hash, params, result, {at: measured[at] for at in selected})
    Context.current.command.after_result(stored)


def _prefer_best_sample(stored: Any, name: str, params: list[list[str]], places: set[int]) -> None:
    """A busy machine only ever adds time, so the best sample repeats far better than asv's median."""
    for at, samples in enumerate(stored.get_result_samples(name, params)):
        if samples and at in places:
            stored._results[name][at] = min(samples)


def _note_gaps(commit: str, params: list[list[str]], result: Any, attempted: dict[int, Series]) -> None:
    """In asv's file, a skipped case looks like one never chosen, and a failure has no reason."""
    context = Context.current
    if commit not in context.checked:  # it did not build, which is already noted
        return
    notes = note_files.load_notes(context.workspace.result_file(commit))
    before = notes.gaps if notes else {}
    gaps, combinations = dict(before), list(itertools.product(*params))
    printed = dict(block.partition("\n")[::2] for block in result.stderr.split("For parameters: ")[1:])
    for at, series in attempted.items():
        gaps.pop(series.key, None)
        if (value := result.result[at]) is None or value != value:
            text = printed.get(", ".join(combinations[at]), result.stderr).strip()
            gaps[series.key] = _gap_in(text, Status.FAILED if value is None else Status.SKIPPED)
    if gaps != before or (notes and notes.build_error):
        context.note(commit, gaps=gaps, build_error=None)


def _gap_in(printed: str, status: Status) -> NoResult:
    if marked := re.search(f"{re.escape(REASON_MARK)}({'|'.join(Reason)}): (.*)", printed):
        return NoResult(status, marked[2], Reason(marked[1]))
    if last_line := printed.rpartition("\n")[2][:300]:
        return NoResult(status, last_line, Reason.RAISED if status is Status.FAILED else Reason.UNSUPPORTED)
    return NoResult(status, "the process crashed", Reason.CRASHED)
