"""Programs written against earlier versions keep their imports."""

import subprocess
import sys

import pytest

from opperf_lib.released import paths

pytestmark = pytest.mark.no_mxnet

_NEED_MXNET = ("measure.",)


def test_every_old_module_and_name_imports_in_each_form():
    lines = []
    for old, new in paths.MOVED.items():
        package, _, module = f"opperf_lib.{old}".rpartition(".")
        lines += [f"from {package} import {module} as found", f"import opperf_lib.{old}, opperf_lib.{new}"]
        lines += [f"assert found is opperf_lib.{old} is opperf_lib.{new}"]
    for module, names in paths.RENAMED.items():
        if not module.startswith(_NEED_MXNET):
            lines += [f"from opperf_lib.{module} import {', '.join(names)}"]
    lines += ["from opperf_lib.builds.recipe import NATIVE_PATHS", "assert 'src' in NATIVE_PATHS"]
    subprocess.run([sys.executable, "-c", "\n".join(lines)], check=True)


def test_the_first_request_still_chooses_cases_and_conditions():
    from opperf_lib.cli.request import Request

    request = Request(None, "core", (), ("relu",), metrics=("time_forward",), dtype="float64", threshold="10%")
    assert {(case.operator, metric) for case, metric in request.plan(None).series} == {("relu", "time_forward")}
    assert (request.conditions.dtype, request.rules.threshold) == ("float64", 0.1)
