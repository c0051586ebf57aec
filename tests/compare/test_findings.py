import pytest

from opperf_lib import catalog
from opperf_lib.compare.accept import Acceptance
from opperf_lib.compare.evidence import Evidence
from opperf_lib.compare.findings import Cost, find, model_changes
from opperf_lib.compare.verdicts import Observation, Rules, Verdict
from opperf_lib.records import Metric
from tests.examples import gap, result

pytestmark = pytest.mark.no_mxnet


def with_extra(case, base, extra, elements):
    return result(case, (base + extra) / base, base, elements=elements)


def test_the_same_microseconds_everywhere_are_one_finding_and_a_real_one_stands_apart():
    results = [with_extra(f"op{number}/1", 20e-6 + number * 1e-7, 6e-6, 1) for number in range(200)]
    results += [with_extra(f"op{number}/1024x1024", 2e-3, 6e-6, 2**20) for number in range(200)]
    found = find([*results, result("dot/256x256", 2.0)], 0.05)
    assert [(one.operator, len(one.results)) for one in found] == [("dot", 1), (None, 200)]
    assert found[1].typical_gain == pytest.approx(6e-6)


def test_a_few_slower_calls_among_many_unchanged_are_not_dispatch():
    results = [with_extra(f"op{number}/1", 20e-6, 6e-6 * (number < 5), 1) for number in range(40)]
    assert [one.operator for one in find(results, 0.05)] == [f"op{number}" for number in range(5)]


@pytest.mark.parametrize(("small", "large", "cost"), [(10e-6, 10e-6, Cost.PER_CALL), (0, 500e-6, Cost.WITH_DATA)])
def test_two_sizes_tell_a_cost_per_call_from_one_that_grows(small, large, cost):
    [finding] = find([with_extra("relu/1", 20e-6, small, 1), with_extra("relu/big", 1e-3, large, 2**20)], 0.05)
    assert finding.cost is cost


def test_the_worst_comes_first():
    results = [result("a/1", 0.1), result("b/1", 1.2), result("c/1", 3.0), gap("d/1", Verdict.BROKEN)]
    assert [one.operator for one in find(results, 0.05)] == ["d", "c", "b", "a"]


def test_a_models_change_weighs_each_layer_by_its_time_and_calls():
    [change] = model_changes([result("a/1", 2.0, 1e-3, calls=2), result("b/1", 1.0, 8e-3, calls=1)])
    assert change.head / change.base == pytest.approx(1.2)
    assert [layer.case for layer in change.layers] == ["a/1"]


@pytest.mark.parametrize(
    ("entry", "covered"),
    [
        (Acceptance("RELU", 1.5, "why"), True),
        (Acceptance("relu/1024*", 1.5, "why", "time_*"), True),
        (Acceptance("relu", 1.2, "why"), False),
        (Acceptance("relu", 1.5, "why", Metric.PEAKMEM_FORWARD), False),
        (Acceptance("relu", "broken", "why"), False),
        (Acceptance("tanh", 1.5, "why"), False),
    ],
)
def test_an_acceptance_covers_only_its_case_metric_and_ratio(entry, covered):
    assert entry.covers(result(ratio=1.3)) is covered


@pytest.mark.parametrize(("case", "covered"), [("SoftmaxOutput/256x1000", True), ("softmax/1024x1024", False)])
def test_an_acceptance_reads_names_as_op_does(case, covered):
    assert Acceptance("Softmax", 1.5, "why").covers(result(case, 1.3)) is covered


def test_a_large_slowdown_outranks_a_little_memory_where_there_was_next_to_none():
    memory = result("dot/1", 26, metric=Metric.PEAKMEM_TOTAL_FORWARD, base=74_000)
    found = find([memory, result("Pooling/max", 6.8)], 0.05)
    assert [finding.subject for finding in found] == ["Pooling", "dot"]


def test_a_meter_of_which_more_is_better_turns_verdicts_and_bounds_round(monkeypatch):
    monkeypatch.setattr(Metric.TRACK.meter, "higher_is_worse", False)
    evidence = Evidence(catalog.CASES["relu/1024x1024"], Metric.TRACK, Rules(), 1)
    evidence.add([Observation(100, 50)] * 6)
    halved = evidence.result()
    assert (halved.verdict, halved.ratio) == ("worse", 0.5)
    assert [Acceptance("relu", bound, "why").covers(halved) for bound in (1.5, 2.5)] == [False, True]


def test_peaks_that_grow_only_by_generated_code_are_one_finding_and_one_that_grows_more_stands_apart():
    def peak(case, gain):
        return result(case, (4e5 + gain) / 4e5, 4e5, Metric.PEAKMEM_TOTAL_FORWARD, generated_code=1_900_000)

    found = find([peak("dot/1", 1.95e6), peak("FullyConnected/1", 1.9e6), peak("RNN/1", 6e6)], 0.05)
    assert [(one.subject, len(one.results)) for one in found] == [("RNN", 1), ("generated code", 2)]
