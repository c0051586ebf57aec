"""An application's commits as a history, and a working tree as a side."""

import json
import subprocess

import pytest

from opperf_lib import api
from opperf_lib.builds import working_tree
from opperf_lib.builds.git import Repository, git
from opperf_lib.builds.locate import Locator
from opperf_lib.builds.recipe import Recipe
from opperf_lib.cli import options
from opperf_lib.errors import BadInput, BuildFailed
from opperf_lib.scaffolding import scaffold, workflows
from opperf_lib.workspace.workspace import Workspace
from tests.conftest import new_cache
from tests.examples import plain
from validation.commands import configure
from validation.stand_ins.application import MODEL, Shop
from validation.stand_ins.repository import commit_files

NO_PACKAGES = {"requirements.txt": "mxnet>=1.5,<1.7  # for now\nnumpy\n"}


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.setenv("OPPERF_CACHE", str(new_cache(tmp_path / "cache")))
    made = Shop(tmp_path)
    made.commit("Do without tidy", NO_PACKAGES | {"shop.py": "SORTS = 1"})
    monkeypatch.chdir(made.path)
    return made


def workspace_of(shop, **options):
    scaffold.init(shop.path / "perf", **{"repo": "."} | options)
    configure(shop.path / "perf", models=[MODEL])
    return Workspace.require(shop.path / "perf")


def write(folder, files):
    for name, text in files.items():
        (folder / name).write_text(text)


def state_of(checkout):
    return {file: file.read_bytes() for file in checkout.rglob("*") if file.is_file()}


def test_an_uncommitted_heavier_model_is_found_and_the_checkout_is_left_alone(shop):
    workspace_of(shop)
    shop.commit("Track performance", {})
    write(shop.path, shop.model(4096))
    before = state_of(shop.path / ".git")
    found = api.compare("main", ".", affected=True, metric="peakmem_forward")
    assert {one.case: one.verdict for one in found.results} == {"model/net": "worse"}
    assert (found.head.version, found.head.packages["numpy"]) == ("1.6.0", "1.23.5")
    assert state_of(shop.path / ".git") == before


def test_each_side_imports_its_own_code_and_the_working_tree_its_new_files(shop):
    locator = workspace_of(shop).locator
    write(shop.path, {"shop.py": "from sorts import SORTS", "sorts.py": "SORTS = 5"})
    for word, sorts in (("main", b"1\n"), (".", b"5\n")):
        build = locator.build(word)
        command = [build.python, "-P", "-c", "import shop; print(shop.SORTS)"]
        assert subprocess.check_output(command, env=build.search_environment()) == sorts


def test_a_change_to_prose_alone_chooses_no_case(shop):
    workspace_of(shop)
    shop.commit("Track performance", {})
    write(shop.path, {"README.md": "Words"})
    assert api.compare("main", ".", affected=True).results == ()


def test_a_heavier_model_stays_in_its_series(shop):
    [light] = workspace_of(shop).cases
    shop.commit("Widen the model", shop.model(4096))
    [heavy] = Workspace.require(shop.path / "perf").cases
    assert (light == heavy, light.label) == (True, "model/net")
    assert light.at(shop.path).graph == heavy.graph != light.graph


def test_an_edited_script_stays_in_its_series_and_runs_in_each_revision(shop, tmp_path):
    configure(workspace_of(shop).root, models=[], scripts=[{"file": "../shop.py"}])
    [before] = Workspace.require(shop.path / "perf").cases
    commit = shop.commit("Edit it", {"shop.py": "SORTS = 2"})
    workspace = Workspace.require(shop.path / "perf")
    write(shop.path, {"shop.py": "SORTS = 3"})
    assert workspace.cases == [before]
    assert before.at(workspace.locator.build(commit).application.tree).file.read_text() == "SORTS = 2"


def test_commits_that_differ_only_in_results_have_one_build(shop):
    locator = workspace_of(shop).locator
    changes = ({}, {"perf/results/a.json": ""}, {"shop.py": ""})
    first, second, third = (locator.build(shop.commit("Change", files)).content for files in changes)
    assert first == second != third


def test_mxnet_is_chosen_by_the_setting_or_else_by_the_commit(shop):
    silent = shop.commit("Require nothing", {"requirements.txt": ""})
    with pytest.raises(BuildFailed, match="does not say which MXNet"):
        workspace_of(shop).locator.build(silent)
    configure(shop.path / "perf", mxnet="1.8.0")
    workspace = Workspace.require(shop.path / "perf")
    assert (plain(workspace.environment), workspace.locator.build(silent).package.parent.name) == (
        "application-1.8.0-1t",
        "1.8.0",
    )


def test_an_application_has_no_cases_but_its_own(shop):
    with pytest.raises(BadInput, match="cases of your own"):
        api.list_cases(repo=".")


def test_an_applications_workflows_install_no_compiler(shop, monkeypatch):
    monkeypatch.setattr(workflows, "installation", lambda _: {})
    workspace_of(shop, repo=None, github=True)
    assert not any("cmake" in file.read_text() for file in (shop.path / ".github/workflows").iterdir())
    assert "variants" not in json.loads((shop.path / "perf/asv.conf.json").read_text())["opperf"]


@pytest.fixture
def fork(tmp_path, monkeypatch):
    monkeypatch.setenv("OPPERF_CACHE", str(new_cache(tmp_path / "cache")))
    git("init", "--quiet", folder := tmp_path / "a:fork")
    commit_files(folder, "Start", {"python/mxnet/libinfo.py": "", "a.c": 'char a[] = "old text";', ".gitignore": "lib"})
    monkeypatch.chdir(folder)
    return folder


def test_a_forks_working_tree_is_compiled_unless_it_holds_a_library(fork):
    recipe = Recipe(command="mkdir lib; cc -shared -fPIC -o lib/libmxnet.so *.c")
    write(fork, {"b.c": 'char b[] = "new text";'})
    before = state_of(fork)
    assert b"new text" in (Locator(Repository(fork), recipe).build(".").package / "libmxnet.so").read_bytes()
    assert state_of(fork) == before
    (fork / "lib").mkdir()
    (fork / "lib/libmxnet.so").touch()
    assert Locator(Repository(fork), recipe).build(".").package == fork / "python/mxnet"


def test_edits_inside_a_submodule_are_refused_and_not_left_out(fork, tmp_path):
    git("init", "--quiet", tmp_path / "part")
    commit_files(tmp_path / "part", "Start", {"a.h": ""})
    git("-C", fork, "-c", "protocol.file.allow=always", "submodule", "add", tmp_path / "part", "3rdparty/a part")
    commit_files(fork, "Add a part", {})
    write(fork, {"3rdparty/a part/a.h": "edited"})
    with pytest.raises(BadInput, match="submodule 3rdparty/a part has uncommitted"):
        working_tree.snapshot(Repository(fork))


def test_the_top_of_a_checkout_fails_on_what_its_workspace_names(shop):
    configure(workspace_of(shop).root, fail_on=["output"])
    assert [*options.fail_on_for((), ("main", "."), {})] == ["output"]
    assert options.fail_on_for(("unsure",), ("main", "."), {}) == ("unsure",)


def test_an_application_keeps_a_file_that_the_cache_has_too(shop):
    locator = workspace_of(shop).locator
    shop.commit("Describe the shop", {"manifest.json": "[1]"})
    assert (locator.build("main").application.tree / "manifest.json").read_text() == "[1]"
