"""Sets the scene for any asv command in a workspace: locks, cores, repository and options."""

import contextlib
import tempfile
from collections.abc import Iterator
from typing import Any

from asv.config import Config

from opperf_lib.runner.machine import claim_lane_and_spare
from opperf_lib.tracking.environment import Context
from opperf_lib.tracking.workspace import Workspace


def asv_config(workspace: Workspace) -> Any:
    return Config.from_json(dict(workspace.asv))


def launch_method(workspace: Workspace) -> str:
    """A fork costs 7 ms and an import two seconds, but only one CPU thread survives a fork."""
    return "forkserver" if all(one.can_fork for one in workspace.settings.conditions) else "spawn"


@contextlib.contextmanager
def session(workspace: Workspace, conf: Any, *, measures: bool, keeps_results: bool = True) -> Iterator[Context]:
    with contextlib.ExitStack() as stack:
        stack.enter_context(contextlib.chdir(workspace.root))
        stack.enter_context(workspace.locked())
        workspace.own_cases  # noqa: B018 (a fault in a case file is named here, not inside a build)
        repository = workspace.locator.repository
        conf.repo, conf.dvcs = str(repository.path), "git"
        conf.branches = [
            name if name in repository.names() or not repository.find(f"origin/{name}") else f"origin/{name}"
            for name in conf.branches
        ]
        Context.current = context = Context(workspace, keeps_notes=keeps_results)
        if measures:
            context.lanes = stack.enter_context(claim_lane_and_spare(workspace.settings.conditions[0]))
        if not keeps_results:
            conf.results_dir = stack.enter_context(tempfile.TemporaryDirectory())
        yield context
