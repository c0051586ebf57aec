"""Records what a run is about to measure under, and tells the user where that starts or continues a series."""

import logging
from dataclasses import replace

from opperf_lib import catalog
from opperf_lib.archive import identities, merged
from opperf_lib.system import variables
from opperf_lib.workspace.workspace import Workspace

log = logging.getLogger(__name__)


def record(workspace: Workspace, *, quietly: bool = False) -> None:
    known, environment = identities.load(workspace.results_dir), workspace.environment
    if not quietly:
        _tell_of_variables(workspace, is_recorded=environment in known.variables)
    for case in workspace.cases:
        earlier, mark, _ = case.label.rpartition("@")
        if mark and earlier in known.contents and case.label not in known.contents and not catalog.is_built_in(case):
            log.warning('"%s" is not the case that it was, so it starts a new series as "%s"', earlier, case.label)
    updated = replace(known, variables=known.variables | {environment: workspace.series_variables})
    if (updated := updated.with_cases(workspace.cases)) != known:
        identities.save(workspace.results_dir, updated)
    identities.record_versions(workspace.results_dir, workspace.cases)
    merged.allow(workspace.results_dir)


def _tell_of_variables(workspace: Workspace, *, is_recorded: bool) -> None:
    conditions, environment = workspace.settings.conditions[0], workspace.environment
    listed = variables.listed(conditions.variables)
    if not is_recorded and workspace.has_results_in(environment):
        log.warning("The series of %s recorded no variables so far. They go on under %s", environment, listed or "none")
    elif listed:
        log.info("Measuring under %s, in the series of %s", listed, environment)
    for name, value in variables.overruling(conditions.variables, conditions.threads):
        log.warning('%s=%s overrules "threads": %d', name, value, conditions.threads)
