"""Measures a second revision on the spare core, which halves the time of a backlog."""

import contextlib
import logging
import multiprocessing
import os
from collections.abc import Iterator
from typing import Any

from opperf_lib.asv_adapter.context import Context
from opperf_lib.asv_adapter.measuring import is_missing, measure_missing
from opperf_lib.builds.git import Commit
from opperf_lib.errors import OpperfError
from opperf_lib.runner.plan import ignore_progress
from opperf_lib.system import host


@contextlib.contextmanager
def measuring_ahead(context: Context, conf: Any, commit: Commit | None) -> Iterator[bool]:
    """While the block measures one revision, a fork measures this one. It gives whether the fork was started.

    asv keeps its state in globals, so a thread would not do. The fork reports nothing: the caller
    comes to its revision in turn, fills in whatever is still missing, and meets any error itself.
    """
    lanes = context.lanes
    if commit is None or len(lanes) < 2 or not is_missing(context.workspace, commit) or not _builds(context, commit):
        yield False
        return
    fork = multiprocessing.get_context("fork").Process(target=_measure, args=(context, conf, commit, os.getpid()))
    fork.start()
    context.lanes = lanes[:1]
    try:
        yield True
        fork.join()
    finally:
        context.lanes = lanes
        fork.kill()
        fork.join()


def _builds(context: Context, commit: Commit) -> bool:
    """The build is made before the fork, because installing takes locks that a fork cannot share."""
    try:
        context.build(commit.hash)
    except OpperfError:
        return False
    return True


def _measure(context: Context, conf: Any, commit: Commit, driver: int) -> None:
    host.die_with_parent(driver)
    logging.getLogger("opperf_lib").handlers = [logging.NullHandler()]
    context.lanes = context.lanes[1:]
    with contextlib.suppress(BaseException):
        measure_missing(context, conf, commit, ignore_progress)
