"""asv's own commands in a workspace, with a user's benchmarks beside opperf's classes."""

import errno
import json
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
from asv import util
from asv.benchmarks import Benchmarks

from opperf_lib import errors
from opperf_lib.archive import note_files, results
from opperf_lib.asv_adapter import plugin, selecting
from opperf_lib.asv_adapter.context import Context
from opperf_lib.workspace.workspace import Workspace
from validation.commands import call, workspace

pytestmark = pytest.mark.xdist_group("plain_asv")
RELU = "operators.Unary.time_forward('relu/1', 'float32', 'cpu')"
MINE = """
import multiprocessing, subprocess
import mxnet as mx

IS_NEWER = mx.__version__ == "1.9.1"

def mem_list():
    return [0] * 1000

def track_from_a_pool():
    with multiprocessing.Pool(1) as pool:
        return pool.apply(abs, [-7])

def track_rate():
    return 500 if IS_NEWER else 1000

track_rate.unit, track_rate.higher_is_better = "images/s", True

def track_stray():
    return subprocess.Popen(["sleep", "100"], start_new_session=True).pid

track_stray.benchmark_name = "the_last.track_stray"
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = workspace(tmp_path_factory.mktemp("plain") / "perf")
    (folder / "benchmarks/mine.py").write_text(MINE)
    (folder / "benchmarks/faulty.py").write_text("import nothing_like_it")
    chosen = ("--bench", RELU, "--bench", "^(mine|faulty|the_last)")
    call("asv", "run", "1.9.1^!", *chosen, "--attribute", "rounds=1", cwd=folder, expect=(2,))
    return folder


def test_users_benchmarks_run_beside_a_file_that_fails_and_leave_nothing_running(folder):
    [file] = results.result_files(folder / "results")
    values = {series.case: point.value for series, point in results.read_measurement(file).points.items()}
    assert values["mine/track_from_a_pool"] == 7
    assert values["mine/mem_list"] == pytest.approx(8000, rel=0.02)
    assert not Path(f"/proc/{values['the_last/track_stray']}").exists()
    [gap] = note_files.load_notes(file).gaps.values()
    assert "ModuleNotFoundError: No module named 'nothing_like_it'" in gap.reason


def test_show_prints_only_what_was_chosen_and_measured(folder):
    for pattern in (RELU, "relu", "Unary.time"):
        shown = call("asv", "show", "1.9.1", "--bench", pattern, cwd=folder).stdout
        assert "relu/1" in shown
        assert "n/a" not in shown
        assert len(shown.splitlines()) < 15


def test_compare_marks_a_fall_as_worse_where_higher_is_better(folder, tmp_path):
    folder = shutil.copytree(folder, tmp_path / "perf", symlinks=True)
    [file], older = results.result_files(folder / "results"), Workspace.require(folder).history[-3]
    stored = json.loads(file.read_text()) | {"commit_hash": older.hash}
    stored["results"]["mine.track_rate"][0] = [1000]
    file.with_name(older.hash[:8] + file.name[8:]).write_text(json.dumps(stored))
    table = call("asv", "compare", older.name, "1.9.1", "--only-changed", cwd=folder).stdout
    [row] = (line.replace("|", "").split() for line in table.splitlines() if "mine." in line)
    assert row[:3] == ["+", "1000images/s", "500images/s"]


@pytest.mark.lengthy
def test_profile_finds_a_benchmark_by_its_printed_name(folder, tmp_path):
    shutil.copytree(folder, tmp_path / "perf", symlinks=True, ignore=shutil.ignore_patterns("mine.py", "faulty.py"))
    assert "(waitall)" in call("asv", "profile", RELU, "1.9.1", cwd=tmp_path / "perf").stdout


def test_gh_pages_pushes_our_site(folder, tmp_path):
    def git(*words):
        return subprocess.check_output(["git", *words], cwd=folder, text=True)

    git("init", "--quiet")
    git("init", "--quiet", "--bare", tmp_path / "remote")
    git("remote", "add", "origin", tmp_path / "remote")
    author = {f"GIT_{who}_{what}": "test" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
    call("asv", "gh-pages", cwd=folder, **author)
    pushed = git("--git-dir", tmp_path / "remote", "ls-tree", "-r", "--name-only", "gh-pages").split()
    assert {"badge.svg", "asv/index.html"} <= set(pushed)
    assert (folder / ".asv/html/badge.svg").exists()


def test_a_python_without_mxnet_is_named_in_one_message(folder, tmp_path):
    (tmp_path / "mxnet.py").write_text("raise ModuleNotFoundError(\"No module named 'mxnet'\")")
    done = call("asv", "run", "--python=same", cwd=folder, expect=(1,), PYTHONPATH=str(tmp_path))
    assert "That Python has no MXNet" in done.stdout


@pytest.mark.parametrize(("judges", "metrics"), [(False, {"time_forward"}), (True, {"time_forward", "leak"})])
def test_continuous_takes_the_leaks_of_the_chosen_cases(folder, monkeypatch, judges, metrics):
    monkeypatch.setattr(Context, "current", Context(Workspace.require(folder)), raising=False)
    Context.current.command.judges = judges
    listed = results.listed_benchmarks(folder / "results").values()
    chosen = Benchmarks(SimpleNamespace(benchmark_dir=""), listed, regex=r"Unary.(time_f|track_leak).*'relu/1'")
    selecting.narrow(chosen, by_pattern=True)
    assert {one.metric for places in selecting.selected(chosen).values() for one in places.values()} == metrics


def test_an_interruption_ends_any_command_with_130(folder):
    def interrupt(*_):
        raise KeyboardInterrupt

    def as_asv_does(*_):
        try:
            interrupt()
        except KeyboardInterrupt:
            raise util.UserError("Interrupted.") from None

    conf = SimpleNamespace(branches=["main"])
    for run in (interrupt, as_asv_does):
        with pytest.raises(SystemExit, match="130"):
            plugin._as_a_gate(run, conf, SimpleNamespace(config=folder / "asv.conf.json"))


@pytest.mark.no_mxnet
def test_a_copy_onto_a_full_disk_is_explained_in_a_sentence(tmp_path):
    def fill(source, target):
        raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(shutil.Error) as raised:
        shutil.copytree(Path(__file__).parent, tmp_path / "site", copy_function=fill)
    assert errors.explain(raised.value).endswith(": No space left on device. " + errors._FULL)
    assert "(" not in errors.explain(raised.value)
