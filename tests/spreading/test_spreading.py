import json
from collections import Counter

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
from tests.compare.test_compare import MEMORY, verdicts
from tests.examples import comparison, result
from validation.spreading import cluster_that_loses_a_worker

EXPECTED = {"sqrt/1024x1024": "worse", "sin/1": "broken", "abs/1": "same", "log/1": "same"}


@pytest.mark.lengthy
def test_merged_shards_are_the_whole_run(opperf, report, faulty, one_peak):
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


def rendered(data, file):
    file.write_text(json.dumps(data))
    merged = merging.merge([("file", read_report(file))])
    return [output.render(merged, name) for name in output.FORMATS]


def test_any_report_is_rendered_or_refused(tmp_path):
    sound, file, outcomes = json.loads(SOUND), tmp_path / "fuzzed.json", Counter()
    assert all("relu" in text for text in rendered(sound, file))

    @given(
        st.dictionaries(st.sampled_from(list(sound["results"][0])), ODD, max_size=3),
        st.sampled_from([*sound, "none"]),
        ODD,
    )
    def fuzz(changes, key, value):
        data = sound | {"results": [sound["results"][0] | changes]}
        for content in (data, data | {key: value}):
            try:
                assert all(rendered(content, file))
                outcomes["rendered"] += content != sound
            except BadInput:
                outcomes["refused"] += 1

    fuzz()
    assert min(outcomes["rendered"], outcomes["refused"]) >= 5
