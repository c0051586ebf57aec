"""The choice of cores, on machines that are described as Linux describes them."""

import pytest

from opperf_lib.runner.lanes import choose_lanes, usual_jobs
from opperf_lib.system import topology

pytestmark = pytest.mark.no_mxnet


def machine(root, cores, *, memory_gb=64, cache=lambda core: ("32768K", "0-63"), files=None):
    described = {"proc/meminfo": f"MemAvailable: {memory_gb * 2**20} kB\n", **(files or {})}
    for core in range(cores):
        for index, (size, sharing) in enumerate([("32K", str(core)), cache(core)]):
            folder = f"sys/devices/system/cpu/cpu{core}/cache/index{index}"
            described |= {f"{folder}/size": f"{size}\n", f"{folder}/shared_cpu_list": f"{sharing}\n"}
    for name, text in described.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def speeds(name, values):
    return {f"sys/devices/system/cpu/cpu{core}/{name}": f"{value}\n" for core, value in enumerate(values)}


def alone(count):
    return {core: frozenset({core}) for core in range(count)}


def test_siblings_of_one_physical_core_are_the_last_to_be_used():
    siblings = {core: frozenset({core % 2, core % 2 + 2}) for core in range(4)}
    idle = dict.fromkeys(range(4), 1.0)
    assert choose_lanes(siblings, idle, threads=1, most=2) == [(3,), (2,)]
    assert choose_lanes(siblings, idle, threads=2, most=2) == [(3, 2)]
    assert choose_lanes(siblings, idle | {1: 0.0}, threads=1, most=2) == [(2,)]


def test_jobs_that_were_asked_for_get_busy_cores_too_but_never_share_one():
    idle = {0: 0.0, 1: 0.1, 2: 1.0}
    assert choose_lanes(alone(3), idle, threads=1, most=5) == [(2,)]
    assert choose_lanes(alone(3), idle, threads=1, most=5, only_idle=False) == [(2,), (1,), (0,)]


@pytest.mark.parametrize(
    ("files", "slow"),
    [
        ({"sys/devices/cpu_atom/cpus": "4-7\n"}, {4, 5, 6, 7}),
        (speeds("cpu_capacity", [446] * 4 + [1024] * 4), {0, 1, 2, 3}),
        (speeds("cpufreq/cpuinfo_max_freq", [5_100_000] * 2 + [3_300_000] * 6), {2, 3, 4, 5, 6, 7}),
        (speeds("cpufreq/cpuinfo_max_freq", [5_000_000] * 2 + [4_800_000] * 6), set()),
        ({}, set()),
    ],
    ids=["Intel hybrid", "big.LITTLE", "dense cores", "favoured cores", "a virtual machine"],
)
def test_the_slow_kind_of_core_is_recognised(tmp_path, files, slow):
    assert topology.slow_cores(range(8), machine(tmp_path, 8, files=files)) == slow


def test_a_process_that_is_held_to_efficiency_cores_uses_them(tmp_path):
    root = machine(tmp_path, 8, files={"sys/devices/cpu_atom/cpus": "4-7\n"})
    assert topology.slow_cores({4, 5}, root) == set()


def test_a_hybrid_processor_measures_on_its_fast_cores_even_when_only_the_slow_are_idle():
    slow, idle = {2, 3, 4, 5}, {0: 0.2, 1: 0.3} | dict.fromkeys(range(2, 6), 1.0)
    assert choose_lanes(alone(6), idle, 1, 4, slow) == [(1,)]
    assert choose_lanes(alone(6), dict.fromkeys(range(6), 1.0), 1, 4, slow) == [(1,), (0,)]
    assert choose_lanes(alone(6), idle, 3, 4, slow) == [(1, 0, 5)]


@pytest.mark.parametrize(
    ("description", "jobs"),
    [
        ({}, 4),
        ({"cache": lambda core: ("6144K", "0-15")}, 2),
        ({"cache": lambda core: ("16384K", "0-7" if core < 8 else "8-15")}, 4),
        ({"cache": lambda core: ("262144K", "0-15")}, 8),
        ({"memory_gb": 7}, 3),
        ({"memory_gb": 1}, 1),
    ],
    ids=["32 MB", "a small cache", "two chiplets", "a huge cache", "little memory", "next to none"],
)
def test_the_usual_number_of_jobs_follows_caches_and_memory(tmp_path, description, jobs):
    assert usual_jobs(range(16), machine(tmp_path, 16, **description)) == jobs
