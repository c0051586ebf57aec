import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from opperf_lib.catalog import code
from opperf_lib.protocol import messages
from opperf_lib.records import Conditions, Reason
from opperf_lib.runner.process import NoAnswer

LEAVES_A_DAEMON = """
import os, subprocess, sys, time
stray = subprocess.check_output("sleep 100 >/dev/null & echo $!", shell=True, start_new_session=True)
print(int(stray), flush=True)
exec(sys.argv[1])
"""
DRIVER = """
import os, subprocess, sys
print(subprocess.call([sys.executable, "-m", "opperf_lib.measure.launch", str(os.getpid()), *sys.argv[1:]]))
"""
WITH_CHILDREN = """
import multiprocessing, os, pathlib, subprocess, sys, time
import mxnet as mx

def hold(size):
    block = b"x" * size
    time.sleep(0.3)

def time_child():
    child = multiprocessing.Process(target=time.sleep, args=(0.2,))
    child.start()
    child.join()

def track_loaded():
    samples = mx.gluon.data.ArrayDataset(mx.nd.ones((8, 4)))
    return sum(batch.sum().asscalar() for batch in mx.gluon.data.DataLoader(samples, 2, num_workers=2))

def peakmem_forks():
    with multiprocessing.Pool(2) as pool:
        pool.map(hold, [50_000_000] * 2, chunksize=1)

def peakmem_program():
    subprocess.run([sys.executable, "-S", "-c", "import time; block = b'x' * 100_000_000; time.sleep(0.3)"])

def track_crash_that_leaves_a_fork():
    if not (child := os.fork()):
        time.sleep(100)
    pathlib.Path(__file__).with_suffix(".pid").write_text(str(child))
    os.abort()
"""


def has_ended(pid):
    end = time.monotonic() + 20
    while Path(f"/proc/{pid}").exists() and time.monotonic() < end:
        time.sleep(0.01)
    return not Path(f"/proc/{pid}").exists()


@pytest.mark.parametrize(("ending", "code"), [("sys.exit(4)", "4"), ("os.abort()", "-6"), ("time.sleep(100)", None)])
def test_nothing_outlives_a_measuring_process_or_its_driver(tmp_path, ending, code):
    (script := tmp_path / "script.py").write_text(LEAVES_A_DAEMON)
    with subprocess.Popen([sys.executable, "-c", DRIVER, script, ending], stdout=subprocess.PIPE, text=True) as driver:
        stray = int(driver.stdout.readline())
        if code is None:
            os.kill(stray, 0)
            driver.kill()
        assert (driver.stdout.read().strip() or None) == code
    assert has_ended(stray)


@pytest.fixture(scope="module")
def ask(tmp_path_factory, pool):
    folder = tmp_path_factory.mktemp("children") / "benchmarks"
    folder.mkdir()
    (folder / "__init__.py").touch()
    (folder / "mine.py").write_text(WITH_CHILDREN)

    def ask(name):
        [case] = code.users_cases(folder, f"mine.{name}", [], "")
        if case.metrics[0].is_time:
            return pool.ask(messages.Warm(case, Conditions(), backward=False))
        return pool.ask(messages.Read(case, Conditions(), case.metrics))[case.metrics[0]]

    ask.folder = folder
    return ask


def test_a_benchmarks_children_run(ask):
    assert ask("time_child") >= 0.2
    assert ask("track_loaded") == 32


@pytest.mark.parametrize("name", ["peakmem_forks", "peakmem_program"])
def test_childrens_memory_counts(ask, name):
    assert 99e6 < ask(name) < 125e6


def test_a_child_that_holds_the_socket_neither_hides_a_crash_nor_outlives_the_case(ask):
    with pytest.raises(NoAnswer) as raised:
        ask("track_crash_that_leaves_a_fork")
    assert raised.value.gap.code is Reason.CRASHED
    assert has_ended(int((ask.folder / "mine.pid").read_text()))
