"""Changes which benchmarks asv runs, on what machine, and how it starts and shows them."""

import math
from pathlib import Path
from typing import Any

from asv import machine, runner, util
from asv.benchmarks import Benchmarks
from asv.commands import run as run_command

from opperf_lib.archive import identities
from opperf_lib.archive.results import is_ours, series_of
from opperf_lib.asv_adapter import selecting, session
from opperf_lib.asv_adapter.context import Context
from opperf_lib.asv_adapter.patches.wrapping import wrap
from opperf_lib.runner.machine import this_machine
from opperf_lib.system import deadline


@wrap(machine.Machine, "load")
def _machine_from_hardware(_: Any, *args: Any, machine_name: str | None = None, **kwargs: Any) -> Any:
    """asv would ask questions, and start a new series with each hostname or kernel."""
    found = this_machine()
    if machine_name not in (None, found.name):
        raise util.UserError(f"--machine cannot rename this machine: its hardware names it {found.name}.")
    described = machine.Machine()
    vars(described).update(
        machine=found.name,
        os="Linux",
        arch=found.arch,
        cpu=found.cpu,
        num_cpu=str(found.cores),
        ram=f"{found.memory_gb}GB",
    )
    return described


@wrap(Benchmarks, "discover")
def _discover_and_select(
    discover: Any, conf: Any, repo: Any, environments: Any, commits: Any, regex: Any = None, check: bool = False
) -> Any:
    """With no --bench, asv would run every case that the classes list. It also looks anew each time."""
    command = Context.current.command
    if check or command.discovered is None:
        commits = [command.discovering_commit] if command.discovering_commit else commits
        command.discovered = list(discover(conf, repo, environments, commits, check=check)._all_benchmarks.values())
    chosen = Benchmarks(conf, command.discovered, regex=regex)
    own = selecting.cases_by_label({one["name"]: one for one in command.discovered})
    identities.record_versions(Path(conf.results_dir), (case for case in own.values() if case.own_benchmark))
    chosen.save()  # `asv find` would not
    command.by_pattern = bool(regex)
    selecting.narrow(chosen, by_pattern=command.by_pattern)
    return chosen


@wrap(run_command, "run_benchmarks")
def _run_the_variants_own(run: Any, benchmarks: Any, environment: Any, **options: Any) -> Any:
    """asv gives every environment the same benchmarks."""
    Context.current = environment.context
    own = selecting.for_variant(
        benchmarks, environment.context.workspace, by_pattern=environment.context.command.by_pattern
    )
    return run(own, environment, **options) if own else options["results"]


@wrap(runner, "get_spawner")
def _fork_where_it_is_sound(get: Any, environment: Any, folder: str, launch_method: str | None) -> Any:
    """asv has one launch method for all environments."""
    Context.current = environment.context
    return get(
        environment,
        folder,
        "spawn" if launch_method == "spawn" else session.launch_method(environment.context.workspace),
    )


@wrap(runner, "_run_benchmark_single_param")
def _keep_the_deadline(run: Any, benchmark: Any, *args: Any, **kwargs: Any) -> Any:
    """What the deadline cuts short must not be stored as a failure."""
    result = run(benchmark | {"timeout": min(benchmark["timeout"], deadline.seconds_left())}, *args, **kwargs)
    deadline.check()
    return result


@wrap(runner, "format_benchmark_result")
def _show_only_measured(show: Any, stored: Any, benchmark: Any) -> Any:
    """The table of a run would have a row of n/a for every case that was not chosen."""
    if not is_ours(benchmark["name"], benchmark["params"]):
        return show(stored, benchmark)
    listed = series_of(benchmark["name"], benchmark["params"])
    values = stored.get_result_value(benchmark["name"], benchmark["params"])
    shown = {
        repr(series.case)
        for series, value in zip(listed, values, strict=True)
        if value is None or not math.isnan(value)
    }
    cases, *other_axes = benchmark["params"]
    if not shown:
        return "skipped", None
    return show(stored, benchmark | {"params": [[case for case in cases if case in shown], *other_axes]})
