"""Options whose effect shows only in the measuring process, or in the cache."""

import os

import pytest
from click.testing import CliRunner

from opperf_lib.builds.build import MALLOC_TUNABLES
from opperf_lib.cli import main
from tests.tracking.staged import CASE, Stage
from validation.commands import workspace
from validation.stand_ins.planting import planted_copy

PEAK = ("--metric", "peakmem_forward")
TELLING = """
import os as _os
with open({log!r}, "a") as _log:
    print(_os.environ["OMP_NUM_THREADS"], _os.environ.get("GLIBC_TUNABLES", "stock"), file=_log)
"""


def telling(folder):
    """A build that notes the threads and the malloc settings of each process that imports it."""
    with (planted_copy(folder, {}, linked=True) / "mxnet/__init__.py").open("a") as module:
        module.write(TELLING.format(log=str(folder / "told")))
    return folder


def told(build):
    return {tuple(line.split()) for line in (build / "told").read_text().splitlines()}


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="it needs two cores")
def test_head_threads_reach_the_head_alone(opperf, tmp_path):
    base, head = telling(tmp_path / "base"), telling(tmp_path / "head")
    assert "2 threads" in opperf("compare", base, head, "--op", "abs/1", *PEAK, "--head-threads", "2").stdout
    assert (told(base), told(head)) == ({("1", MALLOC_TUNABLES)}, {("2", MALLOC_TUNABLES)})


def test_stock_malloc_leaves_glibc_alone_and_the_report_says_so(opperf, tmp_path):
    assert "stock malloc" in opperf("run", telling(tmp_path), "--op", "abs/1", *PEAK, "--stock-malloc").stdout
    assert told(tmp_path) == {("1", "stock")}


def test_a_variant_lends_its_settings_to_a_command(opperf, report, tmp_path):
    folder = workspace(tmp_path / "perf", variants={"no-onednn": {"env": {"MXNET_MKLDNN_ENABLED": 0}}})
    command = ("run", "1.9.1", "--op", "Pooling/max2d_32x3x64x64", *PEAK)
    [usual], [without] = (report(*command, *more, cwd=folder)["results"] for more in ((), ("--variant", "no-onednn")))
    assert without["value"] == pytest.approx(2 * usual["value"], rel=0.01)  # it keeps a second output
    assert "no-onednn" in opperf(*command, "--variant", "no-ondnn", cwd=folder, expect=(2,)).stderr


@pytest.mark.no_mxnet
def test_build_only_puts_both_builds_in_the_cache_and_measures_nothing(tmp_path, monkeypatch):
    """Measuring these wheels would fail, since they hold no MXNet."""
    stage = Stage.at(tmp_path, monkeypatch)
    for version in "123":
        stage.add_wheel(version)
    monkeypatch.chdir(stage.folder)
    done = CliRunner().invoke(main.opperf, ["compare", "1", "3", "--op", CASE, "--build-only"], catch_exceptions=False)
    assert (done.exit_code, done.stdout) == (0, "")
    assert {file.read_text() for file in (tmp_path / "cache").rglob("mxnet/__init__.py")} == {"# 1", "# 3"}
