import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from opperf_lib.builds.environment import measuring_python
from opperf_lib.builds.releases import release_build
from tests.conftest import ROOT
from validation.stand_ins.planting import planted_copy

pytestmark = pytest.mark.xdist_group("classic")
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
CATEGORIES = """
import importlib, json, sys
found = {}
for module, function in (name.split(":") for name in sys.argv[2:]):
    run = getattr(importlib.import_module(f"{sys.argv[1]}.nd_operations.{module}"), function)
    found[function] = run(warmup=1, runs=1)
constants = vars(importlib.import_module(f"{sys.argv[1]}.rules.default_params"))
found["constants"] = {name: value for name, value in constants.items() if name.startswith(("DEFAULT_", "PARAMS_"))}
json.dump(found, open("found.json", "w"), default=str)
"""


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([*PIP, "wheel", "--no-deps", "--wheel-dir", folder, ROOT], check=True)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def installed(wheel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    subprocess.run([measuring_python(), "-m", "venv", "--without-pip", folder], check=True)
    subprocess.run([*PIP, "--python", folder / "bin/python", "install", "--no-deps", wheel], check=True)
    return folder


@pytest.fixture
def python_with(installed):
    """An environment with a release and the wheel, in which nothing needs PYTHONPATH."""

    def choose(tag):
        [packages] = installed.glob("lib/*/site-packages")
        [numpy_folder] = measuring_python().parents[1].glob("lib/*/site-packages")
        (packages / "a_mxnet.pth").write_text(f"{numpy_folder}\n{release_build(tag).package.parent}\n")
        return installed / "bin/python"

    return choose


def run(python, *arguments, cwd, **variables):
    clean = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    done = subprocess.run(
        [python, *arguments],
        cwd=cwd,
        env=clean | {"OMP_NUM_THREADS": "1"} | variables,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


def test_the_wheel_owns_no_file_of_a_top_level_benchmark_package(wheel):
    tops = {name.split("/")[0] for name in zipfile.ZipFile(wheel).namelist()}
    assert {top for top in tops if not top.endswith(".dist-info")} == {"opperf_lib", "opperf_classic.pth"}


@pytest.mark.parametrize("tag", ["1.9.1", "2.0.0b1"])
def test_opperfs_scripts_run_unchanged(python_with, tmp_path, tag):
    assert "all fine" in run(python_with(tag), Path(__file__).with_name("opperf_script.py"), cwd=tmp_path)


@pytest.mark.lengthy
def test_the_real_opperf_of_1_7_0_is_matched_and_still_wins_its_import(python_with, tmp_path):
    python = python_with("1.7.0")
    assert "opperf_lib" not in run(python, "-c", "import benchmark.opperf as old; print(old.__file__)", cwd=tmp_path)
    names = (
        "binary_operators:run_mx_binary_element_wise_operators_benchmarks",
        "binary_operators:run_mx_binary_misc_operators_benchmarks",
        "reduction_operators:run_mx_reduction_operators_benchmarks",
    )
    found = []
    for package in ("benchmark.opperf", "opperf_lib.classic"):
        run(python, "-c", CATEGORIES, package, *names, cwd=tmp_path)
        found.append(json.loads((tmp_path / "found.json").read_text()))
    old_constants, constants = (one.pop("constants") for one in found)
    assert set(old_constants.pop("PARAMS_OF_TYPE_NDARRAY")) <= set(constants["PARAMS_OF_TYPE_NDARRAY"])
    changed_by_opperf_since = {"DEFAULT_EPSILON", "DEFAULT_ACT_TYPE_ACTIVATION"}
    assert {name for name, value in old_constants.items() if constants[name] != value} == changed_by_opperf_since
    for function, theirs in found[0].items():
        for operator, records in theirs.items():
            for old, new in zip(records, found[1][function][operator], strict=True):
                assert old["inputs"] == new["inputs"]
                assert old.keys() <= new.keys()


@pytest.mark.lengthy
def test_a_crash_costs_one_operator(tmp_path):
    build = release_build("1.9.1")
    path = f"{planted_copy(tmp_path / 'copy', {'elemwise_mul': ('abort', 0)}, linked=True)}:{build.search_environment()['PYTHONPATH']}"
    run(
        build.python,
        "-c",
        CATEGORIES,
        "opperf_lib.classic",
        "binary_operators:run_mx_binary_element_wise_operators_benchmarks",
        cwd=tmp_path,
        PYTHONPATH=path,
    )
    found = json.loads((tmp_path / "found.json").read_text())["run_mx_binary_element_wise_operators_benchmarks"]
    assert found["elemwise_mul"][0]["reason"] == "crashed (Aborted)"
    assert found["elemwise_sub"][0]["avg_time_forward_elemwise_sub"] > 0


@pytest.mark.lengthy
def test_the_command_line_writes_a_report_and_refuses_to_overwrite_it(opperf, python_with, tmp_path):
    printed = run(
        python_with("1.9.1"),
        "-m",
        "benchmark.opperf.opperf",
        "--int64-tensor",
        "ON",
        "-f",
        "md",
        "-o",
        "r.md",
        cwd=tmp_path,
    )
    assert printed.startswith("0. ")
    assert "int64 tensors" in (tmp_path / "r.md").read_text()
    assert "exists already" in opperf("classic", "--build", "1.9.1", "-o", "r.md", expect=(2,)).stderr
    assert "no device gpu(1)" in opperf("classic", "--build", "1.9.1", "--ctx", "gpu(1)", expect=(3,)).stderr
