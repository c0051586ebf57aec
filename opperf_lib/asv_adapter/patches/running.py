"""Changes which benchmarks asv runs, on what machine, and how it starts them."""

import functools
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from asv import machine, runner, util
from asv.benchmarks import Benchmarks
from asv.commands import run as run_command
from asv.console import log

from opperf_lib.archive import identities
from opperf_lib.archive.results import is_ours, series_of
from opperf_lib.asv_adapter import selecting, session, users_code
from opperf_lib.asv_adapter.context import Context
from opperf_lib.asv_adapter.patches.wrapping import wrap
from opperf_lib.builds.build import Build
from opperf_lib.catalog import benchmark_files, code
from opperf_lib.records import REASON_MARK, Status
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
        ours = discover(conf, repo, environments, commits, check=check)._all_benchmarks.values()
        users = users_code.as_asv_lists(_users_benchmarks(environments, commits))
        command.discovered = list({one["name"]: one for one in (*filter(_has_a_metric, ours), *users)}.values())
    chosen = Benchmarks(conf, command.discovered, regex=regex)
    own = selecting.cases_by_label({one["name"]: one for one in command.discovered})
    identities.record_versions(Path(conf.results_dir), (case for case in own.values() if case.own_benchmark))
    chosen.save()  # `asv find` would not
    command.by_pattern = bool(regex)
    selecting.narrow(chosen, by_pattern=command.by_pattern)
    return chosen


@wrap(Benchmarks, "__init__")
def _take_a_name_as_it_stands(make: Any, chosen: Any, conf: Any, benchmarks: Any, regex: Any = None) -> None:
    """asv would read the brackets around a benchmark's parameters as a group, and find nothing."""
    patterns = [regex] if isinstance(regex, str) else regex or []
    make(chosen, conf, benchmarks, regex=[code.as_pattern(pattern) for pattern in patterns])


def _users_benchmarks(environments: Any, commits: list[str | None]) -> Sequence[code.CodeCase]:
    """asv has just found a build that works. Of a run of several commits, the next is asked too."""
    context = Context.current
    if context.command.users_benchmarks is None and benchmark_files.has_users_code(context.workspace.benchmark_dir):
        working = next(one for one in environments if one.build)
        others = [commit for commit in commits[:2] if commit and commit != working.installed_commit_hash]
        builds: list[Callable[[], Build]] = [
            lambda: working.build,
            *(functools.partial(context.build, commit) for commit in others),
        ]
        context.command.users_benchmarks = users_code.listed_by(context.workspace, builds)
    return context.command.users_benchmarks or ()


def _has_a_metric(benchmark: Any) -> bool:
    name, params = benchmark["name"], benchmark["params"]
    if is_ours(name, params) and not series_of(name, params):
        log.warning(f"{name} is left out: opperf's classes take no other method. Move it to a class of your own.")
        return False
    return True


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


@wrap(runner.ForkServer, "close")
def _let_the_keeper_finish(close: Any, server: Any) -> None:
    """asv would kill the keeper with the server, before it has ended what the last benchmark left running."""
    server.server_proc.terminate()
    server.server_proc.wait()
    close(server)


@wrap(runner, "_run_benchmark_single_param")
def _keep_the_deadline(run: Any, benchmark: Any, *args: Any, **kwargs: Any) -> Any:
    """What the deadline cuts short must not be stored as a failure."""
    result = run(benchmark | {"timeout": min(benchmark["timeout"], deadline.seconds_left())}, *args, **kwargs)
    deadline.check()
    return result


@wrap(runner, "_run_benchmark_single_param")
def _answer_for_a_stand_in(run: Any, benchmark: Any, *args: Any, **kwargs: Any) -> Any:
    """A case that stands for a file which did not load has nothing to run."""
    if not (gap := benchmark.get("gap")):
        return run(benchmark, *args, **kwargs)
    failure = runner.fail_benchmark(benchmark, f"{REASON_MARK}{gap['code']}: {gap['reason']}")
    return failure if gap["status"] == Status.FAILED else failure._replace(result=[math.nan], errcode=0)
