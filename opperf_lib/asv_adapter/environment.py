"""The asv environment: a commit becomes a build, and asv's scripts run inside that build."""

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
        self._build: Build | None = None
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
        self._build = self._commit = None
        try:
            self._build, self._commit = self.context.build(commit_hash), commit_hash
        except BuildFailed as error:
            log.error(str(error))
            raise util.ProcessError(["build", commit_hash], 1, "", str(error)) from None

    def run(self, args: list[str], **kwargs: Any) -> Any:
        if self._build is None:
            raise util.UserError("no commit has been built yet")
        variables = self._build.environment(self.context.workspace.settings.conditions[0], self.context.lanes)
        # asv's script takes PYTHONPATH off the search path, unless it is repeated under this name.
        variables |= {"ASV_PYTHONPATH": variables["PYTHONPATH"], "OPPERF_WORKSPACE_AXES": self.context.axes}
        return util.check_output(self._build.command(*args), **kwargs | {"env": variables})
