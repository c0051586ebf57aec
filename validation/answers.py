"""Whether opperf says of two models, and of a wrong layer, what is known to be so."""

import json
import os
import random
import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from opperf_lib import catalog
from opperf_lib.builds.releases import release_build
from opperf_lib.catalog.model import ModelCase
from validation.commands import report
from validation.stand_ins.planting import planted_copy

_PLANTER = Path(__file__).with_name("stand_ins") / "scripts" / "wrong_layer.py.txt"
_EXPORT = """
import mxnet as mx
from mxnet.contrib import quantization
from mxnet.gluon import data, nn
network, images = nn.HybridSequential(), mx.nd.random.uniform(-1, 1, (8, 3, 64, 64))
network.add(nn.Conv2D(24, 3, activation="relu"), nn.MaxPool2D(), nn.Conv2D(48, 3, activation="relu"), nn.MaxPool2D(), nn.Dense(20))
network.initialize(mx.init.Xavier())
samples = data.DataLoader(data.ArrayDataset(images, mx.nd.zeros(8)), 8)
for name in ("small", "small-int8"):
    if name != "small":
        network = quantization.quantize_net(network, calib_data=samples, calib_mode="naive", num_calib_examples=8)
    network.hybridize()
    network(images).wait_to_read()
    network.export(name)
"""
_PLAIN = """
import json, os, statistics, sys, time
os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
import mxnet as mx, numpy as np
networks = [mx.gluon.SymbolBlock.imports(f"{name}-symbol.json", ["data"], f"{name}-0000.params") for name in ("small", "small-int8")]
images = [mx.nd.array(image[None]) for image in np.load(sys.argv[1])]
for network in networks:
    network.hybridize(static_alloc=True, static_shape=True)
a, b = (np.concatenate([network(image).asnumpy() for image in images]).astype(float) for network in networks)

def seconds(network):
    network(images[0]).wait_to_read()
    start = time.perf_counter()
    network(images[0]).wait_to_read()
    return time.perf_counter() - start

print(json.dumps({
    "ratio": statistics.median(seconds(networks[1]) / seconds(networks[0]) for _ in range(500)),
    "cosine": (a * b).sum() / np.linalg.norm(a) / np.linalg.norm(b),
    "largest_difference": abs(a - b).max(),
    "top1": (a.argmax(1) == b.argmax(1)).mean(),
}))
"""


def float_against_int8(scratch: Path) -> Iterator[str]:
    """MODELS=FOLDER takes the `small` and `small-int8` that were exported there, for images of 3x64x64."""
    build, folder, images = release_build("1.9.1"), Path(os.environ.get("MODELS", scratch)), scratch / "images.npy"
    variables = build.search_environment() | {"OMP_NUM_THREADS": "1"}
    if folder == scratch:
        subprocess.run([build.python, "-c", _EXPORT], cwd=folder, env=variables, check=True, capture_output=True)
    np.save(images, np.random.default_rng(0).uniform(-1, 1, (200, 3, 64, 64)).astype(np.float32))
    models = ["--base-model", "small-symbol.json", "--head-model", "small-int8-symbol.json"]
    inputs = ["--input", f"data={images}", "--shape", "data=1,3,64,64"]
    for _ in range(int(os.environ.get("RUNS", 3))):
        [result] = report("compare", "1.9.1", "1.9.1", *models, *inputs, "--metric", "time_forward", cwd=folder)[
            "results"
        ]
        printed = subprocess.check_output(
            [build.python, "-c", _PLAIN, images], cwd=folder, env=variables, stderr=subprocess.DEVNULL
        )
        ours = result["agreement"] | {"ratio": result["ratio"]}
        yield (
            "; ".join(f"{name} {ours[name]:.9g} and {plain:.9g}" for name, plain in json.loads(printed).items())
            + " (opperf, then a plain script)"
        )


def wrong_layer(scratch: Path) -> Iterator[str]:
    copy, runs, right = with_a_wrong_layer(scratch / "copy"), int(os.environ.get("RUNS", 10)), 0
    models = [case for case in catalog.MODELS.cases if isinstance(case, ModelCase) and case.suite is catalog.Suite.CORE]
    for _ in range(runs):
        model = random.choice([one for one in models if "RNN" not in one.operators])
        layer = random.choice([node["name"] for node in json.loads(model.graph)["nodes"] if node["op"] != "null"])
        options = ["--op", model.label, "--metric", "peakmem_forward", "--pairs", 4]
        [result] = report("compare", "1.9.1", copy, *options, cwd=scratch, WRONG_LAYER=layer)["results"]
        right += f"the first layer that differs is {layer} " in (result["output_change"] or "")
        yield f"{layer} of {model.label}: {result['output_change']}"
    yield f"{right} of {runs} put down to their layer"


def with_a_wrong_layer(folder: Path) -> Path:
    """A build in which the layer that $WRONG_LAYER names is wrong."""
    copy = planted_copy(folder, {}, linked=True)
    with (copy / "mxnet" / "__init__.py").open("a") as module:
        module.write(_PLANTER.read_text())
    return copy
