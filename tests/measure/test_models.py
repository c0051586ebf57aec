import json
import subprocess

import pytest

from opperf_lib.builds.releases import release_build

EXPORT = """
import mxnet as mx
from mxnet.gluon import nn, rnn
from mxnet.gluon.model_zoo import vision
library = mx.np if mx.__version__.startswith("2") else mx.nd
lstm = nn.HybridSequential()
lstm.add(nn.Embedding(100, 16), rnn.LSTM(32, num_layers=2), nn.Dense(10, flatten=False))
for name, net, shape in (("mobilenet", vision.mobilenet0_25(), (1, 3, 32, 32)), ("lstm", lstm, (5, 2))):
    net.initialize()
    net.hybridize()
    net(library.ones(shape)).wait_to_read()
    net.export(name)
"""


@pytest.fixture(scope="module", params=["1.9.1", "2.0.0b1"])
def exported(request, tmp_path_factory):
    build, folder = release_build(request.param), tmp_path_factory.mktemp("models")
    subprocess.run([build.python, "-c", EXPORT], env=build.search_environment(), cwd=folder, check=True)
    return request.param, folder


@pytest.mark.parametrize(("name", "shape"), [("mobilenet", "data=1,3,32,32"), ("lstm", "data=5,2")])
def test_every_node_of_a_model_is_measured_or_named(exported, report, name, shape):
    release, folder = exported
    file = folder / f"{name}-symbol.json"
    nodes = sum(node["op"] != "null" for node in json.loads(file.read_text())["nodes"])
    found = report("run", release, "--model", file, "--shape", shape, "--metric", "time_forward", "--budget", "1ms")
    assert [one for one in found["results"] if one["status"] != "ok"] == []
    named = sum(note.startswith("Left out") for note in found["notes"])
    assert sum(one["calls"] for one in found["results"]) + named == nodes
    assert named <= 2


def test_a_models_cases_can_be_saved_and_its_time_is_broken_down(exported, opperf):
    release, folder = exported
    model = ("--model", folder / "lstm-symbol.json", "--build", release)
    assert 'Did you mean "data"' in opperf("list", *model, "--shape", "dta=5,2", expect=(2,)).stderr
    opperf("list", *model, "--shape", "data=5,2", "-o", "cases.toml")
    printed = opperf("run", release, "--cases", "cases.toml", "--metric", "time_forward", "--budget", "1ms").stdout
    assert "Where the model's forward time goes" in printed
    assert "failed" not in printed
