import json

import pytest

from opperf_lib.archive import results
from opperf_lib.catalog import benchmark_files, code
from opperf_lib.errors import BadInput
from opperf_lib.records import NoResult, Status

pytestmark = pytest.mark.no_mxnet
AXES = [["'float32'"], ["'cpu'"]]


def cases(folder, module, *methods):
    described = ({"name": f"{module}.{one}", "params": [["8"]], "version": "a", "module": module} for one in methods)
    return code.cases_in(folder, described)


def test_a_file_that_asv_would_pass_over_gets_a_case_that_says_so(tmp_path):
    for name in ("mine.py", "inner/__init__.py", "inner/deep.py", "loose/lost.py", "old.v2.py", ".hidden/copy.py"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("" if "__init__" in name else "def time_it(): pass")
    (tmp_path / "operators.py").write_text("from opperf_lib import catalog")
    assert benchmark_files.users_modules(tmp_path) == ["inner.deep", "mine"]
    assert [case.label for case in benchmark_files.out_of_reach(tmp_path)] == ["loose.lost/import", "old.v2/import"]


def test_a_file_that_fails_has_the_cases_that_another_build_finds_or_else_a_stand_in(tmp_path):
    failed = benchmark_files.unloadable(tmp_path, "mine", NoResult(Status.FAILED, "KeyError: 'k'"))
    good, mine = cases(tmp_path, "good", "time_a"), cases(tmp_path, "mine", "time_b")
    assert benchmark_files.merged([(*good, failed), (*good, *mine)]) == (*good, *mine)
    listed = benchmark_files.merged([(*good, failed), (*good, failed)])
    assert code.matching(listed, ["time_a"]) == [*good, failed]
    with pytest.raises(BadInput, match=r"There are: good\.time_a\. mine/import: KeyError: 'k'"):
        code.matching(listed, ["time_b"])


def test_a_name_is_found_as_it_is_printed(tmp_path):
    listed = cases(tmp_path, "mine", "time_a", "time_b")
    for pattern in ("mine.time_a(8)", "^mine.time_a(8)$", r"time_a\(8\)", "time_(a|c)"):
        assert code.matching(listed, [pattern]) == [listed[0]]


@pytest.mark.parametrize(
    ("name", "case", "labels"),
    [
        ("operators.Unary.time_forward", "'relu/1'", ["relu/1"]),
        ("operators.OfALaterVersion.time_forward", "'relu/1'", ["relu/1"]),
        ("operators.Unary.track_of_a_later_version", "'relu/1'", []),
        ("mine.Net.time_forward", "'a/b'", ["mine.Net/time_forward('a/b', 'float32', 'cpu')"]),
        ("operators.Net.time_forward", "'small'", ["operators.Net/time_forward('small', 'float32', 'cpu')"]),
    ],
)
def test_three_axes_do_not_make_a_class_ours_nor_an_unknown_metric_a_users(tmp_path, name, case, labels):
    params = [[case], *AXES]
    stored = {"commit_hash": "a", "env_name": "e", "params": {"machine": "m"}, "result_columns": ["result", "params"]}
    (file := tmp_path / "result.json").write_text(json.dumps(stored | {"results": {name: [[1.0], params]}}))
    assert [series.case for series in results.read_measurement(file).points] == labels
    users = code.cases_in(tmp_path, [{"name": name, "params": params, "version": "1"}])
    assert [one.label for one in users] == [label for label in labels if "(" in label]
