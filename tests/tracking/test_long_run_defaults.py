import pytest

from opperf_lib.records import LONG_RUN_METRICS
from tests.tracking.staged import Stage
from validation.commands import configure

pytestmark = pytest.mark.no_mxnet


def with_long_runs(report):
    made = (*report.comparisons, *report.filled_in)
    return {(one.base.name, one.head.name) for one in made if any(r.metric in LONG_RUN_METRICS for r in one.results)}


def test_only_new_revisions_get_long_runs(tmp_path, monkeypatch):
    stage = Stage.at(tmp_path, monkeypatch, baseline_steps=0)
    stage.add_wheel("1")
    stage.add_wheel("2")
    assert not with_long_runs(stage.track())
    configure(stage.folder, long_run=True)
    stage.add_wheel("3")
    assert with_long_runs(stage.track()) == {("2", "3")}
