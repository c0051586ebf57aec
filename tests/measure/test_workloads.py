import json
import os
import subprocess
from pathlib import Path

import pytest

from opperf_lib import catalog
from opperf_lib.builds.releases import RELEASES, release_build
from opperf_lib.catalog.aliases import ALIASES
from opperf_lib.catalog.case import POSITIVE, Suite, Tensor
from opperf_lib.catalog.coverage import FALLBACK, coverage
from opperf_lib.catalog.shorthand import case
from opperf_lib.protocol import messages
from opperf_lib.records import DTYPES, Conditions, Status
from opperf_lib.runner.pool import WorkerPool
from opperf_lib.runner.process import NoAnswer
from opperf_lib.system import host
from tests.measure.asking import outputs, peak, warmed

RELU = catalog.CASES["relu/1024x1024"]
PRELUDE = """
import json, os, mxnet as mx
from opperf_lib import catalog
from opperf_lib.measure import timing
from opperf_lib.measure.workload import Workload
from opperf_lib.records import Conditions
def workload(label): return Workload.of(catalog.CASES[label], Conditions())
"""


QUICKLY = "from opperf_lib.measure import quick_import; quick_import.import_mxnet()"


def in_build(script, release="1.9.1", lanes=(), first=QUICKLY):
    build = release_build(release)
    variables = build.environment(Conditions(), lanes)
    return json.loads(subprocess.check_output([build.python, "-P", "-c", first + PRELUDE + script], env=variables))


@pytest.mark.parametrize("tag", RELEASES)
def test_each_release_is_covered_and_relu_peaks_at_its_output(tag, pool):
    with WorkerPool(release_build(tag), Conditions()) as other:
        registry = other.ask(messages.ListOperators())
        namespaces = coverage(registry, catalog.OPERATORS).by_namespace
        assert len(namespaces) == (3 if tag < "1.6" else 5)
        for name, found in namespaces.items():
            assert found.missing == (), name
            assert sum(why != FALLBACK for why in found.excluded.values()) <= 0.05 * len(found.covered) or tag < "1.6"
        assert peak(other, RELU, backward=False) == pytest.approx(1024 * 1024 * 4, rel=0.01)
        assert peak(other, RELU, backward=True) == pytest.approx(3 * 1024 * 1024 * 4, rel=0.01)
        assert outputs(other, RELU) == outputs(pool, RELU)


def test_a_loss_that_ignores_its_head_gradient_peaks_the_same_every_time(pool):
    """The output, its head gradient, and the gradients of the data and the label."""
    peaks = [peak(pool, catalog.CASES["MAERegressionOutput/512x512"], backward=True) for _ in range(12)]
    assert peaks == pytest.approx([4 * 512 * 512 * 4] * 12, rel=0.01)


def test_one_random_whole_number_is_not_taken_for_a_deterministic_output(pool):
    """Two calls give the same number about one time in three."""
    with warmed(pool, catalog.CASES["random_poisson/1"]) as session:
        assert sum(session.ask(messages.InspectOutputs()).repeat for _ in range(60)) <= 1


def test_the_aliases_are_those_of_the_registry(pool):
    registry = pool.ask(messages.ListOperators())
    assert all(registry[alias] == registry[operator] for alias, operator in ALIASES.items() if alias in registry)
    assert set(coverage(registry, catalog.OPERATORS).covered) <= catalog.OPERATORS | ALIASES.keys()


@pytest.mark.parametrize("category", (*catalog.ND_CATEGORIES, catalog.SPARSE), ids=lambda category: category.name)
def test_every_case_runs_and_stays_finite(pool, category):
    cases = [one for one in category.cases if one.suite is not Suite.LARGE]
    lacking = pool.ask(messages.FindGaps(tuple(cases), Conditions()))
    only_in_2 = (
        "digamma",
        "log_sigmoid",
        "mish",
        "masked_",
        "quantized_",
        "sample_categorical",
        "/counts",
        "_binomial",
    )
    assert all(any(part in label for part in only_in_2) for label in lacking)
    for one in (one for one in cases if one.label not in lacking):
        with pool.shared_session() if pool.can_share(one) else pool.session_for(one) as session:
            session.ask(messages.Warm(one, pool.conditions, one.backward))
            assert session.ask(messages.CheckFinite()), one.label


def test_an_update_in_place_starts_from_the_same_state_each_time():
    first, last, untouched = in_build("""
step = workload("sgd_mom_update/512x512").forward()
first = step.results()[0].sum().asscalar()
timing.time_calls(step, least=20)
last = step.results()[0].sum().asscalar()
step.run()
print(json.dumps([float(first), float(last), float(step.results()[0].sum().asscalar())]))
""")
    assert first == last == untouched


def test_each_backward_call_has_a_fresh_forward_so_dropout_keeps_its_mask():
    shares = in_build("""
step = workload("Dropout/train_512x512").backward()
print(json.dumps([timing.time_calls(step) and float((step.results()[0] == 0).mean().asscalar()) for _ in range(3)]))
""")
    assert shares == pytest.approx([0.5] * 3, abs=0.02)


@pytest.mark.lengthy
def test_a_fork_stops_page_faulting_once_the_holes_of_the_heap_are_filled():
    """When the first figure is small too, `heap` is no longer needed."""
    with_holes, filled = in_build(
        """
from opperf_lib.measure import heap
def faults():
    read, write = os.pipe()
    if not os.fork():
        step = workload("tanh/1").forward()
        timing.time_calls(step, least=3)
        before = timing._page_faults()
        timing.time_calls(step, least=10)
        os.write(write, str(timing._page_faults() - before).encode())
        os._exit(0)
    return int(os.read(read, 20))
print(json.dumps([faults(), heap.fill_holes() or faults()]))
""",
        first="",
    )  # a plain import leaves more holes
    assert filled < 30 < with_holes


@pytest.mark.parametrize("dtype", DTYPES)
def test_the_dtype_is_really_used(pool, dtype):
    found = peak(pool, catalog.CASES["negative/1024x1024"], conditions=Conditions(dtype=dtype))
    assert found == 2**20 * int("".join(filter(str.isdigit, dtype))) // 8


@pytest.mark.parametrize(
    ("one", "dtype", "backward", "status", "words"),
    [
        (catalog.CASES["mish/1"], "float32", False, Status.SKIPPED, 'no operator "mish" in MXNet 1.9.1'),
        (catalog.CASES["linalg_gemm2/8x128x128"], "int32", False, Status.SKIPPED, "not in int32"),
        (catalog.CASES["relu/65536x65536"], "float32", False, Status.SKIPPED, "int64 tensors"),
        (RELU, "int32", True, Status.SKIPPED, "no input has a gradient"),
        (case("all_finite", (4,)), "float32", True, Status.SKIPPED, "no gradient"),
        (case("dot", {"lhs": (2, 3), "rhs": (4, 5)}), "float32", False, Status.FAILED, "shape error"),
        (case("tile", (1000, 1000), reps=(1000, 1000)), "float32", False, Status.FAILED, "out of memory|larger than"),
        (case("save", (4,)), "float32", False, Status.SKIPPED, 'no operator "save"'),
        (case("op.ctypes.CDLL", (4,)), "float32", False, Status.SKIPPED, "no operator"),
    ],
)
def test_what_a_build_lacks_is_skipped_and_what_raises_has_failed(pool, one, dtype, backward, status, words):
    with pytest.raises(NoAnswer, match=words) as caught:
        peak(pool, one, backward, Conditions(dtype=dtype))
    assert caught.value.gap.status is status


def test_mxnet_deletes_its_profilers_file_so_it_is_given_only_a_private_one(tmp_path):
    (tmp_path / "victim").touch()
    survived, [given] = in_build(f"""
from opperf_lib.measure import profiler
mx.profiler.set_config(filename="{tmp_path}/victim")
given = []
configure = mx.profiler.set_config
mx.profiler.set_config = lambda **options: (given.append(options["filename"]), configure(**options))
profiler.profile(lambda: None)
print(json.dumps([os.path.exists("{tmp_path}/victim"), given]), flush=True)
os._exit(0)
""")
    assert not survived
    assert not Path(given).parent.exists()


@pytest.mark.skipif(host.available_memory() < 8e9, reason="it needs 4.3 GB")
@pytest.mark.lengthy
def test_an_input_of_2_to_the_32_elements_is_filled_to_its_end():
    last_rows = case("slice", Tensor((2**16, 2**16), POSITIVE), begin=(2**16 - 2, 0), end=(2**16, 2**16))
    in_huge_pages = Conditions(dtype="int8").with_variables({"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"})
    with WorkerPool(release_build("2.0.0b1"), in_huge_pages) as other:
        [summary] = outputs(other, last_rows)
    assert set(summary.picks) == {1, 2}


def test_a_gpu_context_is_what_the_device_names():
    assert in_build("""
from opperf_lib.measure.registry import context_of
print(json.dumps([str(context_of(device)) for device in ("cpu", "gpu", "gpu:1")]))
""") == ["cpu(0)", "gpu(0)", "gpu(1)"]


def test_a_fast_state_that_never_comes_is_looked_for_on_each_lane_and_then_given_up(tmp_path):
    (tmp_path / "pace").write_text("1e-12 3")
    script = f"""
from opperf_lib.measure import placement, steady
os.environ["OPPERF_PACE_FILE"] = {str(tmp_path / "pace")!r}
visited, step = set(), workload("relu/1").forward()
placement.settle(Conditions())
change_lane = placement.change_lane
placement.change_lane = lambda: (change_lane(), visited.update(os.sched_getaffinity(0)))
print(json.dumps([steady.take_samples(step, 2, 0.05), sorted(visited)]))
"""
    cores = sorted(os.sched_getaffinity(0))[:2]
    samples, visited = in_build(script, lanes=[(core,) for core in cores])
    assert (len(samples), visited) == (2, cores)
    assert 2 < float((tmp_path / "pace").read_text().split()[1]) < 3  # one case cannot spend all the savings
