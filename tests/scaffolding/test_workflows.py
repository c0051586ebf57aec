import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from opperf_lib import api
from opperf_lib.errors import BadInput
from opperf_lib.scaffolding import workflows
from tests.conftest import ROOT, UNMISTAKABLE
from tests.examples import comparison, result
from tests.scaffolding.actions import INSTALLS, Service
from tests.scaffolding.forge import BOT, Forge
from validation.commands import call, configure, workspace
from validation.killing import CASES
from validation.stand_ins.repository import MxnetShaped


def test_this_repository_publishes_with_the_same_workflow():
    written = workflows.render("opperf-nightly.yml", ".", "main", workflows.DEFAULT_RUNNER, of_releases=True)
    assert (ROOT / ".github/workflows/dashboard.yml").read_text() == written


def test_an_expression_cannot_be_smuggled_into_a_workflow():
    with pytest.raises(BadInput, match="cannot be written"):
        workflows.render("opperf-nightly.yml", "perf", "${{ secrets.TOKEN }}", "big")


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on PATH")
def test_the_workflows_pass_actionlint(tmp_path):
    for name in (*workflows.NAMES, workflows.OF_WHEELS):
        (tmp_path / name).write_text(workflows.render(name, "tools/pérf x", "v1.9.x", "self-hosted", wheels="a b"))
    files = [*tmp_path.iterdir(), *(ROOT / ".github/workflows").iterdir()]
    assert subprocess.run(["actionlint", *files], check=False).returncode == 0


@pytest.mark.xdist_group("workflows")  # groups start first, and this is the longest test
@pytest.mark.lengthy
def test_a_nightly_then_a_pull_request_then_its_comment(tmp_path):
    fork = MxnetShaped(tmp_path / "fork", linked=True)
    call("opperf", "init", "perf", "--github", cwd=fork.path)
    small = {"suite": None, "cases": ["cases.toml"], "variants": {}, "pairs": 6, "track_pairs": 4, "explain_seconds": 0}
    configure(fork.path / "perf", threshold="40%", **small)
    base = fork.commit("Track performance", {"perf/cases.toml": CASES})
    flows = {
        file.stem.removeprefix("opperf-"): file.read_text() for file in (fork.path / ".github/workflows").iterdir()
    }
    for slow in (" --sweep", " --long-run"):  # each has tests of its own
        assert slow in flows["pull-request"]
        flows["pull-request"] = flows["pull-request"].replace(slow, "")
    flows["nightly"] = flows["nightly"].replace("opperf track", "opperf track --metric time_forward")
    (tmp_path / "jobs").mkdir()
    service = Service(tmp_path / "jobs", fork.path)

    assert service.run(flows["nightly"], "main")["verdict"][0] == 0
    assert "One revision so far" in (service.artifacts["pages"] / "index.html").read_text()
    assert "benchmarks.json" in fork.git("ls-tree", "--name-only", "opperf-results")
    assert fork.compiles == 1

    fork.git("switch", "--quiet", "--create", "faster")
    head = fork.slow_down("relu", UNMISTAKABLE)
    fork.git("switch", "--quiet", "main")
    event = {"github.event.pull_request.base.sha": base, "github.event.pull_request.head.sha": head}
    check = flows["pull-request"] if INSTALLS else flows["pull-request"].replace("[1, 2, 3, 4]", "[1, 2]")
    check = check.replace("--also-metric", "--op relu/mid --metric time_forward --also-metric")
    assert service.run(check.replace("330m", "0.1s"), head, event)["build"][0] == 124
    assert len(service.caches) == 2  # what an unfinished compile has done is kept
    status, temp = service.run(check, head, event)["verdict"]
    assert (status, fork.compiles, len(service.caches)) == (1, 2, 2)
    assert "relu" in (temp / "summary").read_text()

    run = {"id": "2", "html_url": "https://example.org/run", "head_sha": head}
    event = {f"github.event.workflow_run.{key}": value for key, value in run.items()}
    with Forge({6: base, 7: head}).serving() as forge:
        service.forge = forge
        forge.comment(7, "contributor", "<!-- opperf -->\nLooks like ours, and is not.")
        assert service.run(flows["comment"], "main", event)["comment"][0] == 0
        theirs, ours = forge.comments
        assert (ours["on"], ours["user"]["login"]) == (7, BOT)
        assert r"\[worse\] relu" in ours["body"]
        (service.artifacts["opperf-report"] / "report.json").write_text("@everyone $(exit 9)")
        assert service.run(flows["comment"], "main", event)["comment"][0] == 0
    assert forge.comments == [theirs, ours]
    assert "did not finish" in ours["body"]
    assert "everyone" not in ours["body"]
    assert "is not" in theirs["body"]

    fork.git("merge", "--quiet", "faster")
    assert service.run(flows["nightly"], "main")["verdict"][0] == 1
    assert "1 open regression" in (service.artifacts["pages"] / "index.html").read_text()
    assert ".verdicts" in fork.git("ls-tree", "-r", "--name-only", "opperf-results")
    shutil.rmtree(tmp_path)


def test_the_joined_report_of_a_pull_request_fails_on_what_the_workspace_names(tmp_path):
    folder = workspace(tmp_path / "perf", fail_on=["output"])
    flow = yaml.safe_load(workflows.render("opperf-pull-request.yml", "perf", "main", workflows.DEFAULT_RUNNER))
    [script] = [step["run"] for step in flow["jobs"]["verdict"]["steps"] if step.get("id") == "merge"]
    api.save(comparison(result(output_change="3 of its 9 values differ")), tmp_path / "shards/1.json")
    variables = {"RUNNER_TEMP": str(tmp_path), "GITHUB_STEP_SUMMARY": str(tmp_path / "summary")}
    variables["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    done = subprocess.run(["bash", "-ec", script], cwd=folder, env=os.environ | variables, check=False)
    assert (done.returncode, "3 of its 9" in (tmp_path / "summary").read_text()) == (1, True)
