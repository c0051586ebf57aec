import json

import pytest

from opperf_lib import api
from opperf_lib.archive import results
from opperf_lib.catalog import code
from opperf_lib.catalog.categories.models import MODELS
from opperf_lib.errors import BadInput
from opperf_lib.protocol import messages
from opperf_lib.records import Conditions, Metric, Status
from opperf_lib.runner.process import NoAnswer
from opperf_lib.workspace.workspace import Workspace
from validation.commands import call, configure, workspace

pytestmark = pytest.mark.xdist_group("own_classes")

PLANTED = """
import time
import mxnet as mx

IS_SLOW = mx.__version__ == "1.9.1"


class Sleeper(mx.operator.CustomOp):
    def forward(self, *args, **kwargs):
        time.sleep(0.02 if IS_SLOW else 0.002)


@mx.operator.register("sleep")
class SleeperProperties(mx.operator.CustomOpProp):
    def create_operator(self, *args):
        return Sleeper()


class Serving:
    params = ["small", "absent"]
    rounds = repeat = 1
    warmup_time = 0

    def setup(self, size):
        if size == "absent":
            raise NotImplementedError("not here")
        self.data = mx.nd.ones((1,))

    def time_request(self, size):
        mx.nd.Custom(self.data, op_type="sleep")  # it returns at once, and sleeps in the engine


def track_error():
    return 0.04 if IS_SLOW else 0.02
"""
LIFE_CYCLE = """
import pathlib
import mxnet as mx
from asv_runner.benchmarks.mark import SkipNotImplemented, skip_for_params

def note(what):
    with open(pathlib.Path(__file__).with_suffix(".log"), "a") as log:
        log.write(what + " ")

class Cached:
    params = [1, 2, 3]

    def setup_cache(self):
        note("cache")
        pathlib.Path("beside").write_text("7")
        return 10

    def setup(self, cache, number):
        note("setup")

    def teardown(self, cache, number):
        note("teardown")

    @skip_for_params([(3,)])
    def track_sum(self, cache, number):
        return cache + number + int(pathlib.Path("beside").read_text())

def peakmem_ones():
    mx.nd.ones((2_000_000,))

def track_later():
    raise SkipNotImplemented("not yet")
"""


@pytest.mark.lengthy
def test_a_slowdown_in_a_users_class_fails_the_check_and_is_on_the_front_page(tmp_path):
    folder = workspace(tmp_path / "perf")
    (folder / "benchmarks/mine.py").write_text(PLANTED)
    configure(folder, suite=None, threshold="50%", pairs=6, track_pairs=4)
    call("opperf", "track", "1.9.0..1.9.1", "--check", "-o", "track.json", cwd=folder, expect=(1,))
    [judged] = api.load(folder / "track.json").comparisons
    assert {one.case: one.verdict for one in judged.results} == {
        "mine.Serving/time_request('small')": "worse",
        "mine.Serving/time_request('absent')": "skipped",
        "mine/track_error": "worse",
    }
    page = (folder / ".asv/html/index.html").read_text()
    assert "mine.Serving" in page
    assert "gives 0.04, up from 0.02" in page
    stored = [results.read_measurement(file).points for file in results.result_files(folder / "results")]
    times = [point.value for points in stored for series, point in points.items() if series.metric.is_time]
    assert min(times) > 0.002
    assert max(times) > 0.02


def test_a_benchmark_is_set_up_torn_down_and_skipped_as_asv_defines(tmp_path, pool):
    folder = tmp_path / "benchmarks"
    folder.mkdir()
    (folder / "__init__.py").touch()
    (folder / "life.py").write_text(LIFE_CYCLE)
    cases = pool.ask(messages.ListBenchmarks(folder))

    def read(pattern):
        [case] = code.matching(cases, [pattern])
        return pool.ask(messages.Read(case, Conditions(), case.metrics))[case.metrics[0]]

    assert [read(r"sum\(1"), read(r"sum\(2")] == [18, 19]
    assert (folder / "life.log").read_text().split() == ["cache", "setup", "teardown", "setup", "teardown"]
    assert read("peakmem") == pytest.approx(8e6, rel=0.1)
    for pattern in (r"sum\(3", "later"):
        with pytest.raises(NoAnswer) as raised:
            read(pattern)
        assert raised.value.gap.status is Status.SKIPPED
    with pytest.raises(BadInput, match=r"There are: life\.Cached\.track_sum"):
        read("nothing")


def test_the_configuration_lists_models_and_names_its_mistakes(tmp_path):
    file = tmp_path / "asv.conf.json"
    (tmp_path / "net-symbol.json").write_text(MODELS.cases[0].graph)
    entry = {"file": "net-symbol.json", "shapes": {"data": [1, 3, 32, 32]}}

    def series(*models):
        file.write_text(
            json.dumps({"repo": "releases", "branches": ["main"], "opperf": {"suite": None, "models": models}})
        )
        return {(case.label, metric) for case, metric in Workspace.load(file).plan.series}

    found = series(entry, entry | {"name": "fused", "fuse": True})
    assert {("model/net", Metric.TIME_BACKWARD), ("model/fused", Metric.FIRST_CALL)} <= found
    assert ("model/fused", Metric.TIME_BACKWARD) not in found
    for models, message in (
        ([entry, entry], 'Give one a "name"'),
        ([entry | {"fused": True}], 'Did you mean "fuse"'),
        ([entry | {"shapes": {"data": [1, 0]}}], "net-symbol.json: no shape"),
        ([entry | {"file": "lost-symbol.json"}], "No such file"),
    ):
        with pytest.raises(BadInput, match=message):
            series(*models)
