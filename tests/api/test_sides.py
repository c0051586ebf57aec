import subprocess
from dataclasses import replace

import pytest

from opperf_lib import api
from opperf_lib.builds.releases import release_build
from opperf_lib.records import Conditions
from opperf_lib.report import output, phrases
from opperf_lib.system import variables
from tests.examples import comparison
from validation.commands import PROGRAMS

PEAK = {"op": "Pooling/max2d_32x3x64x64", "metric": "peakmem_forward", "pairs": 4}


def test_a_variable_reaches_one_side_and_the_report_names_it(monkeypatch, one_peak):
    monkeypatch.setenv("MXNET_CPU_TEMP_COPY", "4")
    found = api.compare("1.9.1", "1.9.1", head_env={"MXNET_MKLDNN_ENABLED": 0}, **PEAK)
    assert found.results[0].ratio == pytest.approx(2, rel=0.01)  # without oneDNN, max pooling keeps a second output
    assert found.base.variables["MXNET_CPU_TEMP_COPY"] == "4"
    assert found.base.variables.items() ^ found.head.variables.items() == {("MXNET_MKLDNN_ENABLED", "0")}
    assert "MXNET_MKLDNN_ENABLED" in found.head.variables
    assert r"1.9.1 (MXNET_MKLDNN_ENABLED=0) is worse than 1.9.1" in output.render(found, "md")
    assert "--head-env MXNET_MKLDNN_ENABLED=0" in phrases.command("compare", found, found.results[0])


def test_across_dtypes_outputs_that_differ_or_overflow_raise_no_alarm(tmp_path, one_peak):
    (tmp_path / "cases.toml").write_text(
        '[[case]]\noperator = "exp"\ninputs = { data = { shape = [512, 512], range = [20, 30] } }'
    )
    found = api.compare(
        "1.9.1", "1.9.1", head_dtype="float16", cases=tmp_path / "cases.toml", metric="peakmem_forward", pairs=4
    )
    [one] = found.results
    assert (one.verdict, one.ratio, one.output_change) == ("better", 0.5, None)


def test_the_last_of_a_repeated_option_wins_with_a_warning(opperf):
    done = opperf(
        "run", "1.9.1", "--op", "abs/1", "--metric", "peakmem_forward", "--dtype", "float32", "--dtype=float64"
    )
    assert "--dtype is given more than once" in done.stderr
    assert "--head-dtype" in done.stderr
    assert "8 B" in done.stdout


def test_only_the_settings_of_the_request_reach_a_measuring_process(monkeypatch):
    asked = Conditions().with_variables({"MXNET_ENGINE_TYPE": "NaiveEngine"})
    monkeypatch.setenv("MALLOC_TRIM_THRESHOLD_", "65536")  # as a Dask worker has it
    monkeypatch.setenv("MXNET_HOME", "/models")
    given = release_build("1.9.1").environment(asked)
    assert (given["MXNET_ENGINE_TYPE"], given["MXNET_HOME"]) == ("NaiveEngine", "/models")
    assert "MALLOC_TRIM_THRESHOLD_" not in given
    assert release_build("1.9.1").environment(Conditions())["MALLOC_TRIM_THRESHOLD_"] == "65536"


@pytest.mark.parametrize(
    ("name", "starts_a_series"),
    [
        *(
            (name, True)
            for name in (
                "MXNET_ENGINE_TYPE",
                "OMP_WAIT_POLICY",
                "DNNL_MAX_CPU_ISA",
                "OPENBLAS_CORETYPE",
                "MALLOC_ARENA_MAX",
                "LD_PRELOAD",
            )
        ),
        *(
            (name, False)
            for name in (
                "MXNET_HOME",
                "MXNET_LIBRARY_PATH",
                "DNNL_VERBOSE",
                "MXNET_STORAGE_FALLBACK_LOG_VERBOSE",
                "MXNET_API_TOKEN",
                "LANG",
            )
        ),
    ],
)
def test_a_path_or_a_log_level_starts_no_series(monkeypatch, name, starts_a_series):
    monkeypatch.setenv(name, "1")
    assert (name in dict(variables.of_a_series(Conditions().variables))) is starts_a_series


def test_a_variable_that_overrules_the_threads_is_named_and_is_not_undone_by_a_fork():
    two = Conditions(env=(("MXNET_OMP_MAX_THREADS", "2"),))
    assert "MXNET_OMP_MAX_THREADS=2 overrules --threads 1." in phrases.setting(comparison(), two)
    assert not two.can_fork
    assert not any("overrules" in line for line in phrases.setting(comparison(), replace(two, threads=2)))


IN_A_NOTEBOOK = """
import asyncio, logging, sys
sys.path += sys.argv[1:]
import mxnet
from opperf_lib import api

async def cell():
    return api.run("1.9.1", op="abs/1", metric="peakmem_forward")

assert "<td>abs/1</td><td>4 B</td>" in asyncio.run(cell())._repr_html_()
api.list_cases(op="abs")
assert "asv" not in sys.modules
"""


@pytest.mark.lengthy
def test_the_api_is_silent_beside_mxnet_and_an_event_loop_and_needs_no_asv():
    build = release_build("1.5.1")  # later ones do not import beside the driver's numpy
    paths = [build.package.parent, *build.python.parents[1].glob("lib/*/site-packages")]
    done = subprocess.run(
        [PROGRAMS["opperf"][0], "-W", "ignore", "-c", IN_A_NOTEBOOK, *paths], capture_output=True, text=True
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_the_api_raises_in_place_of_exit_codes(faulty, tmp_path):
    with pytest.raises(api.BadInput, match='Did you mean "relu"'):
        api.run("1.9.1", op="rleu")
    with pytest.raises(TypeError, match='Did you mean "metric"'):
        api.run("1.9.1", metrics="leak")
    found = api.compare("1.9.1", faulty, op="sin/1", metric="peakmem_forward", output=tmp_path / "r.json")
    assert api.load(tmp_path / "r.json") == found
    with pytest.raises(api.CheckFailed, match="sin no longer runs"):
        api.check(found)
