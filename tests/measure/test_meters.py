import multiprocessing
import random
import weakref
from concurrent.futures import ProcessPoolExecutor

import pytest

from opperf_lib import api, catalog
from opperf_lib.compare.evidence import Evidence
from opperf_lib.compare.findings import find
from opperf_lib.compare.verdicts import Observation, Rules
from opperf_lib.meters.meter import Level
from opperf_lib.records import Metric
from opperf_lib.report import output, phrases
from opperf_lib.system import host, topology
from tests.examples import comparison, result
from validation.stand_ins.planting import planted_copy

pytestmark = pytest.mark.xdist_group("meters")
FAULTS = {
    "abs": ("malloc", 4_000_000),
    "sin": ("leak", 1000),
    "cos": ("python_leak", 1000),
    "tan": ("cache", 1000),
    "exp": ("delay", 0.15),
}


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    return planted_copy(tmp_path_factory.mktemp("meters"), FAULTS, linked=True)


def values(report):
    return {(one.operator, one.metric): one.value for one in report.results}


@pytest.mark.parametrize("threads", [1, 2])
def test_the_total_sees_what_passes_the_allocator_by_and_no_one_off_cost(planted, threads):
    read = values(api.run(planted, op=["abs/1", "add_n/256x256"], metric="peakmem*forward", threads=threads))
    assert read["abs", "peakmem_forward"] == 4
    assert read["abs", "peakmem_total_forward"] == pytest.approx(4_000_000, abs=700_000)
    assert read["add_n", "peakmem_total_forward"] == pytest.approx(256 * 256 * 4, abs=700_000)


def test_a_leak_is_found_native_or_python_and_a_cache_or_a_late_free_is_none(planted):
    report = api.run(planted, op=["sin/1", "cos/1", "tan/1", "relu/1024x1024"], metric="leak")
    read = values(report)
    assert read["sin", "leak"] == pytest.approx(1000, rel=0.2)
    assert read["cos", "leak"] == pytest.approx(1000, rel=0.25)
    assert max(read["tan", "leak"], read["relu", "leak"]) < 100
    assert "GB in a million calls" in output.render(report, "md")


@pytest.mark.lengthy
def test_a_slow_first_call_gets_a_paired_verdict(planted):
    [found] = api.compare("1.9.1", planted, op="exp/1", metric="first_call", pairs=6).results
    assert found.verdict == "worse"


@pytest.mark.parametrize(("before", "after", "verdict"), [(0, 1000, "worse"), (0, 150, "same"), (2000, 0, "better")])
def test_a_leak_has_a_floor_of_its_own(before, after, verdict):
    evidence = Evidence(catalog.CASES["relu/1"], Metric.LEAK, Rules(), 50)
    evidence.add([Observation(before, after)] * 6)
    assert evidence.result().verdict == verdict


def test_no_finding_says_less_memory_while_the_total_grows():
    share, total = (
        result(ratio=0.5, base=1e7, metric=Metric.PEAKMEM_FORWARD),
        result(ratio=2.0, base=9e6, metric=Metric.PEAKMEM_TOTAL_FORWARD),
    )
    [finding] = find([share, total], 0.05)
    assert (phrases.title(finding), finding.results) == ("relu needs 18 MB, up from 9 MB", (total, share))
    unsure = result(ratio=2.0, base=9e6, metric=Metric.PEAKMEM_TOTAL_FORWARD, verdict="unsure")
    assert "relu needs 18 MB in all (it was 9 MB), and takes 5 MB" in output.render(comparison(share, unsure), "md")


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def test_limits_come_from_every_level_of_nested_cgroups_less_what_is_in_use(tmp_path):
    outer, inner = "sys/fs/cgroup/pod", "sys/fs/cgroup/pod/job"
    root = write(tmp_path, {
        "proc/meminfo": "MemAvailable:   64000000 kB\n", "proc/self/cgroup": "0::/pod/job\n",
        f"{outer}/memory.max": "8000\n", f"{outer}/memory.current": "5000\n", f"{outer}/memory.stat": "anon 4000\ninactive_file 1000\n",
        f"{inner}/memory.max": "max\n", f"{inner}/memory.current": "10\n", f"{inner}/memory.stat": "",
        f"{outer}/cpu.max": "250000 100000\n", f"{inner}/cpu.max": "max 100000\n",
    })  # fmt: skip
    assert (host.available_memory(root), host.cpu_quota(root)) == (4000, 2.5)


def test_the_first_version_of_cgroups_is_read_too(tmp_path):
    memory, cpu = "sys/fs/cgroup/memory", "sys/fs/cgroup/cpu,cpuacct"
    root = write(tmp_path, {
        "proc/meminfo": "MemAvailable:   64000000 kB\n", "proc/self/cgroup": "4:memory:/docker/a\n3:cpu,cpuacct:/docker/a\n",
        f"{memory}/memory.limit_in_bytes": "9000\n", f"{memory}/memory.usage_in_bytes": "3000\n", f"{memory}/memory.stat": "total_inactive_file 500\n",
        f"{cpu}/cpu.cfs_quota_us": "200000\n", f"{cpu}/cpu.cfs_period_us": "100000\n",
        "sys/devices/system/cpu/cpu2/topology/thread_siblings_list": "2-3,10\n",
    })  # fmt: skip
    assert (host.available_memory(root), host.cpu_quota(root), topology.siblings(2, root)) == (6500, 2, {2, 3, 10})


class Cycle:
    def __init__(self):
        self.itself = self


class FewCalls:
    """A long run too short for Python's pools to grow, so that only its count of objects has risen."""

    seconds = (0.01,) * 20

    def __init__(self, call):
        self.call, self.further_calls = call, 0

    def levels(self):
        return [Level(calls, 0, 10 * calls) for calls in range(20)]

    def call_again(self):
        self.further_calls += 1
        self.call()

    def long_runs(self):
        return [self]


def leak_of_small_objects():
    kept, held = [], [Cycle() for _ in range(100)]
    weakref.finalize(Cycle(), held.clear)  # garbage that one collection leaves, and whose freeing could hide the leak
    return Metric.LEAK.meter.read(FewCalls(lambda: kept.append(bytes(400))), None)


def leak_and_further_calls_of_litter():
    run = FewCalls(lambda: (Cycle(), hasattr(FewCalls, f"name{random.random()}")))
    return Metric.LEAK.meter.read(run, None), run.further_calls


def in_a_new_process(function):
    """As the meter runs. Other tests' garbage takes many collections to go."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as executor:
        return executor.submit(function).result()


def test_small_objects_that_are_kept_are_a_leak_though_the_run_showed_no_bytes():
    assert in_a_new_process(leak_of_small_objects) == pytest.approx(450, rel=0.25)


def test_garbage_and_names_in_pythons_type_cache_are_not_followed_up():
    leak, further_calls = in_a_new_process(leak_and_further_calls_of_litter)
    assert leak == 0
    assert further_calls < len(FewCalls.seconds)
