import re
import shutil

import pytest

from opperf_lib.builds.git import Repository, git
from opperf_lib.builds.recipe import Recipe, jobs_for
from opperf_lib.builds.source import source_build
from opperf_lib.errors import BuildFailed, CannotMeasure
from validation.commands import call, workspace

pytestmark = pytest.mark.xdist_group("fork")
RELU = ("--op", "relu/1024x1024", "--metric", "time_forward", "--threshold", "30%", "--pairs", "6")


def build(fork, commit):
    return source_build(Repository.open(str(fork.repository.path)), commit, Recipe())


def test_commits_with_the_same_native_sources_compile_once(fork):
    build(fork, fork.start)
    compiles = fork.repository.compiles
    assert build(fork, fork.docs).package == build(fork, fork.mended).package
    assert fork.repository.compiles == compiles > 0
    assert fork.repository.git("status", "--porcelain", "--ignored") == ""


def test_a_failed_build_shows_its_log_and_is_remembered(fork, caplog):
    with pytest.raises(BuildFailed, match=r"(?s)does not build.*this does not compile.*The whole log is"):
        build(fork, fork.broken)
    with caplog.at_level("INFO", "opperf_lib"), pytest.raises(BuildFailed):
        caplog.clear()
        build(fork, fork.broken)
    assert "Compiling" not in caplog.text


def test_a_missing_tool_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(CannotMeasure, match="needs cmake and make"):
        Recipe().commands(tmp_path, tmp_path)


def test_an_option_is_given_under_both_of_its_names_and_changes_the_key():
    without = Recipe({"USE_MKLDNN": False})
    assert without.options["USE_ONEDNN"] == without.options["USE_MKLDNN"] == "OFF"
    assert without.toolchain() != Recipe().toolchain() == Recipe(jobs=3).toolchain()


@pytest.mark.parametrize(("gigabytes", "cores", "jobs"), [(7, 4, 1), (15, 4, 2), (64, 4, 4), (64, 64, 18)])
def test_jobs_follow_the_memory(gigabytes, cores, jobs):
    assert jobs_for(gigabytes * 10**9, cores) == jobs


def test_plain_asv_runs_over_a_range_and_past_a_broken_commit(fork, tmp_path):
    remote = f"file://{fork.repository.path}"
    folder = workspace(tmp_path / "perf", "--repo", remote)
    ran = call(
        "asv", "run", f"{fork.docs}..{fork.slowed}", "--bench", "time_forward.'relu/1024x1024", cwd=folder, expect=(2,)
    )
    assert "does not build" in ran.stdout
    table = call("asv", "compare", fork.mended, fork.slowed, cwd=folder).stdout
    assert float(re.search(r"([\d.]+) +\| operators.Unary.time_forward", table)[1]) > 1.2
    assert "failed" in call("asv", "compare", fork.broken, fork.mended, cwd=folder).stdout


@pytest.mark.lengthy
def test_affected_measures_only_what_the_diff_touches(fork, report):
    options = ("--repo", fork.repository.path, "--affected", "--metric", "time_forward", "--threshold", "30%")
    found = report("compare", f"{fork.mended}...main", *options, "--pairs", "6", expect=(1,))
    assert {one["operator"] for one in found["results"]} == {"relu"}
    assert found["notes"] == ["Chosen because src/operator/tensor/relu-inl.h changed: relu."]
    assert [one["operator"] for one in found["findings"]] == ["relu"]


def test_a_change_to_the_docs_builds_and_measures_nothing(fork, report, tmp_path):
    options = ("--repo", fork.repository.path, "--affected")
    found = report("compare", fork.slowed, fork.tip, *options, expect=(0,), OPPERF_CACHE=str(tmp_path / "cache"))
    assert found["results"] == []
    assert not (tmp_path / "cache/libraries").exists()


@pytest.mark.lengthy
def test_bisect_names_the_commit(fork, report):
    found = report("bisect", fork.start, "main", "--repo", fork.repository.path, *RELU, expect=(0,))
    assert found["commits"] == [fork.slowed]
    assert found["explanations"][0]["changed_files"] == ["src/operator/tensor/relu-inl.h"]


def test_bisect_checks_first_that_the_ends_differ(fork, opperf):
    options = ("--repo", fork.repository.path, "--op", "relu/1", "--metric", "peakmem_forward")
    assert "nothing to bisect" in opperf("bisect", fork.start, fork.docs, *options, expect=(3,)).stderr


def test_a_build_tree_that_a_kill_left_locked_is_made_again(fork, own_cache):
    build(fork, fork.slowed)
    for tree in own_cache.glob("sources/*/tree"):
        (tree / ".git/index.lock").touch()
    shutil.rmtree((build(fork, fork.start).package / "libmxnet.so").readlink().parent)
    assert (build(fork, fork.start).package / "libmxnet.so").exists()


def test_bisecting_releases_names_a_release_even_within_a_shard(opperf, one_peak):
    chosen = (
        "--op",
        "Pooling/max2d_32x3x64x64",
        "--op",
        "cbrt/1",
        "--metric",
        "peakmem_backward",
        "--shard",
        "2/2",
        "--pairs",
        "4",
    )
    assert opperf("bisect", "1.6.0", "1.7.0", *chosen, "--no-explain").stdout.startswith(
        "1.7.0 is the first bad release"
    )


def test_a_tree_that_was_never_built_is_told_so(fork, opperf):
    assert "has no libmxnet.so" in opperf("run", fork.repository.path, expect=(3,)).stderr


def test_uncommitted_changes_are_said_once_to_be_left_out(fork, opperf, tmp_path):
    git("clone", "--quiet", fork.repository.path, tmp_path / "clone")
    (tmp_path / "clone/CMakeLists.txt").write_text("")
    done = opperf("compare", "main...HEAD", "--repo", "clone", "--affected")
    assert done.stdout.startswith("Nothing was measured between main and HEAD")
    refused = opperf("bisect", "HEAD", "main", "--repo", "clone", expect=(2,))
    for one in (done, refused):
        assert one.stderr.count("uncommitted changes, which are not measured") == 1
