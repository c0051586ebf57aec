"""Real installs by pip, from a folder, of packages and wheels of a few lines."""

import subprocess
import sys

import pytest

from opperf_lib.builds import cache, environment
from opperf_lib.builds.git import Repository, git
from opperf_lib.builds.locate import Locator
from opperf_lib.builds.packages import equipping, pythons
from opperf_lib.builds.packages.additions import Additions
from opperf_lib.builds.recipe import Recipe
from opperf_lib.errors import BuildPostponed
from opperf_lib.scaffolding import renewing, scaffold
from opperf_lib.spreading import parcels, travelling
from opperf_lib.spreading.jobs import RunJob
from opperf_lib.workspace.workspace import Workspace
from tests.conftest import new_cache
from validation.stand_ins.packages import SIBLING, blas_wheel, compiled, only_from, package_wheel
from validation.stand_ins.repository import commit_files

LOADS = "import ctypes, os\nvalue = ctypes.CDLL(os.path.dirname(__file__) + '/libmxnet.so').value()\n"
CALLS_BLAS = "int blas(); int value() { return blas(); }"


@pytest.fixture
def index(tmp_path, monkeypatch):
    monkeypatch.setenv("OPPERF_CACHE", str(new_cache(tmp_path / "cache")))
    environment.measuring_python()
    for name, value in (only_from(tmp_path / "index") | {"UV_PYTHON_DOWNLOADS": "never"}).items():
        monkeypatch.setenv(name, value)
    return tmp_path / "index"


def printed(build, expression):
    command = [build.python, "-P", "-c", f"import mxnet, sys; print({expression})"]
    return subprocess.check_output(command, env=build.search_environment(), text=True).strip()


def test_a_wheel_gets_its_python_and_a_sibling_for_its_library(index, tmp_path):
    try:
        pythons.choose("3.12", "", "this test")
    except BuildPostponed:
        pytest.skip("there is no Python 3.12")
    library = compiled(CALLS_BLAS, blas_wheel(index), f"-Wl,-rpath,{SIBLING}")
    for name in ("numpy-1.26", "requests-2", "graphviz-1"):
        package_wheel(index, name)
    files = {"mxnet-2.0.data/purelib/mxnet/__init__.py": LOADS, "mxnet-2.0.data/data/mxnet/libmxnet.so": library}
    wheel = package_wheel(tmp_path, "mxnet-2.0", files, ["fork-blas"], "cp312-cp312-linux_x86_64")
    assert printed(Locator().build(str(wheel)), "mxnet.value, sys.version_info.minor") == "7 12"


def test_a_build_that_imports_in_the_usual_environment_stays_there_whatever_it_declares(index, tmp_path):
    (tmp_path / "mxnet").mkdir()
    (tmp_path / "mxnet/libinfo.py").touch()
    (tmp_path / "mxnet/__init__.py").touch()
    (tmp_path / "setup.py").write_text("setup(install_requires=['numpy>=2', 'nowhere'], python_requires='>=3.13')")
    assert Locator().build(str(tmp_path)).python == environment.measuring_python()
    assert not (cache.root() / "installations").exists()


@pytest.mark.lengthy
def test_a_compiled_library_may_load_from_its_package_and_from_a_declared_one(index, tmp_path):
    blas, fork = blas_wheel(index), tmp_path / "fork"
    git("init", "--quiet", fork)
    (fork / "python/mxnet").mkdir(parents=True)
    (fork / "python/mxnet/libown.so.0").write_bytes(compiled("int own() { return 1; }", "-Wl,-soname,libown.so.0"))
    files = {"python/mxnet/__init__.py": LOADS, "a.c": "int blas(), own(); int value() { return blas() + own(); }"}
    lacking = commit_files(fork, "Start", files)
    declaring = commit_files(fork, "Declare it", {"python/requirements.txt": "fork-blas"})
    command = (
        f"mkdir lib; cc -shared -fPIC -o lib/libmxnet.so a.c {blas} python/mxnet/libown.so.0 -Wl,-rpath,'{SIBLING}'"
    )
    locator = Locator(Repository(fork), Recipe(command=command))
    with pytest.raises(BuildPostponed, match=r"needs libforkblas\.so\.0, which .* --with"):
        locator.build(lacking)
    assert printed(locator.build(declaring), "mxnet.value") == "8"


@pytest.mark.lengthy
def test_a_package_is_resolved_once_until_it_is_renewed_and_brings_no_mxnet(index, tmp_path):
    def resolved():
        workspace = Workspace.require(tmp_path / "perf")
        choice = equipping.choose(workspace.locator.bare("1.9.1"), workspace.additions)
        return workspace.environment, choice.resolution.versions

    package_wheel(index, "tidy-1.0", requires=["mxnet-cu112==7.0"])
    scaffold.init(tmp_path / "perf", chosen=scaffold.Chosen(packages=["tidy"]))
    series, versions = resolved()
    package_wheel(index, "tidy-2.0", requires=["mxnet<2"])
    assert resolved() == (series, versions) == (series, {"tidy": "1.0"})
    assert renewing.renew(tmp_path / "perf") == ["tidy to 2.0"]
    renewed, versions = resolved()
    assert (renewed != series, versions) == (True, {"tidy": "2.0"})


def test_an_existing_python_is_a_build(tmp_path):
    build = Locator().build(sys.prefix)
    assert (build.python.parent.parent.samefile(sys.prefix), build.package) == (True, None)


def test_a_worker_needs_none_of_the_drivers_files(index, tmp_path, monkeypatch):
    own = tmp_path / "driver"
    (own / "mxnet").mkdir(parents=True)
    (own / "mxnet/libinfo.py").touch()
    (own / "mxnet/__init__.py").write_text("import tidy")
    additions = Additions().adding(None, [str(package_wheel(own, "tidy-1.0"))], own)
    job = travelling.detached(RunJob(Locator(additions=additions), str(own), None, 1, 1))
    packed = {path: parcels.pack(path) for path in travelling.paths_of(job)}
    own.rename(tmp_path / "out of reach")
    monkeypatch.setenv("OPPERF_CACHE", str(new_cache(tmp_path / "worker")))
    job = travelling.arrived(job, {path: parcels.unpack(path.name, content) for path, content in packed.items()})
    assert printed(job.locator.build(job.build), "mxnet.tidy.VERSION") == "1.0"
