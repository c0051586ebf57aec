"""Changes `asv find` and `asv profile`, which follow one benchmark."""

from types import SimpleNamespace
from typing import Any

from asv import runner, util
from asv.benchmarks import Benchmarks
from asv.commands import find as find_command
from asv.environment import get_environments
from asv.repo import get_repo
from asv.results import Results

from opperf_lib.asv_adapter.patches.wrapping import wrap

# `asv profile` would use only a Python of its own version, though a profile reads the same in any.
wrap(util, "env_py_is_sys_version")(lambda *_: True)


@wrap(Results, "get_profile")
def _say_why_there_is_none(get: Any, stored: Any, name: str) -> Any:
    if not stored.has_profile(name):
        raise util.UserError(f"{name} failed or was skipped, so it has no profile.")
    return get(stored, name)


@wrap(find_command.Find, "run")
def _find_what_is_worse(find: Any, conf: Any, range_spec: str, bench: str, **options: Any) -> Any:
    """asv takes every rise for a regression. It looks for the benchmarks only once, so this costs nothing."""
    repo = get_repo(conf)
    if commits := repo.get_hashes_from_range(range_spec):
        environments = list(get_environments(conf, options["env_spec"]))
        found = Benchmarks.discover(conf, repo, environments, commits[::-1], regex=bench)
        followed = [found[bench]] if bench in found else found.values()
        if any(one.get("higher_is_better") for one in followed):
            find_command.run_benchmarks = _with_values_negated
    return find(conf, range_spec, bench, **options)


def _with_values_negated(*args: Any, **options: Any) -> Any:
    """Only the search sees them so. `--invert` would find the same commit, but call it an improvement."""
    stored = runner.run_benchmarks(*args, **options)

    def negated(name: str, params: Any) -> list[float | None]:
        return [value and -value for value in stored.get_result_value(name, params)]

    return SimpleNamespace(save=stored.save, errcode=stored.errcode, get_result_value=negated)
