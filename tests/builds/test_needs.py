"""What builds declare and users add, as far as that is decided without pip."""

import json
import shutil
from pathlib import Path

import pytest

from opperf_lib.api.environments import as_options
from opperf_lib.builds import histories, wheels
from opperf_lib.builds.build import Build
from opperf_lib.builds.packages import advice, declared, listing, pythons
from opperf_lib.builds.packages.additions import Additions
from opperf_lib.builds.packages.needs import Needs, is_mxnet, label
from opperf_lib.builds.packages.pins import Pins, Resolution
from opperf_lib.builds.recipe import Recipe, compile_variables
from opperf_lib.compare.comparison import Comparison
from opperf_lib.errors import BadInput
from opperf_lib.records import BuildInfo, Conditions
from opperf_lib.report import phrases
from opperf_lib.runner.machine import this_machine
from opperf_lib.runner.plan import Plan
from opperf_lib.scaffolding import scaffold
from opperf_lib.workspace.workspace import Workspace
from tests.examples import plain
from validation.stand_ins.packages import package_wheel

pytestmark = pytest.mark.no_mxnet

PACKAGE = {"mxnet/__init__.py": ""}
SETUP = """
REQUIRED = ["numpy>=1.17", "packaging"]
if WITH_BLAS:
    REQUIRED.append("scipy-openblas32")
kwargs = {"install_requires": REQUIRED + ["graphviz<0.9.0,>=0.8.1"], "zip_safe": False}
setup(name="mxnet", python_requires=">=3.12", extras_require={"onnx": ["onnx"]}, **kwargs)
"""


def test_setup_py_is_read_without_running_it():
    needs = declared.in_sources({"setup.py": SETUP})
    assert {one.name for one in needs.named} == {"numpy", "packaging", "scipy-openblas32", "graphviz"}
    assert needs.python == ">=3.12"


def test_a_requirements_file_reads_the_same_however_it_was_saved(tmp_path):
    (tmp_path / "more.txt").write_text("b>=2 ; python_version >= '3'\n-c caps.txt")
    (tmp_path / "caps.txt").write_text("c<3")
    text = "# ours\r\n\r\na == 1 \\\r\n    --hash=sha256:00  # why\r\nmxnet-cu112==1.9.1\r\n-r more.txt\r\n--pre\r\n"
    (tmp_path / "all.txt").write_text(text, encoding="utf-16")
    needs = listing.read_words(["all.txt"], tmp_path)
    assert needs == Needs(("a==1", 'b>=2; python_version >= "3"'), ("c<3",), ("--pre",))


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("mxnet==1.6.0", "MXNet itself"),
        ("numpy=1.2", "no requirement"),
        ("gone.txt", "No such file"),
        ("dist/gone-1.0-py3-none-any.whl", "does not exist"),
        ("loop.txt", r"loop\.txt, line 2: .* includes itself"),
    ],
)
def test_a_mistaken_package_is_named(tmp_path, word, message):
    (tmp_path / "loop.txt").write_text("six\n-r loop.txt")
    with pytest.raises(BadInput, match=message):
        listing.read_words([word], tmp_path)


def test_only_a_flavour_counts_as_mxnet():
    names = ("mxnet", "mxnet_cu102mkl", "aws-mxnet-cu110", "mxnet-model-server", "keras-mxnet")
    assert list(map(is_mxnet, names)) == [True, True, True, False, False]


def test_a_users_loose_requirement_does_not_hide_a_revisions_pin():
    pinned = Needs(("tidy==2.0",))
    assert pinned.overruled_by(Needs(("tidy>=1",)), only_if_exact=True).requirements == ("tidy==2.0", "tidy>=1")
    assert pinned.overruled_by(Needs(("Tidy==1.0",)), only_if_exact=True).requirements == ("Tidy==1.0",)


def test_a_password_stays_out_of_reports():
    address = "tidy @ https://me:secret@example.org/tidy-1.0.tar.gz?token=secret"
    assert label(address) == "tidy-1.0.tar.gz"
    assert list(as_options({"with_": address})) == [("--with", "tidy @ https://example.org/tidy-1.0.tar.gz")]


def test_an_earlier_version_is_preferred_unless_it_was_only_taken_for_a_pin(tmp_path):
    pins = Pins(tmp_path)
    for at, (asked, versions) in enumerate([({"a": "==1"}, {"a": "1", "b": "1"}), ({"b": ">=2"}, {"b": "2"})]):
        pins.keep(Resolution(key=str(at), python="3.11", resolved_at=at, asked=asked, versions=versions))
    assert pins.preferences("3.11", {"a": ""}) == {"b": ["1", "2"]}
    assert pins.preferences("3.11", {"a": "==1", "b": ">1"}) == {"a": ["1"], "b": ["2"]}


def opened(folder, asv=None, **settings):
    if not (file := folder / "asv.conf.json").exists():
        scaffold.init(folder)
    whole = json.loads(file.read_text()) | (asv or {})
    (changed := folder / "changed.json").write_text(json.dumps(whole | {"opperf": whole["opperf"] | settings}))
    return Workspace.load(changed)


def test_what_the_user_adds_names_the_series(tmp_path):
    assert (
        plain(opened(tmp_path).environment)
        == plain(opened(tmp_path, {"pythons": ["3.11"]}).environment)
        == "releases-1t"
    )
    assert plain(opened(tmp_path, {"pythons": ["3.12"]}).environment) == "releases-py3.12-1t"
    ours = opened(tmp_path, packages=["six", "gluonnlp == 0.10.0"]).environment
    matrix = {"req": {"pip+gluonnlp": ["0.10.0"], "six": [], "nose": None}}
    assert opened(tmp_path, {"matrix": matrix}).environment == ours
    assert len({ours, opened(tmp_path, packages=["six"]).environment, opened(tmp_path).environment}) == 3


def test_a_local_wheel_names_the_series_by_its_content_and_not_its_place(tmp_path):
    def suffix(wheel):
        return Additions().adding(None, [str(wheel)], tmp_path).series_suffix

    first = package_wheel(tmp_path / "a", "tidy-1.0")
    assert suffix(first) == suffix(shutil.copy(first, tmp_path))
    assert suffix(first) != suffix(package_wheel(tmp_path / "b", "tidy-1.0", {"tidy.py": "other"}))


def test_a_variants_packages_join_the_workspaces(tmp_path):
    workspace = opened(tmp_path, packages=["six", "numpy==1.23.0"], variants={"new": {"packages": ["numpy==1.23.2"]}})
    assert workspace.under("new").additions.needs.requirements == ("six", "numpy==1.23.2")


@pytest.mark.parametrize("asv", [{"pythons": ["3.11", "3.12"]}, {"matrix": {"numpy": ["1.22", "1.23"]}}])
def test_several_values_in_asvs_keys_point_to_variants(tmp_path, asv):
    with pytest.raises(BadInput, match=r"several .* a variant"):
        opened(tmp_path, asv)


def test_an_old_python_is_refused_with_that_reason(tmp_path):
    (old := tmp_path / "python3").write_text("""#!/bin/sh\necho '["3.8.18", "python3", []]'""")
    old.chmod(0o755)
    for wanted in ("3.8", str(old)):
        with pytest.raises(BadInput, match=r"Python 3\.8.* only on Python 3\.11 or later"):
            pythons.check(wanted)
    with pytest.raises(BadInput, match=r"made for Python >=3\.8,<3\.9, and .* 3\.11 or later"):
        wheels.read_wheel(package_wheel(tmp_path, "mxnet-1.0", PACKAGE, tag="cp38-cp38-linux_x86_64"))


def names_in(folder):
    history = histories.open_history(f"wheels:{folder}", folder, "mxnet", Recipe())
    return [commit.subject for commit in history.repository.history("mxnet")]


@pytest.mark.parametrize(
    "order",
    [
        ["gitfa2b3c4", "git1a2b3c4"],
        ["9876543", "1234567"],
        ["fa2b3c4", "20220517", "0123456", "1a2b3c4"],
        ["n.2.9876543", "n.10.1234567"],
    ],
)
def test_a_hash_does_not_decide_the_order_of_wheels(tmp_path, monkeypatch, order):
    monkeypatch.setenv("OPPERF_CACHE", str(tmp_path / ".cache"))
    files = []
    for year, local in enumerate(order, 2020):
        monkeypatch.setattr("time.localtime", lambda _, year=year: (year, 1, 1, 0, 0, 0))  # a member's date
        files.append(package_wheel(tmp_path, f"mxnet-1.0+{local}", PACKAGE).name)
    assert names_in(tmp_path) == files


def test_a_version_with_a_wheel_for_each_python_is_one_revision(tmp_path, monkeypatch):
    monkeypatch.setenv("OPPERF_CACHE", str(tmp_path / ".cache"))
    made = [
        package_wheel(tmp_path, f"mxnet-{version}", PACKAGE, tag=f"{python}-{python}-linux_x86_64").name
        for version, python in (("1.0", "cp311"), ("1.0", "cp312"), ("2.0", "cp312"))
    ]
    assert names_in(tmp_path) == [made[0], made[2]]


def test_cmakes_nested_projects_get_the_policy_version(tmp_path):
    assert compile_variables(tmp_path)["CMAKE_POLICY_VERSION_MINIMUM"] == "3.5"


@pytest.mark.parametrize(
    ("why", "about_numpy", "said"),
    [
        ("ModuleNotFoundError: No module named 'distutils'", None, "--with setuptools"),
        ("OSError: libopenblas.so.0: cannot open shared object file", None, "Install libopenblas.so.0"),
        (
            "AttributeError: module 'numpy' has no attribute 'bool'.",
            "tidy 2 needs numpy>=2",
            "and tidy 2 needs numpy>=2",
        ),
    ],
)
def test_a_failed_import_says_what_gives_what_is_missing(why, about_numpy, said):
    assert said in advice.on_import(Build("b", Path(), None, about_numpy=about_numpy), why)


def test_the_headline_names_what_differs_and_the_users_own_package_first():
    def names(before, after):
        base, head = (BuildInfo("1.9.1", "", None, None, python="3.11.7", **side) for side in (before, after))
        setting = Plan(()).setting(this_machine(), Conditions(env=()))
        return phrases.side_names(Comparison(**setting, base=base, head=head, threshold=1, memory_floor=0, results=()))

    before = {"packages": {"attrs": "1", "six": "1", "tidy": "1"}}
    after = {"packages": {"attrs": "2", "six": "1", "tidy": "2"}, "added": ("tidy==2",)}
    assert names(before, after) == ("1.9.1 (tidy 1, attrs 1)", "1.9.1 (tidy 2, attrs 2)")
    assert names(before, before | {"added": ("tidy-1.whl 3fa9c2",)}) == ("1.9.1", "1.9.1 (tidy-1.whl 3fa9c2)")
