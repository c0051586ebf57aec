"""Sets the scene for any asv command in a workspace: locks, cores, repository and options."""

import contextlib
import json
import pickle
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from asv.config import Config

from opperf_lib import catalog
from opperf_lib.asv_adapter.context import AsvCommand, Context
from opperf_lib.asv_adapter.environment import VARIANT_KEY
from opperf_lib.builds import environment
from opperf_lib.runner.lanes import claim_lane_and_spare
from opperf_lib.workspace import recording
from opperf_lib.workspace.workspace import Workspace


def asv_config(workspace: Workspace) -> Any:
    return Config.from_json(dict(workspace.asv))


def launch_method(workspace: Workspace) -> str:
    """A fork costs 7 ms and an import two seconds, but only one CPU thread survives a fork."""
    return "forkserver" if all(one.can_fork for one in workspace.settings.conditions) else "spawn"


@contextlib.contextmanager
def session(
    workspace: Workspace,
    conf: Any,
    *,
    measures: bool,
    keeps_results: bool = True,
    variants: Sequence[Workspace] = (),
    is_nested: bool = False,
) -> Iterator[Context]:
    """Each of the `variants`, by default all of them and the usual conditions, becomes an environment of asv."""
    variants = variants or workspace.with_variants
    with contextlib.ExitStack() as stack:
        stack.enter_context(contextlib.chdir(workspace.root))
        stack.enter_context(workspace.locked())
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        axes = _axes([*workspace.with_variants, *variants], scratch / "cases")
        repository = workspace.locator.repository
        conf.repo, conf.dvcs = str(repository.path), "git"
        conf.branches = [
            name if name in repository.names() or not repository.find(f"origin/{name}") else f"origin/{name}"
            for name in conf.branches
        ]
        conf.pythons = [environment.PYTHON]  # asv would make an environment for each; the settings choose the real one
        conf.matrix = {"env_nobuild": {VARIANT_KEY: [one.variant for one in variants]}}
        command = AsvCommand()
        for variant in variants:
            context = Context(variant, keeps_notes=keeps_results, axes=axes, command=command)
            if measures:
                context.lanes = stack.enter_context(claim_lane_and_spare(variant.settings.conditions[0]))
            if measures and keeps_results:
                recording.record(variant, quietly=is_nested)
        Context.current = command.contexts[0]
        if not keeps_results:
            conf.results_dir = str(scratch / "results")
            Path(conf.results_dir).mkdir()
        yield Context.current


def _axes(variants: Sequence[Workspace], cases_file: Path) -> str:
    """What the asv classes list. asv looks only once, so it is that of all the variants together."""
    own = [case for one in variants for case in (*one.own_cases, *one.cases) if not catalog.is_built_in(case)]
    own = [case for case in own if not case.own_benchmark]  # asv finds those by itself
    cases_file.write_bytes(pickle.dumps(list({case.label: case for case in own}.values())))
    dtypes = dict.fromkeys(dtype for one in variants for dtype in one.settings.dtypes)
    devices = dict.fromkeys(device for one in variants for device in one.settings.devices)
    return json.dumps({"own_cases": str(cases_file), "dtypes": list(dtypes), "devices": list(devices)})
