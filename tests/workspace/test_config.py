import json

import pytest

from opperf_lib.builds.git import Commit
from opperf_lib.errors import BadInput
from opperf_lib.scaffolding import scaffold
from opperf_lib.tracking import revisions
from opperf_lib.workspace.workspace import Workspace
from tests.examples import plain

pytestmark = pytest.mark.no_mxnet


def load(folder, top=None, encoding="utf-8", **settings):
    data = json.loads(scaffold.configuration(folder, None, "main")) | (top or {})
    data["opperf"] |= settings
    (folder / "asv.conf.json").write_text("// a comment\n" + json.dumps(data), encoding=encoding)
    return Workspace.load(folder / "asv.conf.json")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"treshold": "5%"}, 'no setting "opperf.treshold". Did you mean "threshold"'),
        ({"top": {"brnches": []}}, 'Did you mean "branches"'),
        ({"top": {"threads": 2}}, 'It belongs under "opperf"'),
        ({"build": {"job": 2}}, 'Did you mean "jobs"'),
        ({"threshold": 5}, 'Did you mean "5%"'),
        ({"threads": "two"}, "Expected `int`, got `str` - at `\\$.threads`"),
        ({"suite": "cor"}, 'Did you mean "core"'),
        ({"dtypes": ["float23"]}, 'Did you mean "float32"'),
        ({"accept": [{"case": "relu", "up_to": 1.2}]}, "missing required field `reason`"),
        ({"accept": [{"case": "relu", "up_to": 0.2, "reason": "r"}]}, "a ratio above 1"),
        ({"accept": [{"case": "relu", "up_to": float("nan"), "reason": "r"}]}, "a ratio above 1"),
        ({"format": 2}, "Upgrade opperf"),
    ],
)
def test_a_fault_in_the_configuration_is_named(tmp_path, settings, message):
    with pytest.raises(BadInput, match=f"asv.conf.json: .*{message}"):
        load(tmp_path, **settings)


def test_what_changes_the_numbers_changes_the_series_and_nothing_else_does(tmp_path):
    source = {"repo": "../mxnet"}
    assert plain(load(tmp_path, encoding="utf-16", threshold="9%").environment) == "releases-1t"
    assert plain(load(tmp_path, threads=2, tune_malloc=False).environment) == "releases-2t-stockmalloc"
    assert plain(load(tmp_path, source, build={"jobs": 2}).environment) == "source-c59c70-1t"
    assert load(tmp_path, source, build={"cmake": {"USE_CUDA": True}}).environment != load(tmp_path, source).environment


def test_init_replaces_nothing(tmp_path):
    scaffold.init(tmp_path)
    with pytest.raises(BadInput, match=r"asv\.conf\.json exists already"):
        scaffold.init(tmp_path)


HISTORY = [Commit(name, name, "", 0) for name in "abcdef"]


@pytest.mark.parametrize(
    ("tracked", "begun", "expected"),
    [("", "", "f"), ("ab", "ab", "bcdef"), ("az", "az", "abcdef"), ("", "c", "cdef"), ("ae", "ace", "cef")],
)
def test_a_bare_track_goes_on_from_the_last_commit_tracked(tracked, begun, expected):
    assert "".join(commit.name for commit in revisions.since_last(HISTORY, set(tracked), set(begun))) == expected


@pytest.mark.parametrize(("count", "expected"), [(1, "f"), (2, "af"), (3, "acf"), (9, "abcdef")])
def test_steps_are_spread_evenly_and_keep_the_newest(count, expected):
    assert "".join(commit.name for commit in revisions.spread(HISTORY, count)) == expected
