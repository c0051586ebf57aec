import contextlib
import textwrap
import tomllib

import pytest

from opperf_lib import api
from opperf_lib.catalog.case import Patience
from opperf_lib.catalog.script import read_script
from opperf_lib.compare.evidence import Evidence
from opperf_lib.compare.turns import Estimate
from opperf_lib.compare.verdicts import Observation, Rules
from opperf_lib.measure.scripts import mirror
from opperf_lib.records import Metric, Reason
from opperf_lib.runner.whole_run import WholeRun


@pytest.fixture
def script(tmp_path):
    def write(text, *arguments):
        (file := tmp_path / "job.py").write_text(textwrap.dedent(text))
        return read_script(file, arguments, tmp_path)

    return write


def finished(pool, case):
    with contextlib.ExitStack() as stack:
        whole = WholeRun(pool, case, stack)
        whole.finish()
    return whole


def test_it_runs_as_main_in_a_copy_of_its_folder_and_the_import_is_not_its_time(pool, script, tmp_path):
    (tmp_path / "helper.py").write_text("WORD = 'kept'")
    (tmp_path / "state").write_text("kept")
    program = f"""
    import os, sys, time, helper
    os.environ["MXNET_HOME"], start = "/set/before", time.process_time()
    import mxnet
    open({str(tmp_path / "import_seconds")!r}, "w").write(str(time.process_time() - start))
    assert (__name__, sys.argv[1:], open("state").read()) == ("__main__", ["--epochs", "1 2"], helper.WORD)
    open("state", "w").write("spoiled")
    open("new", "w").close()
    sys.exit(0)
    """
    whole = finished(pool, script(program, "--epochs", "1 2"))
    assert whole.failure is None
    assert ((tmp_path / "state").read_text(), (tmp_path / "new").exists()) == ("kept", False)
    assert whole.so_far.cpu < float((tmp_path / "import_seconds").read_text()) / 2


def test_its_sleep_and_its_childrens_time_and_memory_count(pool, script):
    program = """
    import multiprocessing, time

    def work():
        held = bytearray(b"x") * 60_000_000
        while time.process_time() < 0.2:
            pass
        time.sleep(0.4)

    children = [multiprocessing.Process(target=work) for _ in range(2)]
    for child in children:
        child.start()
    """
    so_far = finished(pool, script(program)).so_far
    assert so_far.cpu >= 0.38
    assert so_far.seconds >= 0.55
    assert 120e6 < so_far.peak < 160e6


def test_a_script_that_never_ends_counts_as_hung(pool, script):
    case = script("import time; time.sleep(1000)").with_patience(Patience(with_a_run=0.2))
    assert finished(pool, case).failure.code is Reason.HUNG


def test_a_failure_on_head_is_broken_and_only_then_is_its_output_shown(opperf, script):
    script("""
    import os
    print("its own chatter")
    if "FAIL" in os.environ:
        raise ValueError("no such layer")
    """)
    said = opperf("compare", "1.9.1", "1.9.1", "--head-env", "FAIL=1", "--script", "job.py", expect=(1,)).stdout
    assert "1 broken script" in said
    assert "exited with status 1: ValueError: no such layer (job.py, line 5)" in said
    assert "chatter" not in said


def test_calls_of_mx_np_and_of_hybridized_blocks_are_recorded_with_their_counts(script, tmp_path):
    program = """
    import os
    import mxnet as mx
    network = mx.gluon.nn.Dense(4, in_units=3)
    network.initialize()
    network.hybridize()
    data = mx.np.ones((2, 3))
    for step in range(5):
        mx.np.tanh(network(data)) * (0.5 + step)
    if not os.fork():
        os._exit(0)
    """
    listing = api.list_cases("2.0.0b1", script=script(program).file, output=tmp_path / "calls.toml")
    saved = {case["operator"]: case for case in tomllib.loads((tmp_path / "calls.toml").read_text())["case"]}
    assert [saved[name]["calls"] for name in ("FullyConnected", "_npi_tanh", "_npi_multiply_scalar")] == [5, 5, 5]
    assert saved["FullyConnected"]["inputs"]["data"] == [2, 3]
    assert listing.notes[1:] == ("Not recorded: whatever its child processes call.",)


@pytest.mark.lengthy
def test_one_build_shows_where_a_scripts_memory_goes(script, tmp_path):
    case = script("import mxnet as mx; mx.nd.tile(mx.nd.ones((1000,)), 25_000).wait_to_read()")
    page, saved = tmp_path / "where.html", tmp_path / "where.json"
    found = api.explain("1.9.1", script=case.file, metric="peakmem_total_forward", output=[page, saved])
    [account] = found.explanations
    assert {part.name: part.amount for part in account.allocations.parts}["tile"] == pytest.approx(100e6, rel=0.01)
    assert "Which allocations" in page.read_text()
    assert api.load(saved) == found


@pytest.mark.no_mxnet
def test_a_long_script_gets_few_pairs(script):
    evidence = Evidence(script(""), Metric.TIME_FORWARD, Rules(), timings=1)
    while evidence.wants_pairs:
        evidence.add([Observation(1, 1, Estimate(0.3 * (-1) ** len(evidence.observations)), cost=600)])
    assert len(evidence.observations) == 4


@pytest.mark.no_mxnet
def test_a_copy_finds_its_neighbours_and_notices_a_write_to_a_file_too_large_to_copy(tmp_path, monkeypatch):
    monkeypatch.setattr(mirror, "MOST_COPIED_BYTES", 10)
    (project := tmp_path / "project").mkdir()
    for file, size in ((tmp_path / "data", 1), (project / "small", 5), (project / "large", 50)):
        file.write_bytes(bytes(size))
    copy = mirror.Mirror([project])
    assert (copy.place_of(project) / "../data").read_bytes() == bytes(1)
    (copy.place_of(project) / "small").write_text("changed")
    assert copy.overwritten() is None
    (copy.place_of(project) / "large").write_text("changed")
    assert copy.overwritten() == project / "large"
    copy.remove()
    assert (project / "small").read_bytes() == bytes(5)
    assert (tmp_path / "data").exists()
