import errno
import multiprocessing
import os
import socket
import subprocess
import time
from pathlib import Path

import asv_runner
import pytest

from opperf_lib.builds import cache, releases, requirements
from opperf_lib.builds.environment import measuring_python
from opperf_lib.builds.locate import Locator
from opperf_lib.errors import BadInput, CannotMeasure, explain
from opperf_lib.system import files
from tests.conftest import new_cache
from validation.stand_ins.wheels import small_wheel


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("OPPERF_CACHE", str(tmp_path))
    return tmp_path


def fill(folder):
    with (folder.parent / "fills").open("a") as count:
        count.write("x")
    time.sleep(0.1)
    (folder / "library").write_text("whole")


def test_a_damaged_entry_is_made_again(empty_cache, caplog):
    (cache.entry("things", "one", fill) / "library").write_text("cut")
    assert (cache.entry("things", "one", fill) / "library").read_text() == "whole"
    assert "is damaged" in caplog.text


def test_two_runs_at_once_make_an_entry_once(empty_cache):
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        pool.starmap(cache.entry, [("things", "one", fill)] * 2)
    assert (empty_cache / "things/fills").read_text() == "x"


def test_trimming_removes_what_was_used_longest_ago(empty_cache):
    for key in [*"abcdefgh", "a"]:
        cache.entry("things", key, fill)
        time.sleep(0.01)
    cache.trim(("things",), most_bytes=1)
    assert sorted(path.parent.name for path in empty_cache.glob("things/*/library")) == list("adefgh")


def test_a_full_disk_leaves_the_old_file_and_says_so(tmp_path, monkeypatch):
    file = tmp_path / "result.json"
    file.write_text("old")
    monkeypatch.setattr(files.uuid, "uuid4", lambda: type("Fixed", (), {"hex": "full"}))
    (tmp_path / ".full.draft").symlink_to("/dev/full")
    with pytest.raises(OSError, match=r"result\.json") as caught:
        files.write_whole(file, "new")
    assert (caught.value.errno, file.read_text()) == (errno.ENOSPC, "old")
    assert "Free some space" in explain(caught.value)


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "report.json")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    files.write_whole(pipe, "text")
    assert (os.read(reader, 9), pipe.is_fifo()) == (b"text", True)


@pytest.fixture
def dead_index():
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        yield {
            "PIP_INDEX_URL": f"http://127.0.0.1:{unanswered.getsockname()[1]}/",
            "PIP_EXTRA_INDEX_URL": "",
            "PIP_CONFIG_FILE": "/dev/null",
        }


@pytest.mark.lengthy
def test_a_silent_index_is_one_message_and_cached_builds_need_none(opperf, pool, dead_index, tmp_path):
    assert "0 missing" in opperf("coverage", "1.9.1", **dead_index).stdout
    said = opperf("coverage", "1.9.1", expect=(3,), OPPERF_CACHE=str(tmp_path / "empty"), **dead_index).stderr
    assert "Check the network and pip's index settings" in said


@pytest.mark.lengthy
def test_the_measuring_environment_is_whole_whatever_is_on_pythonpath(empty_cache, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(asv_runner.__file__).parents[1]))
    assert subprocess.run([measuring_python(), "-I", "-c", "import asv_runner"], check=False).returncode == 0


def test_half_a_wheel_is_named(tmp_path):
    (tmp_path / "mxnet.whl").write_bytes(b"PK\x03\x04 and no more")
    with pytest.raises(BadInput, match="not a whole wheel"):
        Locator().build(str(tmp_path / "mxnet.whl"))


def test_a_platform_without_wheels_is_told_what_to_do():
    with pytest.raises(CannotMeasure, match=r"Linux on aarch64.*your own build"):
        releases.check_platform("Linux", "aarch64")


def test_the_release_history_has_the_same_hashes_everywhere():
    history = releases.history().history("main")
    assert [commit.name for commit in history] == list(releases.RELEASES)
    assert history[-1].hash == "62baa1c5695d2da7a90f2fcfba34939a02573316"


def test_a_stray_library_is_not_measured_in_the_builds_place(opperf):
    stray = Path(releases.release_build("1.9.0").package)
    said = opperf("coverage", "1.9.1", expect=(3,), LD_LIBRARY_PATH=str(stray)).stderr
    assert "MXNet loaded" in said


@pytest.mark.lengthy
def test_an_address_that_is_fetched_in_every_run_leaves_one_copy(tmp_path, monkeypatch):
    monkeypatch.setenv("OPPERF_CACHE", str(new_cache(tmp_path / "cache")))
    address = small_wheel(tmp_path, "mxnet-1.0").as_uri()
    for _ in range(2):
        requirements._download_anew.cache_clear()
        assert requirements.download(address).is_file()
    assert len(list((tmp_path / "cache").rglob("*.whl"))) == 1
