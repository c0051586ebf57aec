import json
import math
import re
import shutil
import subprocess

import pytest

from opperf_lib.archive import note_files, results
from opperf_lib.archive.results import Series
from opperf_lib.records import Metric
from opperf_lib.scaffolding import scaffold
from tests.conftest import ROOT
from validation.commands import PROGRAMS, call, configure, workspace

pytestmark = pytest.mark.xdist_group("asv")
RELU = Series("relu/1024x1024", "float32", "cpu", Metric.TIME_FORWARD)


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    folder = workspace(tmp_path_factory.mktemp("asv") / "my wörk space")
    call("asv", "run", "1.5.1", "--bench", "forward.'(relu/1024x1024|mish/1)'", cwd=folder, HOME=str(folder))
    return folder


@pytest.fixture
def folder(measured, tmp_path):
    return shutil.copytree(measured, tmp_path / measured.name)


def newest(folder):
    return max(results.result_files(folder / "results"), key=lambda file: json.loads(file.read_text())["date"])


def samples(file, benchmark="operators.Unary.time_forward"):
    data = json.loads(file.read_text())
    return [one for one in data["results"][benchmark][data["result_columns"].index("samples")] if one]


def test_the_checkout_is_the_workspace_that_init_writes():
    assert (ROOT / "benchmarks/operators.py").read_text() == scaffold.benchmark_classes()
    assert (ROOT / "asv.conf.json").read_text() == scaffold.configuration(ROOT, None, "main")


def test_compare_lists_only_what_was_measured(measured):
    table = call("asv", "compare", "1.4.1", "1.5.1", cwd=measured).stdout
    assert re.findall(r"operators\.Unary\.(\w+)\('(.*?)'", table) == [
        ("peakmem_forward", RELU.case),
        ("peakmem_total_forward", RELU.case),
        ("time_forward", RELU.case),
    ]
    assert re.search(r"4.19M +\| 4.19M", table)
    assert not (measured / ".asv-machine.json").exists()


def test_samples_are_recorded_and_a_skip_keeps_its_reason(measured):
    [recorded] = samples(newest(measured))
    assert len(recorded) == 5
    assert results.read_measurement(newest(measured)).points[RELU].value == min(recorded)
    gap = note_files.load_notes(newest(measured)).gaps["mish/1|float32|cpu|time_forward"]
    assert gap.status == "skipped"
    assert gap.reason == 'no operator "mish" in MXNet 1.5.1.'


@pytest.mark.lengthy
def test_other_cases_and_other_dtypes_leave_stored_results_as_they_were(folder):
    before, recorded = results.read_measurement(newest(folder)).points, samples(newest(folder))
    configure(folder, dtypes=["float64"])
    call("asv", "run", "1.5.1^!", "--bench", "forward.'abs/1'", cwd=folder)
    after = results.read_measurement(newest(folder)).points
    assert {series: after[series] for series in before} == before
    assert {(series.case, series.dtype) for series in after.keys() - before.keys()} == {("abs/1", "float64")}
    assert recorded[0] in samples(newest(folder))


@pytest.mark.lengthy
def test_quick_cannot_replace_real_results(folder):
    before = {file: file.read_bytes() for file in (folder / "results").rglob("*.*")}
    assert (
        "relu" in call("asv", "run", "1.5.1^!", "--quick", "--bench", "time_forward.'relu/1024x1024", cwd=folder).stdout
    )
    assert {file: file.read_bytes() for file in (folder / "results").rglob("*.*")} == before


@pytest.mark.lengthy
def test_continuous_find_and_check_work(folder, one_peak):
    peak = "peakmem_backward.'Pooling/max2d_32x3x64x64'"
    configure(folder, pairs=4, track_pairs=4)
    assert (
        "PERFORMANCE DECREASED"
        in call("asv", "continuous", "1.6.0", "1.7.0", "--bench", peak, cwd=folder, expect=(1,)).stdout
    )
    assert re.search(
        r"Greatest regression found: \w+ <1.7.0>", call("asv", "find", "1.5.1..1.7.0", peak, cwd=folder).stdout
    )
    assert "No problems found" in call("asv", "check", cwd=folder).stdout


@pytest.mark.lengthy
def test_a_bare_run_takes_the_configured_cases_and_one_that_raises_has_failed(folder):
    (folder / "own.toml").write_text("""
[[case]]
operator = "dot"
label = "misfit"
inputs = { lhs = [2, 3], rhs = [4, 5] }
[[case]]
operator = "negative"
label = "fine"
inputs = { data = [8] }
[[case]]
operator = "sqrt"
label = "negative"
inputs = { data = { shape = [8], range = [-2, -1] } }
backward = false
""")
    configure(folder, suite=None, cases=["own.toml"])
    call("asv", "run", cwd=folder, expect=(2,))
    file = newest(folder)
    points = results.read_measurement(file).points
    assert {(series.case, point.value is None) for series, point in points.items()} == {
        ("dot/misfit", True),
        ("negative/fine", False),
        ("sqrt/negative", False),  # its peaks
        ("sqrt/negative", True),  # its time, which with NaN would describe no real use
    }
    assert "shape error" in note_files.load_notes(file).gaps["dot/misfit|float32|cpu|time_forward"].reason


@pytest.mark.parametrize("name", ["benchmarks.json", "*/machine.json", "*/*-releases-1t*.json", "*/*.notes"])
def test_a_truncated_file_is_set_aside_and_blocks_nothing(folder, name):
    file = sorted((folder / "results").glob(name))[0]
    file.write_bytes(cut := file.read_bytes()[:50])
    assert "is damaged, and is set aside" in call("asv", "publish", cwd=folder).stdout
    assert [aside.read_bytes() for aside in (folder / "results").rglob("*.damaged")] == [cut]
    assert 'value="relu"' in (folder / ".asv/html/index.html").read_text()


@pytest.mark.lengthy
def test_two_runs_at_once_take_turns_and_both_are_kept(folder):
    commands = [[*PROGRAMS["asv"], "run", "1.5.1^!", "--bench", f"time_forward.'{name}/1'"] for name in ("abs", "exp")]
    runs = [subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) for command in commands]
    assert "Waiting for another run" in "".join(run.communicate()[0] for run in runs)
    points = results.read_measurement(newest(folder)).points
    assert all(math.isfinite(points[RELU._replace(case=case)].value) for case in ("abs/1", "exp/1", RELU.case))
