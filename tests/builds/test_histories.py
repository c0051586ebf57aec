import shutil
import zipfile

import pytest

from opperf_lib.builds import histories, requirements
from opperf_lib.builds.build import Build
from opperf_lib.builds.histories import generated
from opperf_lib.builds.histories.base import History
from opperf_lib.builds.locate import Locator
from opperf_lib.builds.recipe import Recipe
from opperf_lib.builds.wheels import read_wheel
from opperf_lib.errors import BadInput, BuildFailed, BuildPostponed
from opperf_lib.report.site.links import Links
from opperf_lib.scaffolding import scaffold
from opperf_lib.workspace.workspace import Workspace
from tests.examples import plain
from validation.stand_ins.wheels import small_wheel

COMMIT = "6eec9da55c5096079355d1f1a5fa58dcf35d6752"


@pytest.fixture
def wheels(tmp_path):
    return tmp_path / "whëels here"


def opened(folder, flavour="mxnet", kind="wheels"):
    return histories.open_history(f"{kind}:{folder}", folder.parent, flavour, Recipe(), folder.parent / "results")


def hashes(folder, flavour="mxnet", kind="wheels"):
    """By name, oldest first, as git itself lists them."""
    return {commit.name: commit.hash for commit in opened(folder, flavour, kind).repository.history(flavour)}


def store_results(folder):
    (folder.parent / "results/machine").mkdir(parents=True, exist_ok=True)
    for commit in hashes(folder).values():
        (folder.parent / f"results/machine/{commit[:8]}-wheels-mxnet-1t.json").touch()


def test_wheels_are_ordered_by_version_local_version_and_build_tag(wheels):
    order = ["1.9.0", "1.9.0-2", "1.9.0-10", "1.9.0+n.9", "1.9.0+n.10", "1.9.0.post1", "1.10.0b20200101", "1.10.0"]
    for name in reversed(order):
        small_wheel(wheels, f"mxnet-{name}")
    assert list(hashes(wheels)) == order


def test_wheels_that_differ_only_in_a_commit_are_ordered_by_when_they_were_built(wheels):
    small_wheel(wheels, "mxnet-1.0+gfffffff", year=2020)
    small_wheel(wheels, "mxnet-1.0+g1111111", year=2021)
    assert list(hashes(wheels)) == ["1.0+gfffffff", "1.0+g1111111"]


def test_no_hash_changes_when_wheels_come_go_or_move(wheels):
    first = small_wheel(wheels, "mxnet-1.0")
    small_wheel(wheels, "mxnet-3.0")
    before = hashes(wheels)
    store_results(wheels)
    small_wheel(wheels, "mxnet-0.5")
    small_wheel(wheels / "below", "mxnet-2.0")
    first.unlink()
    moved = wheels.rename(wheels.with_name("moved"))
    after = hashes(moved)
    assert list(after) == ["0.5", "1.0", "2.0", "3.0"]
    assert before.items() <= after.items()
    with pytest.raises(BuildFailed, match=r"its wheel mxnet-1\.0-py3-none-any\.whl is gone"):
        opened(moved).build(before["1.0"])


def test_the_hash_of_a_revision_is_fixed_since_results_are_stored_under_it():
    revision = generated.Revision("mxnet 1.0 abc", "1.0", "any subject", 5)
    assert (
        generated.repository_of([revision], "main").resolve("1.0")
        == revision.commit
        == "8d375b1dc746bd38a317df8d3a3ffee348d2912c"
    )


def test_a_wheel_that_went_before_it_was_measured_leaves_the_history(wheels):
    small_wheel(wheels, "mxnet-1.0")
    newest = small_wheel(wheels, "mxnet-2.0")
    hashes(wheels)
    newest.unlink()
    assert list(hashes(wheels)) == ["1.0"]


def test_a_wheel_rebuilt_under_its_name_is_a_new_revision_with_the_new_content(wheels):
    small_wheel(wheels, "mxnet-1.0", files={"mxnet/COMMIT_HASH": "a" * 40})
    [old] = hashes(wheels).values()
    store_results(wheels)
    opened(wheels).build(old)
    small_wheel(wheels, "mxnet-1.0", files={"mxnet/COMMIT_HASH": COMMIT})
    now = hashes(wheels)
    assert list(now) == [f"1.0-{old[:6]}", "1.0"]
    build = Locator.of(opened(wheels)).build("1.0")
    assert build.commit == (build.package / "COMMIT_HASH").read_text() == COMMIT
    assert opened(wheels).build(old).commit == "a" * 40  # still in the cache, to judge the new one against


def test_flavours_never_share_a_series(wheels, caplog):
    for name in ("mxnet-1.0", "mxnet_mkl-1.5", "mxnet-1.7+cu112", "mxnet-2.0"):
        small_wheel(wheels, name)
    assert list(hashes(wheels)) == ["1.0", "2.0"]
    assert "mxnet_mkl-1.5-py3-none-any.whl: the flavour mxnet-mkl" in caplog.text
    assert list(hashes(wheels, "mxnet-mkl")) == ["1.5"]
    assert list(hashes(wheels, "mxnet-cu112")) == ["1.7+cu112"]
    assert opened(wheels).series_name != opened(wheels, "mxnet-mkl").series_name


def test_a_half_copied_or_foreign_file_is_named_and_passed_over(wheels, caplog):
    whole = small_wheel(wheels, "mxnet-1.0").read_bytes()
    small_wheel(wheels, "mxnet-4.0", tag="py3-none-win_amd64")
    (wheels / "mxnet-2.0-py3-none-any.whl").write_bytes(whole[: len(whole) // 2])
    (wheels / "mxnet-1.0-py3-none-any (1).whl").write_bytes(whole)
    (wheels / "latest.whl").write_bytes(whole)
    (wheels / "mxnet-5.0-py3-none-any.whl").symlink_to("nowhere")
    (wheels / "SHA256SUMS").touch()
    with zipfile.ZipFile(wheels / "numpy-3.0-py3-none-any.whl", "w") as archive:
        archive.writestr("numpy/__init__.py", "")
    assert list(hashes(wheels)) == ["1.0"]
    assert [file.name for file in wheels.iterdir() if file.name not in caplog.text] == ["mxnet-1.0-py3-none-any.whl"]


def test_a_wheel_with_a_hole_in_it_is_tried_again_once_it_is_whole(wheels):
    file = small_wheel(wheels, "mxnet-1.0", files={"mxnet/part": "still to be copied"})
    whole = file.read_bytes()
    file.write_bytes(whole.replace(b"still to be copied", bytes(18)))
    [commit] = hashes(wheels).values()
    with pytest.raises(BuildPostponed, match="not a whole wheel"):
        opened(wheels).build(commit)
    file.write_bytes(whole)
    assert (opened(wheels).build(commit).package / "part").read_text() == "still to be copied"


@pytest.mark.parametrize(
    ("name", "files", "commit"),
    [
        ("mxnet-1.0", {"mxnet/COMMIT_HASH": f"{'a' * 40}\n{COMMIT}\n"}, COMMIT),
        ("mxnet-1.0+12.g6eec9da", {}, "6eec9da"),
        ("mxnet-1.0+20220517", {}, None),
    ],
)
def test_a_wheel_says_its_commit_in_a_file_or_in_its_version(wheels, name, files, commit):
    assert read_wheel(small_wheel(wheels, name, files=files)).commit == commit


def test_only_commits_make_links():
    links = Links("https://example.org/fork/commit/", releases=False)
    assert links.commits("1a76996", COMMIT) == f"https://example.org/fork/compare/1a76996...{COMMIT}"
    assert links.commits("1.0", COMMIT) == f"https://example.org/fork/commit/{COMMIT}"
    assert links.commits(COMMIT, "2.0") is None


def test_a_requirement_is_a_build_and_a_list_of_them_is_a_history(wheels, monkeypatch):
    small_wheel(wheels, "mxnet_mkl-9.0", files={"mxnet/COMMIT_HASH": COMMIT})
    small_wheel(wheels, "mxnet-8.0")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", wheels.as_uri())
    assert Locator().build("mxnet-mkl==9.0").commit == COMMIT
    listing = wheels.with_name("builds.txt")
    listing.write_text("# oldest first\r\nmxnet-mkl==9.0  # ours\r\n\r\nmxnet == 8.0\r\n", encoding="utf-16")
    before = hashes(listing, "main", "requirements")
    assert list(before) == ["mxnet-mkl==9.0", "mxnet==8.0"]
    shutil.rmtree(wheels)
    listing.write_text("mxnet == 8.0\n")
    assert hashes(listing, "main", "requirements") == {"mxnet==8.0": before["mxnet==8.0"]}
    listing.write_text("mxnet==8.0\nmxnet>=1\n")
    with pytest.raises(BadInput, match=r'builds\.txt, line 2: "mxnet>=1" does not name one build'):
        hashes(listing, "main", "requirements")


@pytest.mark.parametrize("word", ["mian", "1.9.2", "build/python", "mxnet-1.9"])
def test_a_mistyped_word_is_not_fetched_as_a_package(word):
    assert not requirements.is_requirement(word)


def test_a_new_kind_of_history_is_one_class_and_one_line(tmp_path, monkeypatch):
    class Folders(History):
        series_name = "folders"

        @property
        def repository(self):
            names = sorted(path.name for path in (self.root / self.location).iterdir())
            return generated.repository_of([generated.Revision(name, name, name, 0) for name in names], self.branch)

        def build(self, commit, name=None):
            tag = self.repository.run("tag", "--points-at", commit)
            return Build(tag, tmp_path / "python", self.root / self.location / tag)

    monkeypatch.setitem(histories.KINDS, "folders", Folders)
    for name in ("monday", "tuesday"):
        (tmp_path / "builds" / name).mkdir(parents=True)
    scaffold.init(tmp_path)
    file = tmp_path / "asv.conf.json"
    file.write_text(file.read_text().replace('"releases"', '"folders:builds"'))
    workspace = Workspace.load(file)
    assert plain(workspace.environment) == "folders-1t"
    assert [commit.name for commit in workspace.history] == ["monday", "tuesday"]
    assert workspace.locator.build(workspace.locator.default()).package == tmp_path / "builds/tuesday"
