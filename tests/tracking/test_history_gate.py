"""`track --check`, `asv continuous` and `asv compare` as gates, on real releases."""

import json
import re
import shutil
import signal
import time

import pytest
from asv.config import Config

from opperf_lib import api, storage
from opperf_lib.archive import identities, note_files, results, verdict_files
from opperf_lib.asv_adapter.context import Context
from opperf_lib.system import deadline
from opperf_lib.tracking.loop import _tracked_before
from opperf_lib.workspace import config
from opperf_lib.workspace.workspace import Workspace
from tests.conftest import ROOT, trusting_one_peak
from tests.examples import plain
from validation.commands import call, configure, workspace

pytestmark = pytest.mark.xdist_group("history")
# In 1.7.0 this peak is larger, and im2col is new.
CASES = """[[case]]
operator = "Pooling"
label = "mine"
inputs = { data = [16, 3, 64, 64] }
attrs = { pool_type = "max", kernel = [2, 2], stride = [2, 2] }
[[case]]
operator = "im2col"
inputs = { data = [1, 1, 8, 8] }
attrs = { kernel = [3, 3] }
"""
PEAK = "peakmem_backward"


@pytest.fixture(scope="module")
def interrupted(tmp_path_factory):
    """Judged, and then stopped by Ctrl-C while it published."""
    folder = workspace(
        tmp_path_factory.mktemp("history") / "perf", suite=None, cases=["cases.toml"], pairs=4, track_pairs=4
    )
    (folder / "cases.toml").write_text(CASES)
    call("asv", "run", "1.4.1^!", "--bench", f"{PEAK}.'Pooling/mine", cwd=folder)

    def interrupt(activity, done, total):
        if activity == "Publishing" and list(verdict_files.all_verdicts(folder / "results")):
            raise KeyboardInterrupt

    with trusting_one_peak(), pytest.raises(KeyboardInterrupt):
        api.track("1.6.0..1.7.0", workspace=folder, metric=PEAK, progress=interrupt)
    return folder


@pytest.fixture
def folder(interrupted, tmp_path):
    return shutil.copytree(interrupted, tmp_path / "perf")


def test_a_finding_is_new_until_a_finished_run_has_reported_it_and_a_range_is_kept_to(folder):
    command = ("opperf", "track", "1.6.0..1.7.0", "--check", "--metric", PEAK)
    assert "1.7.0 is worse than 1.6.0" in call(*command, "-o", "r.json", "-o", "r.xml", cwd=folder, expect=(1,)).stdout
    [comparison] = api.load(folder / "r.json").comparisons
    assert {one.operator: one.verdict for one in comparison.results} == {"Pooling": "worse", "im2col": "new"}
    assert "<failure" in (folder / "r.xml").read_text()
    assert "made 0 comparisons" in call(*command, cwd=folder).stdout


def test_run_skips_an_operator_that_only_this_release_lacks(folder):
    report = api.run("1.6.0", cases=folder / "cases.toml", metric="peakmem_forward")
    assert [one.status for one in report.results] == ["ok", "skipped"]


@pytest.mark.lengthy
def test_a_name_that_no_revision_knows_is_bad_input_and_a_damaged_note_is_made_again(folder):
    (folder / "cases.toml").write_text(CASES + '[[case]]\noperator = "Poolng"\ninputs = { data = [1] }\n')
    notes = Workspace.require(folder).result_file(Workspace.require(folder).history[2].hash).with_suffix(".notes")
    notes.write_text("{")
    with pytest.raises(api.BadInput, match=r'case 3: no operator "Poolng".*Did you mean "Pooling"'):
        api.track("1.6.0..1.6.0", workspace=folder, op="Poolng", metric=PEAK)
    assert "relu" in note_files.load_notes(notes).coverage.covered


def test_a_check_that_judges_nothing_exits_3_after_publishing(tmp_path):
    folder = workspace(tmp_path / "perf")
    assert (
        "time ran out before" in call("opperf", "track", "--check", "--max-time", "1ms", cwd=folder, expect=(3,)).stderr
    )
    assert (folder / ".asv/html/index.html").exists()


def test_a_deadline_ends_a_hung_case_without_any_signal(faulty):
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM])
    try:
        with pytest.raises(deadline.OutOfTime), deadline.after(3):
            api.compare("1.9.1", faulty, op="tan/1", timeout="1h")
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)


def test_a_deadline_that_is_swallowed_once_is_raised_again():
    with deadline.after(0.001):
        time.sleep(0.002)
        for _ in range(2):
            with pytest.raises(deadline.OutOfTime):
                deadline.check()
    deadline.check()


def rows(table):
    return {
        name: (mark, rest)
        for mark, name, rest in re.findall(r"^\| (\S?) +\|.*operators\.User\.(\w+\('\w+)(.*)", table, re.MULTILINE)
    }


def test_continuous_takes_its_marks_and_exit_code_from_verdicts_which_compare_and_track_reuse(folder, one_peak):
    for file in folder.glob("results/*/*.verdicts"):
        file.unlink()
    command = ("asv", "continuous", "1.6.0", "1.7.0", "--bench", f"{PEAK}.'Pooling/mine")
    assert "NOT SIGNIFICANTLY CHANGED" in call(*command, "--factor", "3", cwd=folder).stdout
    table = call("asv", "compare", "1.6.0", "1.7.0", "--split", "--sort", "name", cwd=folder).stdout
    assert rows(table)[f"{PEAK}('Pooling"][0] == ""
    assert "[unpaired]" not in rows(table)[f"{PEAK}('Pooling"][1]
    assert "[unpaired]" in rows(table)[f"{PEAK}('im2col"][1]
    assert "For verdicts, run: asv continuous 1.6.0 1.7.0" in table

    [direct] = verdict_files.all_verdicts(folder / "results", with_direct=True)
    [comparison] = api.track("1.6.0..1.7.0", workspace=folder, op="Pooling/mine", metric=PEAK).comparisons
    [stored], [again] = direct.comparison.results, comparison.results
    assert (stored.verdict, again.verdict) == ("same", "worse")
    assert again.pair_values[: stored.pairs] == stored.pair_values
    backwards = rows(call("asv", "compare", "1.7.0", "1.6.0", "--only-changed", cwd=folder).stdout)
    assert backwards[f"{PEAK}('Pooling"][0] == "-"

    configure(folder, accept=[{"case": "Pooling", "up_to": 3, "reason": "a workspace"}])
    assert rows(call("asv", "compare", "1.6.0", "1.7.0", cwd=folder).stdout)[f"{PEAK}('Pooling"][0] == ""


@pytest.mark.lengthy
def test_a_variant_and_an_inherited_variable_have_series_of_their_own(folder):
    configure(folder, variants={"no-onednn": {"env": {"MXNET_MKLDNN_ENABLED": 0}}})
    command = ("asv", "run", "1.7.0^!", "--bench", "peakmem_forward.'Pooling/mine")
    call(*command, cwd=folder, MXNET_HOME="/models")
    configure(folder, variants={})
    usual = Workspace.require(folder)
    assert "Measuring under MXNET_MKLDNN_ENABLED=0" in call(*command, cwd=folder, MXNET_MKLDNN_ENABLED="0").stdout
    peaks = {
        one.environment: point.value
        for one in map(results.read_measurement, results.result_files(folder / "results"))
        for series, point in one.points.items()
        if series.metric == "peakmem_forward"
    }
    [variant] = [name for name in peaks if plain(name) == "releases-1t-no-onednn"]
    [inherited] = peaks.keys() - {usual.environment, variant}
    assert plain(usual.environment) == "releases-1t"
    assert peaks[variant] == peaks[inherited] == pytest.approx(2 * peaks[usual.environment], rel=0.01)
    recorded = identities.load(folder / "results").variables[inherited]
    assert recorded == usual.series_variables | {"MXNET_MKLDNN_ENABLED": "0"}


def test_series_of_format_1_go_on_under_the_variables_first_seen(tmp_path, monkeypatch):
    folder = shutil.copytree(ROOT / "tests/fixtures/format-1", tmp_path / "perf")
    monkeypatch.setenv("OMP_WAIT_POLICY", "passive")
    said = call("opperf", "track", "1.6.0..1.7.0", "--max-time", "1ms", cwd=folder).stderr
    assert "releases-1t recorded no variables so far. They go on under OMP_WAIT_POLICY=passive" in said
    assert Workspace.require(folder).environment == "releases-1t"
    monkeypatch.delenv("OMP_WAIT_POLICY")
    assert Workspace.require(folder).environment.startswith("releases-1t-env")


@pytest.mark.lengthy
def test_filling_in_a_revision_tracked_by_format_1_fails_no_check(tmp_path, one_peak):
    folder = shutil.copytree(ROOT / "tests/fixtures/format-1", tmp_path / "perf")
    (folder / "cases.toml").write_text(CASES)
    configure(folder, accept=[], pairs=4, track_pairs=4)
    report = api.track("1.6.0..1.7.0", workspace=folder, op="Pooling/mine", metric=PEAK)
    assert [one.verdict for comparison in report.filled_in for one in comparison.results] == ["worse"]
    api.check(report)


def test_an_edited_case_starts_a_new_series_and_takes_up_the_old_one_once_restored(folder):
    def label(text):
        (folder / "cases.toml").write_text(text)
        return Workspace.require(folder).own_cases[0].label

    assert label(CASES.replace("[16, 3,", "[1, 3,")).startswith("Pooling/mine@")
    assert label(CASES.replace('"max"', '"avg"')).startswith("Pooling/mine@")
    assert label(CASES) == "Pooling/mine"


def test_a_newer_opperfs_file_is_left_alone_with_a_message(folder):
    [file] = folder.glob("results/*/*.verdicts")
    [stored] = verdict_files.all_verdicts(folder / "results")
    file.write_text(content := json.dumps({"format": 99}))
    assert "written by a newer opperf" in call("asv", "publish", cwd=folder).stdout
    with pytest.raises(storage.NewerFormat):
        verdict_files.save_verdicts(folder / "results", stored)
    assert file.read_text() == content


def test_the_listed_keys_are_asvs():
    assert set(config.ASV_KEYS) == {*vars(Config()), "version", "build_cache_size"}


def test_a_new_variant_fills_in_but_one_that_was_cut_short_still_has_news(tmp_path):
    folder = shutil.copytree(ROOT / "tests/fixtures/format-1", tmp_path / "perf")
    configure(folder, variants={"new": {}, "cut-short": {}})
    new, cut_short = (Context(Workspace.require(folder).under(name)) for name in ("new", "cut-short"))
    head = new.workspace.history[3]
    cut_short.note(head.hash, begun=True)
    assert (_tracked_before(new, [head]), _tracked_before(cut_short, [head])) == ({head.hash}, set())
    new.note(head.hash, begun=True)
    assert _tracked_before(new, [head]) == {head.hash}


def test_a_variant_that_is_followed_has_news_where_another_came_first(tmp_path):
    folder = shutil.copytree(ROOT / "tests/fixtures/format-1", tmp_path / "perf")
    configure(folder, variants={"second": {}})
    second = Context(Workspace.require(folder).under("second"))
    before, head = second.workspace.history[2:4]
    second.note(before.hash, begun=True, tracked=True)
    assert head.hash not in _tracked_before(second, [head])
