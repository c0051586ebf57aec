"""The asv environment: a commit becomes a build, and asv's scripts run inside that build."""

import json
from typing import Any

from asv import util
from asv.console import log
from asv.environment import Environment

from opperf_lib.asv_adapter.context import Context
from opperf_lib.builds import environment
from opperf_lib.builds.build import Build
from opperf_lib.errors import BuildFailed

VARIANT_KEY = "OPPERF_VARIANT"  # the axis of asv's matrix that tells an environment which variant it is


class BuildEnvironment(Environment):  # type: ignore[misc]
    """Installs nothing: each build has its own folder, so the wrong one cannot linger."""

    tool_name = "opperf"

    def __init__(self, conf: Any, python: str, requirements: Any, tagged_env_vars: Any) -> None:
        self.build: Build | None = None
        self._commit: str | None = None
        variant = tagged_env_vars.get(("nobuild", VARIANT_KEY))
        self.context = next(one for one in Context.current.command.contexts if one.workspace.variant == variant)
        super().__init__(conf, self.context.workspace.additions.minor or environment.PYTHON, {}, {})

    @property
    def name(self) -> str:
        return self.context.workspace.environment

    dir_name = name

    @property
    def env_vars(self) -> dict[str, str]:
        """asv's charts tell series apart by these, not by the environment's name."""
        return {"OPPERF_ENVIRONMENT": self.name}

    @property
    def installed_commit_hash(self) -> str | None:
        return self._commit

    def create(self) -> None:
        environment.measuring_python()

    def install_project(self, conf: Any, repo: Any, commit_hash: str) -> None:
        Context.current = self.context
        self.build = self._commit = None
        try:
            self.build, self._commit = self.context.build(commit_hash), commit_hash
        except BuildFailed as error:
            log.error(str(error))
            raise util.ProcessError(["build", commit_hash], 1, "", str(error)) from None

    def run(self, args: list[str], **kwargs: Any) -> Any:
        if self.build is None:
            raise util.UserError("no commit has been built yet")
        return run_in_build(self.build, self.context, args, kwargs)


def run_in_build(build: Build, context: Context, args: list[str], options: dict[str, Any]) -> Any:
    variables = build.environment(context.workspace.settings.conditions[0], context.lanes)
    loaded = {case.module for case in context.command.users_benchmarks or () if not case.gap}
    variables |= {
        "ASV_PYTHONPATH": variables["PYTHONPATH"],  # or asv's script would take PYTHONPATH off the search path
        "OPPERF_WORKSPACE_AXES": context.axes,
        "OPPERF_BENCHMARK_MODULES": json.dumps(sorted(module for module in loaded if module is not None)),
    }
    return util.check_output(build.command(*args), **options | {"env": variables})
