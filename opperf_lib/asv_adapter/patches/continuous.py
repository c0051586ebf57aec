"""Has `asv continuous` judge in pairs, and take its last line and exit code from the verdicts.

asv's own numbers are taken minutes apart, and on a busy machine they miss even a sevenfold slowdown.
"""

import argparse
import itertools
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from asv import util
from asv.commands import compare as compare_command
from asv.commands.continuous import Continuous
from asv.commands.run import Run
from asv.console import log
from asv.repo import NoSuchNameError, get_repo
from asv_runner.console import color_print

from opperf_lib.archive import verdict_files
from opperf_lib.asv_adapter import selecting
from opperf_lib.asv_adapter.context import Context
from opperf_lib.asv_adapter.patches.wrapping import wrap
from opperf_lib.compare import accept, gate
from opperf_lib.compare.comparison import Comparison
from opperf_lib.compare.trial import compare
from opperf_lib.compare.verdicts import Verdict
from opperf_lib.records import Metric
from opperf_lib.report import alarms, terminal
from opperf_lib.runner.plan import Plan
from opperf_lib.wording import counted

COULD_NOT_MEASURE = 2  # asv's exit code for a run that fails


@wrap(Continuous, "run")
def _continuous(_: Any, conf: Any, branch: str | None, base: str | None, **options: Any) -> int:
    """asv still measures both revisions for the history, but its numbers decide nothing."""
    threshold = _typed_threshold()
    before, after = _ends(conf, base, branch or conf.branches[0])
    table = {key: options.pop(key) for key in ("factor", "split", "only_changed", "sort", "use_stats")}
    # Interleaving would import each build five times, to steady numbers that no longer decide.
    options["interleave_rounds"] = bool(options["interleave_rounds"])
    Context.current.command.judges = True
    ran: dict[str, Any] = {}
    status = Run.run(conf, range_spec=[after, before], _returns=ran, **options)
    if "benchmarks" not in ran or any({before, after} - one.context.checked for one in ran["environments"]):
        return status or COULD_NOT_MEASURE  # nothing was chosen, or a revision does not build

    comparisons: list[Comparison] = []
    shown = set()
    for environment in ran["environments"]:
        workspace = environment.context.workspace
        own = selecting.for_variant(ran["benchmarks"], workspace, by_pattern=environment.context.command.by_pattern)
        chosen = [series for places in selecting.selected(own).values() for series in places.values()]
        comparisons += _judge(environment.context, Path(conf.results_dir), before, after, own, threshold)
        shown |= {(workspace.environment, series) for series in chosen}
    machine = ran["machine_params"]["machine"]
    compare_command.Compare.print_table(conf, before, after, machine=machine, only=shown, **table)
    return _conclude(comparisons, Context.current.workspace.settings.fail_on)


def _typed_threshold() -> float | None:
    """By the time that a plugin is loaded, asv has put its own default in the place of a missing --factor."""
    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument("--factor", "-f", type=float)
    factor: float | None = parser.parse_known_args(sys.argv[1:])[0].factor
    if factor is not None and not 1 < factor <= 11:
        raise util.UserError(f"--factor is a ratio above 1 and at most 11, such as 1.05, not {factor:g}.")
    return None if factor is None else round(factor - 1, 9)


def _ends(conf: Any, base: str | None, head: str) -> tuple[str, str]:
    repo = get_repo(conf)
    try:
        after = repo.get_hash_from_name(head)
        return repo.get_hash_from_name(base) if base else repo.get_hash_from_parent(after), after
    except NoSuchNameError as error:
        raise util.UserError(f"Unknown commit {error}") from None


def _judge(
    context: Context, results_dir: Path, before: str, after: str, benchmarks: Any, threshold: float | None
) -> Iterator[Comparison]:
    workspace, settings = context.workspace, context.workspace.settings
    rules = replace(settings.rules, threshold=threshold or settings.rules.threshold)
    names = {commit.hash: commit.name for commit in workspace.history}
    base, head = (workspace.locator.build_commit(commit, names.get(commit)) for commit in (before, after))
    cases = selecting.cases_by_label(benchmarks)
    chosen = [series for places in selecting.selected(benchmarks).values() for series in places.values()]
    for conditions in settings.conditions:
        wanted = {
            (one.case, one.metric)
            for one in chosen
            if conditions in workspace.conditions_for(cases[one.case])
            if cases[one.case].own_benchmark or (one.dtype, one.device) == (conditions.dtype, conditions.device)
        }
        if not wanted:
            continue
        labels = sorted({label for label, _ in wanted})
        unwanted = frozenset(itertools.product(labels, Metric)) - wanted
        plan = Plan(
            tuple(cases[label] for label in labels), tuple(Metric), skip=unwanted, known_to_run=frozenset(labels)
        )
        log.info(f"Judging {counted(len(wanted), 'result')} of {workspace.environment} in pairs")
        log.flush()
        comparison = compare(base, head, plan, conditions, rules, on_alarm=alarms.announcer(settings.accept, cases))
        stored = verdict_files.StoredComparison(
            base=before,
            head=after,
            environment=workspace.environment,
            span=verdict_files.Span.DIRECT,
            judged_at=time.time(),
            comparison=comparison,
        )
        verdict_files.save_verdicts(results_dir, stored)
        yield accept.apply(comparison, settings.accept, cases)


def _conclude(comparisons: Sequence[Comparison], fail_on: Sequence[str]) -> int:
    results = [result for comparison in comparisons for result in comparison.results]
    remarks = [note for comparison in comparisons for note in comparison.notes]
    for result in results:
        remarks += [f"{result.case} is accepted: {result.accepted}"] if result.accepted else []
        remarks += [f"{result.case} has a changed output: {result.output_change}"] if result.output_change else []
        remarks += [f"That is accepted for {result.case}: {result.output_accepted}"] if result.output_accepted else []
        if result.verdict is Verdict.BROKEN or result.intermittent:
            remarks.append(f"{result.case}: {result.intermittent or result.reason}")
    if unsure := sum(result.verdict is Verdict.UNSURE for result in results):
        remarks.append(f"Unsure, so neither cleared nor blamed: {unsure} of {len(results)} results.")
    for remark in ("", *dict.fromkeys(remarks)):
        color_print(terminal.plain(remark))
    faults = {
        "SOME BENCHMARKS HAVE CHANGED SIGNIFICANTLY.\nPERFORMANCE DECREASED.": any(one.is_alarm for one in results),
        "SOME BENCHMARKS ARE UNSURE.": unsure and "unsure" in fail_on,
        "SOME BENCHMARKS HAVE A CHANGED OUTPUT.": any(one.is_wrong for one in results),
    }
    if found := [words for words, is_found in faults.items() if is_found]:
        color_print("\n".join(found), "red")
        return int(any(gate.fails(result, fail_on) for result in results))
    if all(result.verdict is Verdict.SKIPPED for result in results):
        color_print("NO BENCHMARK RAN ON EITHER REVISION.", "red")
        return COULD_NOT_MEASURE
    if any(result.verdict is Verdict.BETTER for result in results):
        color_print("SOME BENCHMARKS HAVE CHANGED SIGNIFICANTLY.\nPERFORMANCE INCREASED.", "green")
    else:
        color_print("BENCHMARKS NOT SIGNIFICANTLY CHANGED.", "green")
    return 0
