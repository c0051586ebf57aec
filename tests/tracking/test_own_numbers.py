"""How a regression stands when a benchmark's number has no ratio."""

import pytest

from tests.tracking.planted import BENCHMARK_LABEL, Planted

pytestmark = pytest.mark.no_mxnet


def test_a_rise_from_zero_stays_open_grows_and_is_fixed(tmp_path, monkeypatch):
    stage = Planted.at(tmp_path, monkeypatch, baseline_steps=0)
    stage.benchmark_version = "a"
    states = []
    for patch, number in enumerate((0, 0.5, 0.9, 0)):
        stage.plant(f"1.0.{patch}", {f"{BENCHMARK_LABEL} a": number})
        outcome = stage.check()
        first = next(iter(stage.workspace.entries()), None)
        states.append((outcome.exit_code, outcome.is_green, first and (first.standing or first.state)))
    assert states[1:] == [(1, False, "open"), (1, False, "grown"), (0, True, "fixed")]
