"""Lists the user's own benchmarks for asv, whose own discovery would lose every file with the first that fails."""

import logging
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from opperf_lib.archive import results
from opperf_lib.builds.build import Build
from opperf_lib.catalog import benchmark_files, code
from opperf_lib.catalog.code import CodeCase
from opperf_lib.errors import BuildFailed, BuildPostponed
from opperf_lib.records import Conditions, Status
from opperf_lib.runner import discovery
from opperf_lib.runner.pool import DEFAULT_TIMEOUT
from opperf_lib.workspace.workspace import Workspace

log = logging.getLogger(__name__)

_MOST_BUILDS = 2  # each may mean a compile


def listed_by(
    workspace: Workspace, builds: Iterable[Callable[[], Build]], *, until_all_load: bool = False
) -> tuple[CodeCase, ...]:
    """What the first two that work list. A file that none can load keeps the benchmarks that it had, and they fail."""
    conditions = Conditions(env=workspace.settings.conditions[0].env)
    timeout = float(workspace.asv.get("default_benchmark_timeout") or DEFAULT_TIMEOUT)
    listings = []
    for build in builds:
        try:
            listings.append(discovery.benchmarks_in(workspace.benchmark_dir, build(), conditions, timeout))
        except (BuildFailed, BuildPostponed):  # measuring it will say so
            continue
        if len(listings) == _MOST_BUILDS or (until_all_load and not any(map(_has_failed, listings[-1]))):
            break
    cases: list[CodeCase] = []
    for case in benchmark_files.merged(listings):
        if case.gap:
            log.warning("%s: %s", case.label, case.gap.reason)
        cases += (_has_failed(case) and _remembered(workspace, case.module)) or [case]
    return code.cases_in(workspace.benchmark_dir, as_asv_lists(cases))


def as_asv_lists(cases: Sequence[CodeCase]) -> list[dict[str, Any]]:
    """Of two builds that give a benchmark other parameters, the first counts."""
    described: dict[str, code.Described] = {}
    for case in cases:
        described.setdefault(case.benchmark, case.described)
    return [dict(one) for one in described.values()]


def _has_failed(case: CodeCase) -> bool:
    return case.gap is not None and case.gap.status is Status.FAILED


def _remembered(workspace: Workspace, module: str | None) -> Sequence[CodeCase]:
    """They lose their `module`, so that no search for another benchmark imports it."""
    earlier = (
        {key: value for key, value in one.items() if key != "module"}
        for name, one in results.listed_benchmarks(workspace.results_dir).items()
        if name.startswith(f"{module}.") and one.get("module", module) == module and "gap" not in one
    )
    return code.cases_in(workspace.benchmark_dir, earlier)
