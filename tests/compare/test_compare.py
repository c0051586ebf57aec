import shlex

import pytest

from validation.commands import workspace
from validation.stand_ins.planting import planted_copy

CHOSEN = ("--op", "sqrt/1024x1024", "--op", "sin/1", "--op", "abs/1", "--op", "log/1")
MEMORY = (*CHOSEN, "--metric", "peakmem_forward", "--pairs", "4")


def verdicts(found):
    return {one["case"]: one["verdict"] for one in found["results"]}


def test_planted_faults_get_their_verdicts_and_a_command_that_repeats_them(report, faulty):
    chosen = ("relu/1024x1024", "abs/1", "cos/1", "square/1", "mish/1")
    options = [*(word for case in chosen for word in ("--op", case)), "--metric", "time_forward", "--threshold", "40%"]
    found = report("compare", "1.9.1", faulty, *options, "--pairs", "6", expect=(1,))
    # Under load the guard may add the metrics of a long run.
    by_case = {one["case"]: one for one in found["results"] if one["metric"] == "time_forward"}
    assert [by_case[case]["verdict"] for case in chosen if case != "square/1"] == ["worse", "same", "broken", "skipped"]
    relu = by_case["relu/1024x1024"]
    assert 1 < relu["interval"][0] < relu["ratio"] < relu["interval"][1]
    assert [case for case, one in by_case.items() if one["output_change"]] == ["square/1"]
    again = report(*shlex.split(found["findings"][0]["command"])[1:], expect=(1,))
    assert verdicts(again) == {"cos/1": "broken"}


@pytest.mark.lengthy
def test_a_peak_read_beside_its_time_gets_its_own_verdict(report, faulty):
    options = ("--op", "sqrt/1024x1024", "--op", "sin/1", "--metric", "peakmem_forward", "--metric", "time_forward")
    found = report("compare", "1.9.1", faulty, *options, "--pairs", "4", expect=(1,))
    by_series = {(one["operator"], one["metric"]): one for one in found["results"]}
    peak = by_series["sqrt", "peakmem_forward"]
    assert peak["verdict"] == "worse"
    assert (peak["base"], peak["head"]) == pytest.approx((4 * 1024**2, 4 * 1024**2 + 4_000_000), rel=0.01)
    assert by_series["sqrt", "time_forward"]["head"] < 1
    assert {by_series["sin", metric]["verdict"] for metric in ("time_forward", "peakmem_forward")} == {"broken"}


def test_an_accepted_finding_stays_listed_and_exits_0(opperf, faulty, tmp_path, one_peak):
    accept = [
        {"case": "sqrt", "up_to": 2.5, "reason": "a table"},
        {"case": "sin/*", "up_to": "broken", "reason": "gone"},
    ]
    printed = opperf("compare", "1.9.1", faulty, *MEMORY, cwd=workspace(tmp_path / "perf", accept=accept)).stdout
    assert "apart from 2 accepted" in printed
    assert "[worse, accepted] sqrt takes 8.19 MB, up from 4.19 MB, from MXNet's allocator" in printed


@pytest.mark.lengthy
def test_a_failure_that_an_earlier_case_causes_is_not_blamed_on_the_next(report, tmp_path):
    copy = planted_copy(tmp_path / "copy", dict.fromkeys(("abs", "log"), ("contagious", 0)), linked=True)
    options = ("--op", "abs/1", "--op", "log/1", "--metric", "time_*", "--threshold", "100%")
    found = report("compare", "1.9.1", copy, *options, expect=(0,))
    assert not any(one["intermittent"] for one in found["results"])
    assert (copy / "mxnet" / "infected").exists()  # so they did share a process


def test_onednns_generated_code_is_told_from_the_rest_of_a_peak(report, one_peak):
    """Its matrix product for AVX2 is the large one."""
    options = ("--op", "FullyConnected/to512_32x512", "--metric", "peakmem_total_forward")
    found = report("compare", "1.6.0", "1.7.0", *options, "--env", "DNNL_MAX_CPU_ISA=AVX2", expect=(1,))
    assert [one["cost"] for one in found["findings"]] == ["generated_code"]
    assert 1e6 < found["results"][0]["generated_code"] < 2.5e6
