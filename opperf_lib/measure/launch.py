"""The entry of every measuring process: ties it to its driver, then runs a module or a script."""

import contextlib
import functools
import importlib
import os
import runpy
import sys
from pathlib import Path

from opperf_lib.measure import heap, quick_import
from opperf_lib.system import host


def main() -> None:
    _, driver, *sys.argv = sys.argv
    host.die_with_parent(int(driver))
    os.register_at_fork(before=heap.fill_holes, after_in_child=functools.partial(host.die_with_parent, os.getpid()))
    target = sys.argv[0]
    if target.endswith(".py"):
        sys.path.insert(0, str(Path(target).parent))  # as Python does for a script
        is_asvs = "OPPERF_WORKSPACE_AXES" in os.environ
        if is_asvs:
            with contextlib.suppress(Exception):  # asv will meet the same error, and report it
                quick_import.import_mxnet()
        if is_asvs and sys.argv[1:2] == ["run"]:
            # asv would import a user's module alone, and so time it without the wait for MXNet's engine.
            importlib.import_module("opperf_lib.measure.benchmark")
        runpy.run_path(target, run_name="__main__")
    else:
        runpy.run_module(target, run_name="__main__")


if __name__ == "__main__":
    main()
