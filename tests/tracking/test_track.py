import json
import re
import shutil
import subprocess

import pytest

from opperf_lib.archive import explanations, results, verdict_files
from opperf_lib.workspace.workspace import Workspace
from tests.conftest import ROOT
from validation.commands import call, configure
from validation.killing import CASES, kill_and_check, small_workspace

of_the_fork = pytest.mark.xdist_group("fork")


@pytest.fixture(scope="module")
def tracked(fork, tmp_path_factory):
    folder = small_workspace(tmp_path_factory.mktemp("track") / "perf", "--repo", fork.repository.path)
    configure(folder, threshold="40%", explain_seconds=300)
    said = call("opperf", "track", f"{fork.docs}..{fork.slowed}", "--check", cwd=folder, expect=(1,)).stdout
    return folder, said


@pytest.fixture
def folder(tracked, tmp_path):
    copy = shutil.copytree(tracked[0], tmp_path / "perf")
    configure(copy, explain_seconds=0)
    return copy


def front_page(folder):
    return (folder / ".asv/html/index.html").read_text()


@of_the_fork
@pytest.mark.lengthy
def test_each_commit_is_judged_against_the_nearest_that_built(fork, tracked):
    folder, said = tracked
    judged = {(one.base, one.head, one.span) for one in verdict_files.all_verdicts(folder / "results")}
    assert judged == {
        (fork.docs, fork.mended, "step"),
        (fork.mended, fork.slowed, "step"),
        (fork.docs, fork.slowed, "drift"),
    }
    assert f"could not build {fork.broken[:8]}" in said
    page = front_page(folder)
    assert all(
        words in page for words in ("1 open regression", "1 commit did not build", "1 newer commit not measured")
    )
    assert "<img" not in page
    assert "1 open regression" in (folder / ".asv/html/badge.svg").read_text()


@of_the_fork
@pytest.mark.lengthy
def test_a_new_regression_is_explained_and_the_site_says_why(fork, tracked):
    folder, _ = tracked
    [stored] = explanations.load_all(folder / "results").values()
    assert (stored.base, stored.head) == (fork.mended, fork.slowed)
    assert stored.explanation.changed_files == ("src/operator/tensor/relu-inl.h",)
    assert "relu-inl.h" in front_page(folder)
    assert stored.explanation.on_remedies


@of_the_fork
@pytest.mark.lengthy
def test_finished_work_is_not_repeated_and_an_old_finding_is_not_new(fork, folder):
    said = call("opperf", "track", f"{fork.docs}..{fork.slowed}", "--check", cwd=folder).stdout
    assert "Measured 0 revisions, made 0 comparisons" in said


@of_the_fork
@pytest.mark.lengthy
def test_a_new_machine_goes_on_from_the_last_commit_that_any_tracked(fork, folder):
    [machine] = (path for path in (folder / "results").iterdir() if path.is_dir())
    for file in machine.iterdir():
        file.write_text(file.read_text().replace(machine.name, "old-machine"))
    machine.rename(machine.with_name("old-machine"))
    configure(folder, baseline_steps=0)
    said = call("opperf", "track", "--check", "-o", "track.json", cwd=folder).stdout
    assert "Measured 2 revisions, made 1 comparison" in said
    assert "1 open regression" in front_page(folder)
    [now] = (one for one in verdict_files.every_comparison(folder / "results") if one.span == "now")
    assert (now.base, now.head) == (fork.mended, fork.tip)
    [still_open] = json.loads((folder / "track.json").read_text())["open"]
    assert (still_open["since"], still_open["now"]) == (fork.slowed[:8], now.comparison.results[0].ratio)


@of_the_fork
@pytest.mark.lengthy
def test_a_force_push_and_a_renamed_case_break_nothing(fork, folder, tmp_path):
    subprocess.run(
        ["git", "clone", "--quiet", "--bare", "--no-local", fork.repository.path, tmp_path / "pushed"], check=True
    )
    for words in (["update-ref", "refs/heads/main", fork.docs], ["gc", "--quiet", "--prune=now"]):
        subprocess.run(["git", "-C", tmp_path / "pushed", *words], check=True)
    file = folder / "asv.conf.json"
    file.write_text(re.sub(r'"repo": ".*?"', f'"repo": "{tmp_path}/pushed"', file.read_text()))
    (folder / "cases.toml").write_text(CASES.replace("mid", "renamed"))
    call("opperf", "track", cwd=folder)
    assert "One revision so far" in front_page(folder)
    cases = {
        series.case
        for file in results.result_files(folder / "results")
        for series in results.read_measurement(file).points
    }
    assert cases == {"relu/mid", "relu/renamed"}


@pytest.mark.lengthy
def test_kills_and_a_time_limit_lose_nothing_and_the_next_run_finishes(tmp_path):
    folder = small_workspace(tmp_path / "perf")
    configure(folder, threshold="40%")
    command = ("opperf", "track", "1.9.0..1.9.1", "--metric", "time_forward")
    assert "Time ran out" in call(*command, "--max-time", "0.3s", cwd=folder).stdout
    assert kill_and_check(folder, ("asv", "run", "1.9.0^!"), 0.05, after="Benchmarking")
    for word in ("Measuring", "Publishing", "against"):
        assert kill_and_check(folder, command, 0.05, after=word)
    call(*command, cwd=folder)
    assert "1 judged" in front_page(folder)
    assert not list(folder.rglob("*.damaged"))


def test_a_workspace_of_format_1_opens_whole(tmp_path):
    folder = shutil.copytree(ROOT / "tests/fixtures/format-1", tmp_path / "perf")
    call("asv", "publish", cwd=folder)
    page = front_page(folder)
    assert all(words in page for words in ("Pooling", "Accepted: oneDNN keeps a workspace", "softmax", "1 judged"))
    assert not list(folder.rglob("*.damaged"))
    assert "Pooling/fixture" in call("asv", "compare", "1.6.0", "1.7.0", cwd=folder).stdout
    stored = {series.case for series in results.listed_series(folder / "results")}
    assert {case.label for case in Workspace.load(folder / "asv.conf.json").cases} <= stored
    assert "1.7.0 is worse than 1.6.0" in call("opperf", "merge", "report.json", cwd=folder, expect=(1,)).stdout
