import time

import pytest

from opperf_lib.report import progress

pytestmark = pytest.mark.no_mxnet


def drawn_on_a_terminal(reports, monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "100")
    with progress.shown() as report:
        for done, total in reports:
            report("Comparing", done, total)
            time.sleep(0.002)  # a pace needs two different moments
    return capsys.readouterr().err.rpartition("Comparing")[2]


def test_the_time_left_is_shown_while_the_total_changes(monkeypatch, capsys):
    bar = drawn_on_a_terminal([(done, 45 + done) for done in range(6)], monkeypatch, capsys)
    assert "10%" in bar
    assert " left" in bar
    assert "--" not in bar


def test_a_step_without_a_pace_shows_no_time_left(monkeypatch, capsys):
    bar = drawn_on_a_terminal([(0, 1)], monkeypatch, capsys)
    assert "0%" in bar
    assert "left" not in bar
