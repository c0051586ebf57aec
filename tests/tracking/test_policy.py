"""Which revisions `track` judges, and what it reports of them."""

from pathlib import Path

import pytest

from opperf_lib import api
from opperf_lib.cli.destination import Destination
from tests.tracking.staged import CASE, Stage
from validation.commands import configure

pytestmark = pytest.mark.no_mxnet


@pytest.fixture
def stage(tmp_path, monkeypatch):
    return Stage.at(tmp_path, monkeypatch, baseline_steps=0)


def alarms(report):
    return [(one.head.name, result.verdict) for one in report.comparisons for result in one.results if result.is_alarm]


def test_a_finding_is_new_once_and_only_a_new_wheel_is_judged(stage):
    stage.add_wheel("1")
    stage.add_wheel("2", seconds=3)
    assert alarms(stage.track()) == [("2", "worse")]
    assert (stage.track().comparisons, stage.compared) == ((), [("1", "2")])
    stage.add_wheel("3", seconds=3)
    report = stage.track()
    assert (report.measured, alarms(report)) == (("3",), [])
    assert [(one.case, one.since, round(one.now)) for one in report.open] == [(CASE, "2", 3)]


def test_a_finding_stays_new_until_a_finished_run_has_told_of_it(stage):
    def interrupt(_):
        raise KeyboardInterrupt

    stage.add_wheel("1")
    stage.add_wheel("2", seconds=3)
    with pytest.raises(KeyboardInterrupt):
        stage.track(on_report=interrupt)
    assert alarms(stage.track()) == [("2", "worse")]
    assert stage.compared == [("1", "2")]


def test_a_drift_in_steps_under_the_threshold_is_found_against_the_baseline(stage):
    configure(stage.folder, baseline_steps=10)
    for step in range(6):
        stage.add_wheel(step + 1, seconds=1.03**step)
    report = stage.track()
    assert alarms(report) == [("6", "worse")]
    assert report.comparisons[-1].base.name == "1"


def test_a_range_is_judged_within_itself(stage):
    for version in "123":
        stage.add_wheel(version)
    stage.track("1")
    stage.track("2..3")
    assert stage.compared == [("2", "3")]


def test_a_report_is_written_where_the_caller_stands(stage, monkeypatch):
    stage.add_wheel("1")
    (subfolder := stage.folder / "below").mkdir()
    monkeypatch.chdir(subfolder)
    stage.track(on_report=Destination([Path("r.json")], "json").deliver)
    assert list(stage.folder.rglob("r.json")) == [subfolder / "r.json"]


def test_merge_converts_a_report_of_track_and_gates_on_it(stage, opperf, tmp_path):
    stage.add_wheel("1")
    stage.add_wheel("2", seconds=3)
    api.save(stage.track(), tmp_path / "r.json")
    assert "2 is worse than 1" in opperf("merge", "r.json", "--format", "md", expect=(1,)).stdout
    with pytest.raises(api.BadInput, match="no shard"):
        api.merge(tmp_path / "r.json", tmp_path / "r.json")


@pytest.mark.parametrize("content", ["[]", "{}", "null", '{"results": []}', '{"results": {"a": 1}}'])
def test_a_result_file_that_holds_something_else_blocks_nothing(stage, content):
    stage.add_wheel("1")
    stage.track()
    [file] = stage.folder.glob("results/*/*-wheels-*.json")
    file.write_text(content)
    assert [case.label for case in api.list_cases(workspace=stage.folder).cases] == [CASE]
    assert stage.track().measured == ("1",)
