"""Real compiles of a one-line library, which says what it was built with when it is loaded."""

import shutil
import subprocess
import sys
import time

import pytest

from opperf_lib.builds import cache
from opperf_lib.builds.git import Repository, git
from opperf_lib.builds.recipe import Recipe, compile_variables
from opperf_lib.builds.source import source_build
from opperf_lib.errors import BadInput, BuildFailed, BuildPostponed, CannotMeasure
from opperf_lib.system import deadline, host
from tests.conftest import new_cache
from validation.stand_ins.repository import commit_files

MAKE = Recipe(command=("make", "-j2"), library="lib/libmxnet.so")
MAKEFILE = (
    "include make/config.mk\nlib/libmxnet.so: a.c\n\tmkdir -p lib\n\t$(CC) -shared -fPIC -DVALUE=$(VALUE) -o $@ a.c\n"
)
CMAKE = """cmake_minimum_required(VERSION 3.13)
project(mxnet C)
{}
add_library(mxnet SHARED a.c)
target_compile_definitions(mxnet PRIVATE VALUE=$<BOOL:${{{}}}>)
"""
WITH_FEATURES = """struct { const char* name; _Bool on; } features[] = {{"CUDA", 0}, {"MKLDNN", VALUE}};
int MXLibInfoFeatures(void** table, unsigned long* count) { *table = features; *count = 2; return 0; }
int value() { return VALUE; }
"""


class Fork:
    def __init__(self, path):
        self.path = path
        git("init", "--quiet", path)
        files = {"python/mxnet/__init__.py": "", "a.c": "int value() { return VALUE; }\n"}
        self.first = self.commit(files | {"Makefile": MAKEFILE, "make/config.mk": "VALUE = 1\n"})

    def commit(self, files):
        return commit_files(self.path, "Change", files)

    def library(self, commit, recipe=MAKE):
        return source_build(Repository(self.path), commit, recipe).package / "libmxnet.so"

    def value(self, commit, recipe=MAKE):
        program = "import ctypes, sys; print(ctypes.CDLL(sys.argv[1]).value())"
        return int(subprocess.check_output([sys.executable, "-S", "-c", program, self.library(commit, recipe)]))


@pytest.fixture
def fork(tmp_path, monkeypatch):
    """With a cache of its own, since each test starts from the same sources."""
    monkeypatch.setenv("OPPERF_CACHE", str(new_cache(tmp_path / "cache")))
    return Fork(tmp_path / "a fork")


def test_a_commit_that_changes_only_a_build_setting_gets_its_own_library(fork):
    assert [fork.value(commit) for commit in (fork.first, fork.commit({"make/config.mk": "VALUE = 2\n"}))] == [1, 2]


def test_only_what_is_known_not_to_matter_shares_a_library(fork):
    first = fork.library(fork.first).resolve()
    harmless = ("docs/a.txt", "NEWS.md", "tests/a.cc", "python/mxnet/a.py", "perf/asv.conf.json", "perf/cases.toml")
    assert fork.library(fork.commit(dict.fromkeys(harmless, ""))).resolve() == first
    for path in ("ci/build.sh", "perf/build.sh", "something/new"):
        previous, first = first, fork.library(fork.commit({path: ""})).resolve()
        assert first != previous


def test_a_library_does_not_load_what_a_later_commit_left_in_the_build_tree(fork):
    recipe = Recipe(
        command="mkdir -p lib deep; cc -shared -fPIC -o deep/libpart.so part.c; "
        'cc -shared -fPIC -o lib/libmxnet.so a.c -Ldeep -lpart -Wl,-rpath,"$PWD/deep"'
    )
    older = fork.commit({"a.c": "int part(); int value() { return part(); }", "part.c": "int part() { return 1; }"})
    newer = fork.commit({"part.c": "int part() { return 2; }"})
    assert [fork.value(commit, recipe) for commit in (older, newer, older)] == [1, 2, 1]


def test_an_option_takes_the_default_that_its_commit_gives_it(fork):
    commits = [fork.commit({"CMakeLists.txt": CMAKE.format(f'option(FAST "" {on})', "FAST")}) for on in ("ON", "OFF")]
    assert [fork.value(commit, Recipe({"USE_ONEDNN": False})) for commit in commits] == [1, 0]


def test_onednn_is_on_where_it_depends_on_looking_for_mkl_and_a_library_without_it_is_refused(fork):
    options = """include(CMakeDependentOption)
option(USE_MKL_IF_AVAILABLE "Use MKL if found" ON)
cmake_dependent_option(USE_MKLDNN "A variant (if found)" ON "USE_MKL_IF_AVAILABLE" OFF)"""
    tied = fork.commit({"CMakeLists.txt": CMAKE.format(options, "USE_MKLDNN"), "a.c": WITH_FEATURES})
    assert fork.value(tied, Recipe()) == 1
    with pytest.raises(BuildFailed, match="built without ONEDNN, though USE_ONEDNN is ON"):
        fork.library(tied, Recipe({"USE_MKL_IF_AVAILABLE": False}))


def test_gfortran_is_asked_for_only_by_the_commits_that_need_it(tmp_path, monkeypatch):
    for tool in ("cmake", "make"):
        (tmp_path / tool).symlink_to(shutil.which(tool))
    monkeypatch.setenv("PATH", str(tmp_path))
    tree = tmp_path / "tree"
    assert Recipe().commands(tree, tree)
    (tree / "cmake").mkdir(parents=True)
    (tree / "cmake/ChooseBlas.cmake").write_text("project(CheckFortran Fortran)")
    with pytest.raises(CannotMeasure, match="needs gfortran"):
        Recipe().commands(tree, tree)


def test_what_newer_compilers_refuse_in_onednn_compiles(tmp_path):
    (tmp_path / "3rdparty/onednn").mkdir(parents=True)
    source = "#include <mutex>\nbool f(std::thread::id a) { int unset; return a != a || unset; }"
    flags = compile_variables(tmp_path)["CXXFLAGS"].split()
    command = ["c++", *flags, "-Wall", "-Werror", "-fsyntax-only", "-xc++", "-"]
    assert subprocess.run(command, input=source, text=True, check=False).returncode == 0


@pytest.mark.parametrize(
    ("trouble", "error", "message"),
    [
        ("no-such-tool", BuildPostponed, "no-such-tool"),
        ("echo '#include <no_such_blas.h>' | cc -c -xc -", BuildPostponed, "no_such_blas"),
        ("echo 'curl: (6) Could not resolve host'; echo 'a.c:1:1: error: half a file'; false", BuildPostponed, "curl"),
        ("false", BuildPostponed, "tries it again"),
        ("echo 'c++: fatal error: Killed signal terminated program'; seq 500; false", CannotMeasure, "memory"),
    ],
)
def test_a_failure_that_may_be_the_machines_is_not_remembered(fork, tmp_path, trouble, error, message):
    script = tmp_path / "surroundings"
    script.write_text(trouble)
    recipe = Recipe(command=f"sh {script}; make")
    with pytest.raises(error, match=message) as raised:
        fork.library(fork.first, recipe)
    assert not isinstance(raised.value, BuildFailed)
    script.write_text("")
    assert fork.value(fork.first, recipe) == 1


def test_a_submodule_that_is_out_of_reach_is_not_remembered(fork, tmp_path):
    part = Fork(tmp_path / "part").path
    git("-C", fork.path, "-c", "protocol.file.allow=always", "submodule", "add", part, "3rdparty/part")
    commit = fork.commit({})
    away = part.rename(tmp_path / "away")
    with pytest.raises(BuildPostponed, match="submodules"):
        fork.library(commit)
    away.rename(part)
    assert fork.value(commit) == 1


def test_a_commit_that_mends_only_a_file_of_no_account_builds(fork):
    broken = fork.commit({"Makefile": MAKEFILE + "\t$(CC) -fsyntax-only tests/t.c\n", "tests/t.c": "int = ;"})
    with pytest.raises(BuildFailed, match="does not build"):
        fork.library(broken)
    assert fork.value(fork.commit({"tests/t.c": "int a;"})) == 1


def test_a_command_that_makes_no_library_never_gets_an_older_one(fork):
    fork.library(fork.first)
    with pytest.raises(BuildFailed, match=r"made no .*lib/libmxnet\.so"):
        fork.library(fork.commit({"Makefile": "all:\n"}))


def test_too_little_memory_is_said_before_compiling(fork, monkeypatch, caplog):
    monkeypatch.setattr(host, "available_memory", lambda: 7 * 10**9)
    with caplog.at_level("INFO", "opperf_lib"):
        fork.library(fork.first)
    assert caplog.text.index("needs 11 GB to compile, and 7.0 GB") < caplog.text.index("Compiling")


def test_a_time_limit_ends_a_compile_and_blames_no_commit(fork):
    started = time.monotonic()
    with pytest.raises(deadline.OutOfTime), deadline.after(1):
        fork.library(fork.first, Recipe(command=("sleep", "100")))
    assert time.monotonic() - started < 50
    assert not (cache.root() / "failures").exists()


def test_the_command_names_the_series_and_its_number_of_jobs_does_not():
    digests = [Recipe(command=("make", word)).series_digest for word in ("-j2", "-j16", "USE_MKLDNN=0")]
    assert digests[0] == digests[1] != digests[2]


@pytest.mark.parametrize(
    "settings",
    [
        {"library": "a.so"},
        {"command": "make", "cmake": {"A": 1}},
        {"command": "make", "library": "../a"},
        {"command": " "},
    ],
)
def test_settings_that_could_not_take_effect_are_refused(settings):
    with pytest.raises(BadInput, match=r"build\.(command|library)"):
        Recipe(**settings).check()
