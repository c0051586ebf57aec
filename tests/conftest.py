import functools
import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

from opperf_lib.builds import cache
from opperf_lib.builds.releases import release_build
from opperf_lib.records import Conditions
from opperf_lib.runner.pool import WorkerPool
from tests import forked
from validation import commands
from validation.stand_ins.planting import planted_copy
from validation.stand_ins.repository import MxnetShaped

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
commands.start = forked.run

ROOT = Path(__file__).parents[1]
# A planted share of extra time. Where tests crowd a core, one pair in a few can be off threefold.
UNMISTAKABLE = 9
DOWNLOADS = {kind: cache.root() / kind for kind in ("environments", "releases", "scripts")}


def new_cache(folder):
    """Empty but for the downloads, and with a lock of its own, so that tests run side by side."""
    folder.mkdir(parents=True, exist_ok=True)
    for kind, shared in DOWNLOADS.items():
        shared.mkdir(parents=True, exist_ok=True)
        (folder / kind).symlink_to(shared)
    return folder


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    folder = new_cache(tmp_path_factory.mktemp("cache"))
    os.environ["OPPERF_CACHE"] = str(folder)
    yield folder
    shutil.rmtree(folder)


def trusting_one_peak():
    """A changed peak is believed after one pair, not six, where a test is about what follows from the verdict."""
    return forked.patched("opperf_lib.compare.verdicts._PEAKS_TO_ALARM", 1)


@pytest.fixture
def one_peak():
    with trusting_one_peak():
        yield


@pytest.fixture
def opperf(tmp_path):
    return functools.partial(commands.call, "opperf", cwd=tmp_path)


@pytest.fixture
def report(tmp_path):
    return functools.partial(commands.report, cwd=tmp_path)


@pytest.fixture(scope="session")
def pool(own_cache):
    with WorkerPool(release_build("1.9.1"), Conditions()) as started:
        yield started


@pytest.fixture(scope="session")
def faulty(tmp_path_factory, own_cache):
    faults = {
        "relu": ("slower", UNMISTAKABLE),
        "sqrt": ("memory", 4_000_000),
        "sin": ("raise", 0),
        "cos": ("abort", 0),
        "tan": ("hang", 0),
        "exp": ("print", 0),
        "square": ("scale", 2),
    }
    folder = planted_copy(tmp_path_factory.mktemp("faulty"), faults, linked=True)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="session")
def fork(tmp_path_factory, own_cache):
    """Each attribute but `repository` is a commit, in the order given."""
    repository = MxnetShaped(tmp_path_factory.mktemp("fork") / "a föld er", linked=True)
    return SimpleNamespace(
        repository=repository,
        start=repository.first,
        docs=repository.change_docs(),
        broken=repository.break_build(),
        mended=repository.mend_build(),
        slowed=repository.slow_down("relu", UNMISTAKABLE, "Rework <img src=x onerror=alert(1)> relu"),
        tip=repository.change_docs(),
    )
