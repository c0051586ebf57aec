import json
import shutil

import pytest
import yaml
from click.testing import CliRunner

from opperf_lib.builds.git import git
from opperf_lib.cli.init import init_command
from opperf_lib.errors import BadInput
from opperf_lib.scaffolding import generated, scaffold, updating, workflows
from opperf_lib.workspace.workspace import Workspace
from tests.conftest import ROOT
from tests.examples import plain
from validation.stand_ins.repository import commit_files
from validation.stand_ins.wheels import small_wheel

FIXTURES = ROOT / "tests/fixtures"
PIN = "mxnet-opperf==9.0"


@pytest.fixture
def clone(tmp_path, monkeypatch):
    git("init", "--quiet", "--initial-branch=main", tmp_path)
    commit_files(tmp_path, "Start", {"README.md": ""})
    monkeypatch.chdir(tmp_path)
    # Packing opperf takes seconds, and the test of the workflows does it for real.
    monkeypatch.setattr(workflows, "installation", lambda folder: {folder / "requirements.txt": f"{PIN}\n"})
    return tmp_path


@pytest.fixture
def released(clone):
    """As the first release's `init perf --github --runner big` left it."""
    shutil.copytree(FIXTURES / "format-1", clone / "perf")
    shutil.copytree(FIXTURES / "format-1-github", clone / ".github/workflows")
    (clone / "perf/requirements.txt").write_text("./mxnet_opperf-0.1.0-py3-none-any.whl\nawscli\n")
    return clone


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def init(*arguments):
    return CliRunner().invoke(init_command, arguments, standalone_mode=False, catch_exceptions=False)


def test_an_update_of_untouched_files_gives_what_init_writes_today(released):
    stored = {
        file: file.read_bytes() for file in (released / "perf").rglob("*") if "results/" in str(file) and file.is_file()
    }
    assert not updating.update(released / "perf").unmerged
    for name in workflows.NAMES:
        assert (released / ".github/workflows" / name).read_text() == workflows.render(name, "perf", "main", "big")
    assert (released / "perf/benchmarks/operators.py").read_text() == generated.benchmark_classes()
    assert (released / "perf/requirements.txt").read_text() == f"{PIN}\nawscli\n"
    assert (released / "perf/asv.conf.json").read_bytes() == (FIXTURES / "format-1/asv.conf.json").read_bytes()
    assert stored and all(file.read_bytes() == content for file, content in stored.items())
    assert init("perf", "--update").output == "Everything is up to date.\n"


def test_an_update_keeps_edits_line_endings_and_deletions(released):
    nightly, classes = released / ".github/workflows/opperf-nightly.yml", released / "perf/benchmarks/operators.py"
    edit(nightly, "17 1 * * *", "0 4 * * 1")
    nightly.write_bytes(nightly.read_bytes().replace(b"\n", b"\r\n"))
    classes.write_text(classes.read_text() + "\n\ndef time_mine():\n    pass\n")
    (released / ".github/workflows/opperf-comment.yml").unlink()
    assert not updating.update(released / "perf", runner="bigger").unmerged
    wanted = workflows.render(nightly.name, "perf", "main", "bigger").replace("17 1 * * *", "0 4 * * 1")
    assert nightly.read_bytes() == wanted.replace("\n", "\r\n").encode()
    assert classes.read_text() == generated.benchmark_classes() + "\n\ndef time_mine():\n    pass\n"
    assert not (released / ".github/workflows/opperf-comment.yml").exists()
    assert not updating.update(released / "perf").written


def test_an_edit_that_clashes_is_left_alone_until_it_is_settled(released):
    nightly = released / ".github/workflows/opperf-nightly.yml"
    edit(nightly, "ccache cmake ninja-build", "ccache clang cmake ninja-build")
    mine, merge = nightly.read_text(), nightly.with_name("opperf-nightly.yml.merge")
    for _ in range(2):
        done = init("perf", "--update")
        assert (done.return_value, nightly.read_text()) == (1, mine)
        assert merge.name in done.output
    assert all(words in merge.read_text() for words in ("<<<<<<< yours", "clang", "gfortran"))
    settled = workflows.render(nightly.name, "perf", "main", "big").replace("ccache cmake", "ccache clang cmake")
    merge.write_text(settled)
    merge.rename(nightly)
    assert (init("perf", "--update").return_value, nightly.read_text()) == (0, settled)


def test_an_update_leaves_the_workflows_of_another_workspace_alone(released):
    scaffold.init(released / "other")
    assert not updating.update(released / "other").written


def test_a_moved_folder_of_wheels_is_followed_and_comments_stay(tmp_path):
    small_wheel(tmp_path / "old", "mxnet-1.0")
    scaffold.init(tmp_path / "perf", wheels=tmp_path / "old")
    file = tmp_path / "perf/asv.conf.json"
    edit(file, '  "repo"', '  // ours\n  "repo"')
    before = Workspace.load(file).history
    (tmp_path / "old").rename(tmp_path / 'the "new"')
    with pytest.raises(BadInput, match="--update --wheels"):
        Workspace.load(file).history  # noqa: B018
    updating.update(tmp_path / "perf", wheels=tmp_path / 'the "new"')
    assert Workspace.load(file).history == before
    assert "// ours" in file.read_text()


def test_init_chooses_a_flavour_and_refuses_one_that_is_not_there(tmp_path):
    small_wheel(tmp_path / "wheels", "mxnet_cu112-1.0")
    with pytest.raises(BadInput, match='Did you mean "mxnet-cu112"'):
        scaffold.init(tmp_path / "perf", wheels=tmp_path / "wheels", flavour="mxnet_cu110")
    scaffold.init(tmp_path / "perf", wheels=tmp_path / "wheels")
    assert plain(Workspace.load(tmp_path / "perf/asv.conf.json").environment) == "wheels-mxnet-cu112-1t"


def test_init_says_what_would_stop_a_first_run_on_github(clone):
    said = init("perf", "--github").output
    assert all(words in said for words in ("disabled", "60 days", "11 GB"))
    assert Workspace.load(clone / "perf/asv.conf.json").settings.variants["all-cores"].suite == "models"
    steps = yaml.safe_load((clone / ".github/workflows/opperf-nightly.yml").read_text())["jobs"]["track"]["steps"]
    assert any("gfortran" in step.get("run", "") for step in steps)


def test_asvs_own_build_command_is_said_to_be_ignored(tmp_path, caplog):
    scaffold.init(tmp_path)
    file = tmp_path / "asv.conf.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"build_command": ["make"]}))
    Workspace.load(file)
    assert '"build_command" is ignored' in caplog.text
    assert "build.command" in caplog.text
