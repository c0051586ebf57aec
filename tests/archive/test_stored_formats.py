"""`format-2` is the results of a workspace that format 1 began and format 2 went on with."""

import shutil

import pytest

from opperf_lib import storage
from opperf_lib.archive import explanations, identities, repair, results, verdict_files
from opperf_lib.compare.evidence import can_resume
from opperf_lib.records import NoResult
from opperf_lib.workspace.workspace import Workspace
from tests.conftest import ROOT

pytestmark = pytest.mark.no_mxnet

FOLDER = ROOT / "tests/fixtures/format-2"


def test_verdicts_of_both_formats_open_side_by_side():
    old, new = sorted(verdict_files.all_verdicts(FOLDER / "results"), key=lambda one: one.judged_at)
    assert (old.reported, old.fills_in, new.reported, new.fills_in) == (True, False, True, True)
    assert [one.verdict for one in old.comparison.results if one.metric == "time_forward"] == ["worse"]
    assert {one.metric for one in new.comparison.results} == {"peakmem_total_forward", "peakmem_total_backward", "leak"}
    assert all(map(can_resume, new.comparison.results))
    assert not any(map(can_resume, old.comparison.results))


def test_verdicts_of_format_3_and_explanations_of_both_formats_open(tmp_path):
    folder = shutil.copytree(ROOT / "tests/fixtures/format-3/results", tmp_path / "results")
    [stored] = verdict_files.all_verdicts(folder)
    assert [one.verdict for one in stored.comparison.results if one.metric == "time_forward"] == ["worse"]
    [explained] = explanations.load_all(folder).values()
    [file] = folder.glob("*/*.explanation")
    file.write_text(file.read_text().replace('"format":2', '"format":1'))
    assert list(explanations.load_all(folder).values()) == [explained]


def test_a_recorded_case_keeps_its_label_and_every_series_is_read():
    assert list(identities.load(FOLDER / "results").contents) == ["Pooling/fixture"]
    assert [case.label for case in Workspace.require(FOLDER).own_cases] == ["Pooling/fixture"]
    measurements = map(results.read_measurement, results.result_files(FOLDER / "results"))
    assert [len(one.points) for one in measurements] == [7, 7]


@pytest.mark.parametrize("word", ["time_forward", "worse"])
def test_a_file_with_a_word_of_a_later_version_is_left_alone(tmp_path, word):
    folder = shutil.copytree(FOLDER / "results", tmp_path / "results")
    [file] = [one for one in folder.glob("*/*.verdicts") if '"time_forward"' in one.read_text()]
    [stored] = [one for one in verdict_files.all_verdicts(folder) if verdict_files.verdicts_file(folder, one) == file]
    file.write_text(newer := file.read_text().replace(f'"{word}"', '"of_the_future"'))
    repair.repair(folder, tmp_path / "stamp")
    with pytest.raises(storage.NewerFormat):
        verdict_files.save_verdicts(folder, stored)
    assert (file.read_text(), len(list(verdict_files.all_verdicts(folder)))) == (newer, 1)


@pytest.mark.parametrize(
    ("words", "code"),
    [
        ('no operator "Convolutoin" in MXNet 1.9.1.', "unknown_operator"),
        ('the model has no input "dat".', "does_not_fit"),
        ("the operator has no gradient", "no_gradient"),
        ("it raised", None),
    ],
)
def test_a_gap_that_was_stored_in_words_alone_gets_its_code(words, code):
    assert storage.convert({"status": "skipped", "reason": words}, NoResult, FOLDER).code == code
