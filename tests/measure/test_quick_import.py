import json
import os
import shutil
import subprocess
from dataclasses import replace

import pytest

from opperf_lib.builds.releases import release_build
from opperf_lib.records import Conditions
from opperf_lib.runner.pool import WorkerPool
from tests.measure.asking import outputs
from tests.measure.test_workloads import RELU

DESCRIBE = """
import inspect, json, sys
from opperf_lib.measure import quick_import
if sys.argv[1] == "quick":
    quick_import.import_mxnet()
from opperf_lib.measure import registry
functions = registry._all_functions()
waiting = sum(function.__code__.co_filename == quick_import.__file__ for function in functions.values())
described = {}
for name, function in functions.items():
    if not inspect.isfunction(inspect.unwrap(function)):  # it borrows a numpy ufunc's name, which has no signature
        continue
    parameters = list(quick_import.signature(function).parameters)
    code = function.__code__
    described[name] = [parameters, code.co_code.hex(), code.co_names, function.__globals__["__name__"]]
print(json.dumps([waiting, described]))
"""
DOUBLE_RELU = """
def _make_wrapped(handle, name, func_name):
    import functools
    made = _make_ndarray_function(handle, name, func_name)
    return functools.wraps(made)(lambda *args, **kwargs: made(*args, **kwargs) * 2) if name == "relu" else made

_init_op_module('mxnet', 'ndarray', _make_wrapped)
"""


@pytest.mark.parametrize("tag", ["1.4.1", "1.9.1", "2.0.0b1"])
@pytest.mark.lengthy
def test_functions_wait_to_be_made_and_then_run_the_code_of_a_plain_import(tag):
    build = release_build(tag)
    (waiting, quick), (_, plain) = (
        json.loads(subprocess.check_output([build.python, "-P", "-c", DESCRIBE, how], env=build.search_environment()))
        for how in ("quick", "plain")
    )
    assert waiting > len(plain) / 2
    assert quick == plain


def test_a_fork_that_wraps_its_functions_is_measured_with_its_wrappers(tmp_path, pool):
    package = shutil.copytree(pool.build.package, tmp_path / "mxnet", copy_function=os.symlink)
    register = package / "ndarray/register.py"
    text = register.read_text().replace("_init_op_module('mxnet', 'ndarray', _make_ndarray_function)", DOUBLE_RELU)
    for file, content in ((register, text), (package / "__init__.py", (package / "__init__.py").read_text())):
        file.unlink()
        file.write_text(content)
    with WorkerPool(replace(pool.build, package=package), Conditions()) as fork:
        magnitudes = [outputs(one, RELU)[0].mean_magnitude for one in (pool, fork)]
    assert magnitudes[1] == pytest.approx(2 * magnitudes[0])
