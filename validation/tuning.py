"""Whether `tune` and the remedies give advice that holds, and none where there is none.

RUNS=3 sets how often each is run, NETWORKS="lstm resnet18_v1" chooses networks, and BUILDS="1.9.1 1.8.0" the builds.
"""

import os
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from opperf_lib import catalog
from opperf_lib.builds.releases import release_build
from opperf_lib.catalog.case import Shape
from validation import models, plain_advice
from validation.commands import report
from validation.stand_ins.situational import situational_copy

_BUILT_IN = {
    "residual": "model/residual_1x3x64x64",
    "transformer": "model/transformer_1x32x128",
    "depthwise": "model/depthwise_1x3x64x64",
    "concatenating": "model/concatenating_1x3x64x64",
    "lstm": "model/lstm_20x1",
    "recommender": "model/recommender_1",
}
_OF_THE_ZOO, _IMAGE = ("squeezenet1.1", "resnet18_v1"), (1, 3, 224, 224)
_IDLE_SETTINGS = 8
_TIMING = ("--metric", "time_forward")


def _runs(usual: int) -> range:
    return range(int(os.environ.get("RUNS", usual)))


def _builds() -> list[str]:
    return os.environ.get("BUILDS", "1.9.1 1.9.0 1.7.0").split()


def _networks(*usual: str) -> list[str]:
    return os.environ.get("NETWORKS", " ".join(usual)).split()


def _network(name: str, scratch: Path) -> tuple[tuple[str, ...], str, dict[str, Shape]]:
    """The words that choose it, the file of its graph, and the shapes of its inputs."""
    graph = scratch / f"{name}-symbol.json"
    if name not in _BUILT_IN:
        models.export(scratch, [name], _IMAGE)
        return ("--model", str(graph), "--shape", f"data={','.join(map(str, _IMAGE))}"), str(graph), {"data": _IMAGE}
    case: Any = catalog.CASES[_BUILT_IN[name]]
    graph.write_text(case.graph)
    return ("--op", case.label), str(graph), {name: tensor.shape for name, tensor in case.inputs.items()}


def _side(release: str, shell: str, gluon: str, threads: int = 1) -> plain_advice.Side:
    build = release_build(release)
    assert build.package
    return plain_advice.Side(str(build.python), str(build.package.parent), shell, gluon, threads)


def _advised(way: Any) -> str:
    return f"{way['build']} with {', '.join(way['settings']) or 'nothing'}"


def against_a_plain_script(scratch: Path) -> Iterator[str]:
    for name in _networks(*_BUILT_IN, *_OF_THE_ZOO):
        choice, graph, shapes = _network(name, scratch)
        hybridize = f"net.hybridize(static_alloc=True, static_shape={name != 'lstm'})"
        first = _side(_builds()[0], "export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1", hybridize)
        for _ in _runs(1):
            start = time.monotonic()
            found = report("tune", *_builds(), *choice, cwd=scratch, expect=(0,))
            took, best, paste = time.monotonic() - start, found["best"], found["paste"]
            threads = int(best["env"].get("OMP_NUM_THREADS", 1))
            plain = plain_advice.ratio(
                first, _side(best["build"], paste["shell"], paste["gluon"], threads), graph, shapes
            )
            yield (
                f"{name}: {_advised(best)}, {best['ratio']:.3f}; a plain script {plain:.3f}, "
                f"{abs(plain / best['ratio'] - 1):.1%} apart; {len(found['tried'])} tried in {took:.0f} s"
                f"{'' if found['is_complete'] else ', not all settled'}, at a load of {os.getloadavg()[0]:.1f}"
            )


def against_single_settings(scratch: Path) -> Iterator[str]:
    """Every other build, and every setting on the first, is compared in full."""
    first = _builds()[0]
    for name in _networks("residual", "transformer"):
        choice = _network(name, scratch)[0]
        for _ in _runs(1):
            found = report("tune", *_builds(), *choice, cwd=scratch, expect=(0,))
            singles = [one for one in found["tried"] if len(one["settings"]) + (one["build"] != first) == 1]
            ratios = {}
            for way in (found["best"], *(one for one in singles if one["ratio"])):
                stock = [] if "--stock-malloc" in way["options"] else ["--stock-malloc"]
                words = (*choice, *_TIMING, "--no-long-run", *way["options"], *stock)
                ratios[_advised(way)] = report("compare", first, way["build"], *words, cwd=scratch)["results"][0][
                    "ratio"
                ]
            single = min(map(_advised, filter(lambda one: one["ratio"], singles)), key=ratios.__getitem__)
            best = _advised(found["best"])
            yield f"{name}: {best}, {ratios[best]:.3f}; the best single setting is {single}, {ratios[single]:.3f}"


def idle_settings(scratch: Path) -> Iterator[str]:
    table = [word for number in range(_IDLE_SETTINGS) for word in ("--try", f"MXNET_UNREAD_{number}=1")]
    advised = 0
    for run in _runs(20):
        label = list(_BUILT_IN.values())[run % len(_BUILT_IN)]
        found = report("tune", "1.9.1", "--op", label, "--no-built-in", *table, cwd=scratch, expect=(0,))
        advised += bool(found["best"]["options"])
        luckiest = min(one["ratio"] for one in found["tried"] if one["ratio"])
        yield f"{label}: {_advised(found['best'])}; the luckiest of {len(found['tried'])} screened at {luckiest:.3f}"
    yield f"a setting was advised in {advised} of {len(_runs(20))} runs"


def contention(scratch: Path) -> Iterator[str]:
    """The head's operator takes a lock that all its processes share."""
    head = situational_copy(scratch / "locked", "exp")
    words = ("--op", "exp/1024x1024", *_TIMING, "--head-env", f"PLANTED_LOCK={scratch / 'lock'}")
    for processes in (2, 1):
        found = [report("compare", "1.9.1", head, *words, "--processes", processes, cwd=scratch) for _ in _runs(5)]
        results = [one["results"][0] for one in found]
        ratios = ", ".join(f"{one['ratio']:.2f}" for one in results)
        yield f"--processes {processes}: {dict(Counter(one['verdict'] for one in results))}, with ratios of {ratios}"


def remedies(scratch: Path) -> Iterator[str]:
    for base, head, label in (("1.6.0", "1.7.0", "Pooling/max2d_32x3x64x64"), ("1.9.0", "1.9.1", _BUILT_IN["lstm"])):
        for _ in _runs(1):
            words = ("--op", label, *_TIMING, "--no-callgrind", "--no-long-run", "--most", 1)
            [found] = report("explain", base, head, *words, cwd=scratch, expect=(0,))["explanations"]
            yield f"{label}, {base} to {head}: {' '.join([found['summary'], *found['on_remedies']])}"
