import json
import shutil
import subprocess
from dataclasses import replace

import pytest

from opperf_lib import api, catalog
from opperf_lib.builds.releases import release_build
from opperf_lib.catalog import modelfile
from opperf_lib.catalog.case import Suite
from opperf_lib.errors import BadInput
from opperf_lib.protocol import messages
from opperf_lib.records import Conditions, Metric, Status
from opperf_lib.runner.pool import WorkerPool
from opperf_lib.runner.process import NoAnswer
from tests.measure.asking import peak, summaries, warmed

# The first layer of `image` has zeros for weights, so its output is the same for any data, and Gluon can tell it.
EXPORT = """
import json, os
from opperf_lib.measure import quick_import
quick_import.import_mxnet()
import mxnet as mx
from mxnet.gluon import HybridBlock, nn, rnn
is_2 = mx.__version__.startswith("2")
library = mx.np if is_2 else mx.nd

def export(name, net, *data):
    net.initialize()
    net.hybridize()
    output = net(*data).asnumpy()
    net.export(name)
    return float(abs(output).mean())

def sequence(*layers):
    net = nn.HybridSequential()
    net.add(*layers)
    return net

first = nn.Conv2D(8, 3, weight_initializer="zeros", bias_initializer="ones")
image = sequence(first, nn.BatchNorm(), nn.Activation("relu"), nn.Dense(4))
json.dump(export("image", image, library.ones((2, 3, 8, 8))), open("image.output", "w"))
export("lstm", sequence(nn.Embedding(100, 16), rnn.LSTM(8), nn.Dense(10, flatten=False)), library.ones((5, 2)))
if is_2:
    class Two(HybridBlock):
        def __init__(self):
            super().__init__()
            self.words, self.last = nn.Embedding(50, 6), nn.Dense(4)
        def forward(self, tokens, features):
            return self.last(self.words(tokens).sum(axis=1) + features)
    export("two", Two(), mx.np.ones((3, 5), dtype="int32"), mx.np.ones((3, 6)))
else:
    from mxnet.contrib.quantization import quantize_net
    mx.sym.load("image-symbol.json").get_backend_symbol("MKLDNN").save("fused-symbol.json")
    plain, data = sequence(nn.Conv2D(8, 3), nn.Activation("relu"), nn.Dense(4)), mx.nd.random.uniform(-1, 1, (2, 3, 8, 8))
    plain.initialize()
    samples = mx.gluon.data.DataLoader(mx.gluon.data.ArrayDataset(data, mx.nd.zeros(2)), 2)
    export("int8", quantize_net(plain, calib_data=samples, calib_mode="naive", num_calib_examples=2), data)
    x = mx.sym.var("data")
    mx.sym.Embedding(x, input_dim=50, output_dim=8, sparse_grad=True).save("sparse-symbol.json")
    table = mx.sym.var("table", stype="row_sparse", shape=(50, 8))
    mx.sym.dot(mx.sym.var("data", stype="csr"), table).save("sparse_weight-symbol.json")
    for _ in range(120):
        x = mx.sym.relu(mx.sym.FullyConnected(x, num_hidden=64))
    mx.sym.FullyConnected(x, num_hidden=5).save("deep-symbol.json")
    mx.sym.SoftmaxOutput(mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=5), name="softmax").save("old-symbol.json")
mx.nd.waitall()
os._exit(0)
"""
IMAGE = "data=2,3,8,8"


@pytest.fixture(scope="module")
def exported(tmp_path_factory, own_cache):
    """A folder for each of the two releases that export."""
    root = tmp_path_factory.mktemp("models")
    for name, release in (("1", "1.9.1"), ("2", "2.0.0b1")):
        build = release_build(release)
        (root / name).mkdir()
        variables = build.environment(Conditions())
        subprocess.run([build.python, "-c", EXPORT], env=variables, cwd=root / name, check=True)
    return root


@pytest.fixture(scope="module")
def pools(pool):
    with (
        WorkerPool(release_build("1.4.1"), Conditions()) as old,
        WorkerPool(release_build("2.0.0b1"), Conditions()) as new,
    ):
        yield {"1.4.1": old, "1.9.1": pool, "2.0.0b1": new}


@pytest.fixture
def model(exported):
    def read(name, *shapes, **options):
        return modelfile.read_model(exported / f"{name}-symbol.json", modelfile.parse_inputs(shapes), **options)

    return read


def size_of_result(pool, case, backward=False):
    with warmed(pool, case, backward) as session:
        assert session.ask(messages.CheckFinite())
        return summaries(session)[0].mean_magnitude


def refusal(pool, case):
    with pytest.raises(NoAnswer) as raised:
        size_of_result(pool, case)
    assert raised.value.gap.status is Status.SKIPPED
    return raised.value.gap.reason


@pytest.mark.parametrize(("folder", "release"), [("1", "1.9.1"), ("1", "2.0.0b1"), ("2", "2.0.0b1"), ("2", "1.9.1")])
def test_with_its_own_weights_a_model_computes_what_gluon_did(exported, model, pools, folder, release):
    expected = json.loads((exported / folder / "image.output").read_text())
    assert size_of_result(pools[release], model(f"{folder}/image", IMAGE)) == pytest.approx(expected, rel=1e-4)


def test_fusing_keeps_the_result_and_saves_the_memory_between_layers(model, pool):
    plain = catalog.CASES["model/residual_1x3x64x64"]
    fused, int8 = (catalog.CASES[f"model/residual_{form}_1x3x64x64"] for form in ("fused", "int8"))
    assert size_of_result(pool, fused) == pytest.approx(size_of_result(pool, plain), rel=1e-4)
    assert size_of_result(pool, int8) == pytest.approx(size_of_result(pool, plain), rel=0.2)
    peaks = [peak(pool, model("1/image", IMAGE, fuse=fuse), backward=False) for fuse in (False, True)]
    assert peaks[0] != peaks[1]


@pytest.mark.parametrize(
    ("name", "shapes", "release"),
    [
        ("1/lstm", ["data=5,2"], "2.0.0b1"),
        ("2/lstm", ["data=5,2"], "2.0.0b1"),
        ("2/two", ["data0=3,5:int32", "data1=3,6"], "2.0.0b1"),
        ("1/old", ["data=4,7"], "1.9.1"),
        ("1/sparse", ["data=4,7"], "1.9.1"),
        ("1/sparse_weight", ["data=4,50"], "1.9.1"),
    ],
)
def test_exports_and_old_checkpoints_train(model, pools, name, shapes, release):
    assert size_of_result(pools[release], model(name, *shapes), backward=True) > 0


@pytest.mark.parametrize("name", ["1/fused", "1/int8"])
def test_fused_and_int8_graphs_run_without_weights_and_an_older_build_says_why_not(model, pools, name):
    case = replace(model(name, IMAGE), weights=None)
    assert not case.backward
    assert size_of_result(pools["1.9.1"], case) > 0
    assert "MXNet 1.4.1 cannot load the graph: it has no operator _" in refusal(pools["1.4.1"], case)


def test_a_build_says_in_one_line_what_it_lacks(model, pools):
    assert refusal(pools["1.4.1"], model("1/lstm", "data=5,2")).endswith(
        'RNN has no attribute "use_sequence_length" in it'
    )
    assert "has no oneDNN backend" in refusal(pools["1.4.1"], model("1/old", "data=4,7", fuse=True))


def test_drawn_weights_keep_120_layers_in_range(model, pool):
    assert 1e-3 < size_of_result(pool, model("1/deep", "data=4,64")) < 10


def test_a_range_is_refused_where_a_weight_depends_on_that_side(model, pool):
    assert size_of_result(pool, model("1/old", "data=2..5,7")) == pytest.approx(1 / 5)
    assert "takes no range" in refusal(pool, model("1/old", "data=2,5..7"))


def test_the_last_epochs_weights_are_taken_and_a_damaged_file_is_named(exported, pool, tmp_path):
    file = shutil.copy(exported / "1/image-symbol.json", tmp_path / "net-symbol.json")
    for name in ("net-0002.params", "net-0010.params", "net-int8-0020.params"):
        (tmp_path / name).write_bytes(b"version https://git-lfs")
    assert "cannot read net-0010.params" in refusal(pool, modelfile.read_model(file, modelfile.parse_inputs([IMAGE])))


def test_every_release_computes_the_same_from_a_built_in_model(pools):
    for case in (one for one in catalog.MODELS.cases if one.suite is Suite.CORE):
        old, new = (size_of_result(pools[release], case) for release in ("1.4.1", "2.0.0b1"))
        assert new == pytest.approx(old, rel=1e-4)


def test_an_rnn_infers_whatever_the_heap_held_before(pool):
    program = """
from opperf_lib.measure import quick_import
quick_import.import_mxnet()
from opperf_lib.catalog.categories.models import MODELS
from opperf_lib.measure.workload import Workload
from opperf_lib.records import Conditions
Workload.of(next(case for case in MODELS.cases if "lstm" in case.label), Conditions()).forward_once()
"""
    variables = pool.build.environment(Conditions()) | {"MALLOC_PERTURB_": "254", "DNNL_VERBOSE": "1"}
    kernels = subprocess.check_output([pool.build.python, "-c", program], env=variables, text=True)
    assert "forward_inference" in next(line for line in kernels.splitlines() if ",rnn," in line)


@pytest.mark.parametrize("release", ["1.4.1", "2.0.0b1"])
def test_a_call_pays_for_fetching_each_parameter_as_a_users_call_does(pools, release):
    program = """
import cProfile, pstats
from opperf_lib.measure import quick_import
quick_import.import_mxnet()
from opperf_lib.catalog.categories.models import MODELS
from opperf_lib.measure.workload import Workload
from opperf_lib.records import Conditions
workload = Workload.of(next(case for case in MODELS.cases if "residual" in case.label), Conditions())
with workload.mode():
    step, profile = workload.forward(), cProfile.Profile()
    profile.runcall(step.run)
print(pstats.Stats(profile).get_stats_profile().func_profiles["data"].ncalls, len(workload.symbol.list_inputs()) - 1)
"""
    build = pools[release].build
    fetched, weights = subprocess.check_output(
        [build.python, "-c", program], env=build.environment(Conditions())
    ).split()
    assert fetched == weights


@pytest.mark.lengthy
def test_the_framework_runs_on_the_oldest_release_and_the_newest(pools):
    for case in (one for one in catalog.FRAMEWORK.cases if Metric.TIME_FORWARD in one.metrics):
        for release in ("1.4.1", "2.0.0b1"):
            with pools[release].session_for(case) as session:
                assert session.ask(messages.Warm(case, Conditions(), backward=False)) > 0


@pytest.mark.lengthy
def test_the_import_costs_the_memory_that_a_plain_process_shows(pool):
    program = "import mxnet, os; print(open('/proc/self/status').read(), flush=True); os._exit(0)"
    status = subprocess.check_output([pool.build.python, "-c", program], env=pool.build.environment(Conditions()))
    whole = int(status.split(b"VmHWM:")[1].split()[0]) * 1024
    metric = Metric.PEAKMEM_TOTAL_FORWARD
    read = pool.ask(messages.Read(catalog.CASES["import/mxnet"], Conditions(), (metric,)))[metric]
    assert whole - 15e6 < read < whole


def test_every_node_is_a_layer_or_is_named_and_the_layers_can_be_saved(exported, tmp_path):
    file, saved = exported / "1/lstm-symbol.json", tmp_path / "layers.toml"
    nodes = sum(node["op"] != "null" for node in json.loads(file.read_text())["nodes"])
    whole, *layers = (listing := api.list_cases("1.9.1", model=file, shape="data=5,2", output=saved)).cases
    assert whole.label == "model/lstm"
    assert sum(one.calls for one in layers) + sum(note.startswith("Left out") for note in listing.notes) == nodes
    readings = api.run("1.9.1", cases=saved, metric="peakmem_forward").results
    assert [(one.case, one.status) for one in readings] == [(one.label, Status.OK) for one in layers]
    with pytest.raises(BadInput, match='Did you mean "data"'):
        api.list_cases("1.9.1", model=file, shape="dta=5,2")
