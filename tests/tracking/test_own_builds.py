"""Tracking what users build themselves: wheels, in CI as the docs say, and commits by their own command."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from opperf_lib.archive import verdict_files
from opperf_lib.asv_adapter import measuring
from opperf_lib.asv_adapter.context import Context
from opperf_lib.builds.build import Build
from opperf_lib.builds.environment import measuring_python
from opperf_lib.builds.git import git
from opperf_lib.errors import BuildFailed, BuildPostponed, CannotMeasure
from opperf_lib.records import Conditions
from opperf_lib.runner import process
from opperf_lib.runner.plan import ignore_progress
from opperf_lib.runner.pool import WorkerPool
from opperf_lib.scaffolding import scaffold, workflows
from opperf_lib.tracking import loop
from opperf_lib.tracking.judging import Judge
from opperf_lib.workspace.workspace import Workspace
from tests.conftest import ROOT, new_cache
from tests.scaffolding.actions import Service
from tests.scaffolding.forge import Forge
from validation.commands import configure
from validation.stand_ins.repository import commit_files
from validation.stand_ins.wheels import small_wheel

# MXNet 1.7 and later need more memory than earlier ones to go back through this.
POOLING = """[[case]]
operator = "Pooling"
label = "mid"
inputs = { data = [4, 3, 64, 64] }
attrs = { kernel = [2, 2], pool_type = "max" }
"""
ONE_EXACT_METRIC = "opperf track --metric peakmem_backward"


def narrow(folder, **settings):
    (folder / "cases.toml").write_text(POOLING)
    configure(folder, suite=None, cases=["cases.toml"], variants={}, baseline_steps=0, pairs=4, **settings)


def steps(folder):
    names = {commit.hash: commit.name for commit in Workspace.load(folder / "asv.conf.json").history}
    return {(names[one.base], names[one.head]) for one in verdict_files.all_verdicts(folder / "results")}


@pytest.mark.lengthy
def test_the_recipe_for_gitlab_measures_and_judges_only_the_new_wheels(tmp_path):
    page = (ROOT / "docs/ci.md").read_text().partition("## GitLab")[2]
    script, definition = re.findall(r"```\w+\n(.*?)```", page, re.DOTALL)
    job, committed = yaml.safe_load(definition)["performance"], tmp_path / "committed"
    small_wheel(committed / "wheels", "mxnet-1.0")
    scaffold.init(committed / "perf", wheels=committed / "wheels")
    shutil.rmtree(committed / "wheels")
    narrow(committed / "perf")
    (committed / "perf/ci.sh").write_text(script.replace("opperf track", ONE_EXACT_METRIC))

    def run(name, wheels, earlier=None):
        checkout = shutil.copytree(committed, tmp_path / name)
        for path in job["cache"]["paths"] if earlier else ():
            shutil.copytree(earlier / path, checkout / path)
        for version, release in wheels.items():
            small_wheel(checkout / "dist", f"mxnet-{version}", release)
        variables = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
        variables["OPPERF_CACHE"] = str(new_cache(tmp_path / f"{name}-home"))
        [command] = (line for line in job["script"] if "pip install" not in line)
        return checkout, subprocess.run(
            command, shell=True, cwd=checkout, env=variables, text=True, stdout=subprocess.PIPE
        )

    first, done = run("first", {"2.0": "1.9.1"})
    assert done.returncode == 0
    second, done = run("second", {"1.0": "1.5.1"}, first)  # an older one, which a plain git history could not take in
    assert (done.returncode, done.stdout.splitlines()[0]) == (1, "Measured 1 revision, made 1 comparison.")
    assert steps(second / "perf") == {("1.0", "2.0")}
    assert ElementTree.parse(second / job["artifacts"]["reports"]["junit"]).getroot().get("failures") == "1"
    assert "1 open regression" in (second / job["artifacts"]["paths"][0] / "index.html").read_text()


@pytest.mark.lengthy
def test_the_workflow_for_wheels_keeps_the_last_runs_wheel_to_judge_against(tmp_path, monkeypatch):
    fork = tmp_path / "fork"
    git("init", "--quiet", "--initial-branch=main", fork)
    commit_files(fork, "Start", {"README.md": ""})
    monkeypatch.chdir(fork)
    monkeypatch.setattr(workflows, "installation", lambda folder: {folder / "requirements.txt": str(ROOT)})
    scaffold.init(fork / "perf", github=True, wheels=fork / "perf/wheels")
    narrow(fork / "perf")
    commit_files(fork, "Track performance", {})
    workflow = (fork / ".github/workflows" / workflows.OF_WHEELS).read_text()
    workflow = workflow.replace("opperf track", ONE_EXACT_METRIC).replace("-11", "-2")
    service, statuses = Service(tmp_path, fork), []
    with Forge({}).serving() as service.forge:
        # The last wheel is a copy, so the finding is in that of the call that was cancelled.
        for release, cancelled_at in (("1.5.1", None), ("1.9.1", "track"), ("1.5.1", None)):
            service.artifacts["built"] = small_wheel(tmp_path / release, f"mxnet-{release}", release)
            outcomes = service.run(workflow, "main", {"inputs.artifact": "built"}, cancelled_at)
            statuses.append(outcomes["verdict"][0] if "verdict" in outcomes else None)
    assert statuses == [0, None, 1]
    assert (service.caches, list(service.forge.assets)) == ({}, [2, 3])  # a run for another tag could read no cache
    assert "1 open regression" in (service.artifacts["pages"] / "index.html").read_text()


@pytest.fixture
def compiled(tmp_path, monkeypatch):
    """A workspace of three commits whose command counts its runs, and fails."""
    monkeypatch.setenv("OPPERF_CACHE", str(new_cache(tmp_path / "cache")))
    git("init", "--quiet", tmp_path / "fork")
    for text in "abc":
        commit_files(tmp_path / "fork", text, {"python/mxnet/__init__.py": "", "a.c": text})
    scaffold.init(tmp_path / "perf", str(tmp_path / "fork"))
    narrow(tmp_path / "perf", build={"command": f"echo >>{tmp_path}/attempts; cc a.c"})
    return Workspace.load(tmp_path / "perf/asv.conf.json")


def test_each_commit_is_judged_before_the_next_compile_can_evict_it(compiled, monkeypatch):
    order = []
    monkeypatch.setattr(measuring, "measure_missing", lambda _, __, commit, ___: order.append(commit.subject))
    monkeypatch.setattr(Judge, "judge", lambda _, commits, **__: order.append(commits[0].subject.upper()))
    loop.track(compiled, "ALL")
    assert "".join(order) == "aAbBcC"


def test_no_base_is_compiled_for_a_head_that_fails(compiled, tmp_path):
    for commit in compiled.history:  # as if they had built once
        compiled.result_file(commit.hash).parent.mkdir(parents=True, exist_ok=True)
        compiled.result_file(commit.hash).touch()
    with pytest.raises(BuildFailed, match=compiled.history[-1].name):
        Judge(Context(compiled), ignore_progress).judge(compiled.history[-1:], with_baseline=True)
    assert (tmp_path / "attempts").read_text() == "\n"


def test_a_failure_that_may_pass_is_not_stored_and_is_tried_again(compiled, tmp_path):
    narrow(compiled.root, build={"command": f"echo >>{tmp_path}/attempts; no-such-tool"})
    workspace = Workspace.load(compiled.root / "asv.conf.json")
    for _ in range(2):
        with pytest.raises(CannotMeasure):
            loop.track(workspace)
    assert [(notes.build_error, notes.tracked) for notes in workspace.notes()] == [(None, False)]
    assert (tmp_path / "attempts").read_text() == "\n\n"


def test_an_import_that_times_out_is_not_the_builds_fault(tmp_path, monkeypatch):
    monkeypatch.setattr(process, "_IMPORT_SECONDS", 0.2)
    (tmp_path / "__init__.py").write_text("import time; time.sleep(100)")
    with pytest.raises(BuildPostponed), WorkerPool(Build("slow", measuring_python(), tmp_path), Conditions()) as pool:
        pool.wait_for_import()
