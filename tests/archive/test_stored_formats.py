"""`format-2` is the results of a workspace that format 1 began and format 2 went on with."""

from opperf_lib.archive import identities, results, verdict_files
from opperf_lib.compare.evidence import can_resume
from opperf_lib.workspace.workspace import Workspace
from tests.conftest import ROOT

FOLDER = ROOT / "tests/fixtures/format-2"


def test_verdicts_of_both_formats_open_side_by_side():
    old, new = sorted(verdict_files.all_verdicts(FOLDER / "results"), key=lambda one: one.judged_at)
    assert (old.reported, old.fills_in, new.reported, new.fills_in) == (True, False, True, True)
    assert [one.verdict for one in old.comparison.results if one.metric == "time_forward"] == ["worse"]
    assert {one.metric for one in new.comparison.results} == {"peakmem_total_forward", "peakmem_total_backward", "leak"}
    assert all(map(can_resume, new.comparison.results))
    assert not any(map(can_resume, old.comparison.results))


def test_a_recorded_case_keeps_its_label_and_every_series_is_read():
    assert list(identities.load(FOLDER / "results").contents) == ["Pooling/fixture"]
    assert [case.label for case in Workspace.require(FOLDER).own_cases] == ["Pooling/fixture"]
    measurements = map(results.read_measurement, results.result_files(FOLDER / "results"))
    assert [len(one.points) for one in measurements] == [7, 7]
