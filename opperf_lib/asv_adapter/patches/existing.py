"""Has `--python=same` and `-E existing:PYTHON` measure that Python's own MXNet, as any build is measured."""

from pathlib import Path
from typing import Any

from asv.environment import ExistingEnvironment

from opperf_lib.asv_adapter.context import Context
from opperf_lib.asv_adapter.environment import run_in_build
from opperf_lib.asv_adapter.patches.wrapping import wrap
from opperf_lib.builds.build import Build
from opperf_lib.errors import BuildFailed, CannotMeasure
from opperf_lib.records import Conditions
from opperf_lib.runner.pool import WorkerPool

ExistingEnvironment.context = property(lambda _: Context.current.command.contexts[0])
ExistingEnvironment.build = None


@wrap(ExistingEnvironment, "create")
def _check_its_mxnet(_: Any, environment: Any) -> None:
    if environment.build:
        return
    build = Build(environment._executable, Path(environment._executable), package=None)
    try:
        with WorkerPool(build, Conditions()) as pool:
            pool.wait_for_import()
    except BuildFailed as error:
        raise CannotMeasure(f"{error}\nWithout --python=same or -E, asv measures the workspace's own builds.") from None
    environment.build = build


@wrap(ExistingEnvironment, "run")
def _run(_: Any, environment: Any, args: list[str], **options: Any) -> Any:
    return run_in_build(environment.build, environment.context, args, options)
