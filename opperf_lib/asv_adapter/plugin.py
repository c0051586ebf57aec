"""The asv plugin. Importing it defines the environment type and applies the patches."""

import gc
import logging
import sys
import traceback
from dataclasses import replace
from pathlib import Path
from typing import Any

from asv import util
from asv.commands import Command
from asv.console import log

from opperf_lib.asv_adapter import publishing
from opperf_lib.asv_adapter.patches import (  # noqa: F401
    charts,
    continuous,
    existing,
    following,
    github_pages,
    running,
    showing,
    storing,
    tables,
)
from opperf_lib.asv_adapter.patches.wrapping import wrap
from opperf_lib.asv_adapter.session import session
from opperf_lib.builds.packages import pythons
from opperf_lib.errors import INTERRUPTED, OpperfError, explain
from opperf_lib.runner.machine import this_machine
from opperf_lib.workspace import asv_environment, config
from opperf_lib.workspace.workspace import Workspace


class _AsvLog(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        (log.warning if record.levelno >= logging.WARNING else log.info)(record.getMessage())


def setup() -> None:
    """asv calls this after it has read the configuration, and before it runs the command."""
    gc.freeze()  # or each collection, and the exit, would go through all that was imported
    ours = logging.getLogger("opperf_lib")
    ours.setLevel(logging.INFO)
    ours.handlers, ours.propagate = [_AsvLog()], False
    for command in util.iter_subclasses(Command):
        if command.__name__ == "Continuous":
            wrap(command, "run_from_conf_args")(_as_a_gate)
        elif command.__name__ not in ("Quickstart", "Preview", "Publish"):
            wrap(command, "run_from_conf_args")(_in_workspace)
        elif command.__name__ == "Publish":
            wrap(command, "run_from_conf_args")(lambda _, conf, args: _in_workspace(_publish, conf, args))


def _as_a_gate(run: Any, conf: Any, args: Any) -> Any:
    """asv exits 1 on an error, as it does on a regression."""
    try:
        return _in_workspace(run, conf, args)
    except util.UserError as error:
        log.error(str(error))
    except Exception:
        log.error(traceback.format_exc())
    return continuous.COULD_NOT_MEASURE


def _in_workspace(run: Any, conf: Any, args: Any) -> Any:
    try:
        workspace = Workspace.load(Path(args.config or config.FILE_NAME))
        workspace = _on_the_python_asked_for(workspace, args)
        measures = hasattr(args, "launch_method")
        # One sample of a cold call must not replace real results.
        keeps_results = not (getattr(args, "quick", False) or getattr(args, "dry_run", False))
        if measures:
            args.parallel = 1
        elif getattr(args, "revision1", None) and (workspace.results_dir / this_machine().name).exists():
            args.machine = args.machine or this_machine().name
        # These two follow one benchmark in one environment: the usual one, unless -E names a variant's.
        follows_one = hasattr(args, "invert") or hasattr(args, "gui")
        variants = [workspace] if follows_one and not args.env_spec else []
        with session(workspace, conf, measures=measures, keeps_results=keeps_results, variants=variants):
            return run(conf, args)
    except (KeyboardInterrupt, util.UserError) as error:
        if not isinstance(error.__context__ if isinstance(error, util.UserError) else error, KeyboardInterrupt):
            raise
        log.error("Interrupted.")
        sys.exit(INTERRUPTED)
    except (OpperfError, OSError) as error:
        raise util.UserError(explain(error)) from None
    except util.ProcessError as error:
        past_a_failure = "asv cannot go on past a commit that does not build; `opperf bisect` can."
        raise util.UserError(past_a_failure if error.args[0] == "build" else f"{error}\n{error.stderr}") from None


def _on_the_python_asked_for(workspace: Workspace, args: Any) -> Workspace:
    """asv turns `--python 3.12` into the environment `:3.12`."""
    given = getattr(args, "env_spec", None) or []
    ours = {spec: spec.partition(":")[2] for spec in given if spec.startswith((":", "opperf:"))}
    if not (python := asv_environment.one_python(list(ours.values()), "--python")):
        return workspace
    args.env_spec = [spec for spec in given if spec not in ours]
    return replace(workspace, settings=workspace.settings.on(pythons.settled(python, Path())))


def _publish(conf: Any, args: Any) -> None:
    conf.html_dir = args.html_dir or conf.html_dir
    log.info(f"The site is at {publishing.publish(conf, args.range, log.warning).as_uri()}")
