import contextlib
import json
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from opperf_lib import storage
from opperf_lib.catalog.selection import Shard
from opperf_lib.errors import BadInput
from opperf_lib.records import BuildInfo
from opperf_lib.report import output
from opperf_lib.report.kinds import read_report
from opperf_lib.spreading import merging
from tests.examples import comparison, result
from validation.commands import workspace
from validation.spreading import cluster_that_loses_a_worker
from validation.stand_ins.planting import planted_copy

CHOSEN = ("--op", "sqrt/1024x1024", "--op", "sin/1", "--op", "abs/1", "--op", "log/1")
MEMORY = (*CHOSEN, "--metric", "peakmem_forward", "--pairs", "4")
EXPECTED = {"sqrt/1024x1024": "worse", "sin/1": "broken", "abs/1": "same", "log/1": "same"}


def verdicts(found):
    return {one["case"]: one["verdict"] for one in found["results"]}


def test_planted_faults_get_their_verdicts_and_a_command_that_repeats_them(report, faulty):
    chosen = ("relu/1024x1024", "abs/1", "cos/1", "square/1", "mish/1")
    options = [*(word for case in chosen for word in ("--op", case)), "--metric", "time_forward", "--threshold", "40%"]
    found = report("compare", "1.9.1", faulty, *options, "--pairs", "6", expect=(1,))
    by_case = {one["case"]: one for one in found["results"]}
    assert [by_case[case]["verdict"] for case in chosen if case != "square/1"] == ["worse", "same", "broken", "skipped"]
    relu = by_case["relu/1024x1024"]
    assert 1 < relu["interval"][0] < relu["ratio"] < relu["interval"][1]
    assert [case for case, one in by_case.items() if one["output_change"]] == ["square/1"]
    again = report(*shlex.split(found["findings"][0]["command"])[1:], expect=(1,))
    assert verdicts(again) == {"cos/1": "broken"}


def test_a_peak_read_beside_its_time_gets_its_own_verdict(report, faulty):
    options = ("--op", "sqrt/1024x1024", "--op", "sin/1", "--metric", "peakmem_forward", "--metric", "time_forward")
    found = report("compare", "1.9.1", faulty, *options, "--pairs", "4", expect=(1,))
    by_series = {(one["operator"], one["metric"]): one for one in found["results"]}
    peak = by_series["sqrt", "peakmem_forward"]
    assert peak["verdict"] == "worse"
    assert (peak["base"], peak["head"]) == pytest.approx((4 * 1024**2, 4 * 1024**2 + 4_000_000), rel=0.01)
    assert by_series["sqrt", "time_forward"]["head"] < 1
    assert {by_series["sin", metric]["verdict"] for metric in ("time_forward", "peakmem_forward")} == {"broken"}


def test_an_accepted_finding_stays_listed_and_exits_0(opperf, faulty, tmp_path):
    accept = [
        {"case": "sqrt", "up_to": 2.5, "reason": "a table"},
        {"case": "sin/*", "up_to": "broken", "reason": "gone"},
    ]
    printed = opperf("compare", "1.9.1", faulty, *MEMORY, cwd=workspace(tmp_path / "perf", accept=accept)).stdout
    assert "apart from 2 accepted" in printed
    assert "[worse, accepted] sqrt takes 8.19 MB, up from 4.19 MB, from MXNet's allocator" in printed


def test_merged_shards_are_the_whole_run(opperf, report, faulty):
    for number in (1, 2):
        opperf("compare", "1.9.1", faulty, *MEMORY, "--shard", f"{number}/2", "-o", f"{number}.json", expect=(0, 1))
    assert verdicts(report("merge", "2.json", "1.json", expect=(1,))) == EXPECTED
    assert "missing shards: 2/2" in opperf("merge", "1.json", expect=(2,)).stderr


def test_a_cluster_that_loses_a_worker_gives_the_same_verdicts(report, faulty):
    with cluster_that_loses_a_worker() as address:
        assert verdicts(report("compare", "1.9.1", faulty, *MEMORY, "--cluster", address, expect=(1,))) == EXPECTED


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ({"head": BuildInfo("head", "1.9.0", None, ())}, "head is .*1.9.1.* in one and .*1.9.0"),
        ({"threads": 2}, "threads is 1 in one and 2"),
        ({"selection": "other"}, "chose other cases"),
        ({"shard": Shard(1, 2)}, "more than once: 1/2"),
        ({"shard": Shard(2, 3)}, "different sizes"),
    ],
)
def test_reports_of_different_runs_are_not_merged(other, message):
    with pytest.raises(BadInput, match=message):
        merging.merge([("a", comparison(shard=Shard(1, 2))), ("b", comparison(**{"shard": Shard(2, 2)} | other))])


def test_fail_on_unsure(opperf, tmp_path):
    storage.save(tmp_path / "r.json", comparison(result(verdict="unsure", detectable=1.3)))
    assert "1.30×" in opperf("merge", "r.json").stdout
    assert opperf("merge", "r.json", "--fail-on", "unsure", expect=(1,)).returncode == 1


SOUND = storage.to_json(comparison(result(ratio=2.0, calls=1)))
ODD = (
    st.none()
    | st.sampled_from([0, -1, 1e308, 1e-320, 10**30, "", "worse", "broken", [], [0, 0], {}])
    | st.text(max_size=9)
)


@given(
    st.dictionaries(st.sampled_from(list(json.loads(SOUND)["results"][0])), ODD, max_size=3),
    st.sampled_from([*json.loads(SOUND), "none"]),
    ODD,
)
def test_any_report_is_rendered_or_refused(tmp_path_factory, changes, key, value):
    data, file = json.loads(SOUND), tmp_path_factory.getbasetemp() / "fuzzed.json"
    data["results"][0] |= changes
    for content in (data, data | {key: value}):
        file.write_text(json.dumps(content))
        with contextlib.suppress(BadInput):
            merged = merging.merge([("file", read_report(file))])
            assert all(output.render(merged, name) for name in output.FORMATS)


def test_a_failure_that_an_earlier_case_causes_is_not_blamed_on_the_next(report, tmp_path):
    copy = planted_copy(tmp_path / "copy", dict.fromkeys(("abs", "log"), ("contagious", 0)), linked=True)
    options = ("--op", "abs/1", "--op", "log/1", "--metric", "time_*", "--threshold", "100%")
    found = report("compare", "1.9.1", copy, *options, expect=(0,))
    assert not any(one["intermittent"] for one in found["results"])
    assert (copy / "mxnet" / "infected").exists()  # so they did share a process
