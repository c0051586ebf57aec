"""The entry of every measuring process: ties it to its driver, then runs a module or a script."""

import contextlib
import importlib
import os
import runpy
import sys
from pathlib import Path

from opperf_lib.measure import quick_import
from opperf_lib.system import process_tree


def main() -> None:
    _, driver, *sys.argv = sys.argv
    process_tree.go_on_under_a_keeper(int(driver))
    target = sys.argv[0]
    if target.endswith(".py"):
        sys.path.insert(0, str(Path(target).parent))  # as Python does for a script
        is_asvs = "OPPERF_WORKSPACE_AXES" in os.environ
        if is_asvs:
            with contextlib.suppress(Exception):  # asv will meet the same error, and report it
                quick_import.import_mxnet()
            importlib.import_module("opperf_lib.measure.users_code.asv_script").prepare(*sys.argv[1:3])
        runpy.run_path(target, run_name="__main__")
    else:
        runpy.run_module(target, run_name="__main__")


if __name__ == "__main__":
    main()
