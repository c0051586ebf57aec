"""Whether explanations name the true cause, invent none, and come soon enough."""

import os
import random
import shutil
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from opperf_lib.builds.releases import release_build
from validation.commands import report, workspace
from validation.stand_ins.hot_spots import plant
from validation.stand_ins.repository import MxnetShaped

_OF_EACH_KIND = 5
_KNOWN = (
    ("1.9.0", "1.9.1", "model/squeezenet", "time_forward", "--no-callgrind"),
    ("1.6.0", "1.7.0", "Pooling/max2d_32x3x64x64", "time_forward", "--no-callgrind"),
    ("1.7.0", "1.8.0", "tanh/1024x1024", "time_backward", "--callgrind"),
)
_SQUEEZENET = ("--model", "squeezenet-symbol.json", "--shape", "data=1,3,224,224")
_EXPORT_SQUEEZENET = """
import mxnet as mx
net = mx.gluon.model_zoo.vision.squeezenet1_1()
net.initialize()
net.hybridize()
net(mx.nd.ones((1, 3, 224, 224)))
net.export("squeezenet")
"""
_AGAINST_A_COPY = (
    "relu/1024x1024", "tanh/1024x1024", "Pooling/max2d_32x3x64x64", "sqrt/1024x1024", "exp/1024x1024",
    "sigmoid/1024x1024", "abs/1024x1024", "log/1024x1024", "square/1024x1024", "model/concatenating_1x3x64x64",
)  # fmt: skip


def known_causes(scratch: Path) -> Iterator[str]:
    build = release_build("1.7.0")
    export = [str(build.python), "-c", _EXPORT_SQUEEZENET]
    subprocess.run(export, env=build.search_environment(), cwd=scratch, check=True, capture_output=True)
    for base, head, case, metric, counting in _KNOWN:
        choice = _SQUEEZENET if case == "model/squeezenet" else ("--op", case)
        start = time.monotonic()
        found = report(
            "explain", "--no-remedies", base, head, *choice, "--metric", metric, counting, cwd=scratch, expect=(0,)
        )
        took = f"{time.monotonic() - start:.0f} s with {counting}, at a load of {os.getloadavg()[0]:.1f}"
        yield f"{case}, {base} to {head}, {took}: {found['explanations'][0]['summary']}"


def planted_causes(scratch: Path) -> Iterator[str]:
    seed = random.randrange(10_000)
    repository = MxnetShaped(scratch)
    planted = plant(repository, scratch, _OF_EACH_KIND, random.Random(seed))
    folder = workspace(scratch / "workspace", "--repo", repository.path, models=planted.models)
    cases = [word for spot in planted.spots for word in ("--op", spot.case)]
    options = ("--metric", "time_forward", "--pairs", 8, "--no-callgrind", "--most", len(planted.spots))
    found = report("explain", "--no-remedies", planted.base, planted.head, *cases, *options, cwd=folder, expect=(0,))
    by_case, right = {one["case"]: one for one in found["explanations"]}, 0
    for spot in planted.spots:
        explanation = by_case.get(spot.case, {"causes": [], "summary": "The change was not confirmed."})
        is_right = [cause["name"].partition(" (")[0] for cause in explanation["causes"][:1]] == [spot.name]
        right += is_right
        yield f"{'right' if is_right else 'WRONG'}: {spot.kind}, {spot.name}, in {spot.case}: {explanation['summary']}"
    yield f"{right} of {len(planted.spots)} named first, with seed {seed}"


def equal_builds(scratch: Path) -> Iterator[str]:
    shutil.copytree(release_build("1.9.1").package or "", scratch / "copy" / "mxnet")
    invented = 0
    for case in _AGAINST_A_COPY:
        options = ("--op", case, "--metric", "time_*", "--pairs", 8, "--no-callgrind")
        found = report("explain", "--no-remedies", "1.9.1", scratch / "copy", *options, cwd=scratch, expect=(0,))
        invented += any(explanation["causes"] for explanation in found["explanations"])
        yield f"{case}: {found['explanations'][0]['summary']}"
    yield f"a cause was invented in {invented} of {len(_AGAINST_A_COPY)} runs"
