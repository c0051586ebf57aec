"""How well whole scripts are judged, and how completely their calls are recorded. RUNS=3 sets the number of runs."""

import itertools
import json
import os
import shutil
import subprocess
import sys
import time
import tomllib
from collections.abc import Iterator
from pathlib import Path

from opperf_lib.builds.releases import release_build
from opperf_lib.measure import jpeg
from validation.commands import call, report
from validation.stand_ins.planting import planted_copy

_SOURCES = Path(__file__).with_name("stand_ins") / "scripts"
_SCRIPTS = ("training", "inference", "pipeline")
_PROFILED = """
import json, os, re, runpy, sys
import mxnet as mx
from mxnet.base import _LIB, ctypes
mx.profiler.set_config(profile_imperative=True, profile_symbolic=True, profile_api=False, profile_memory=False, aggregate_stats=True)
mx.profiler.set_state("run")

def unprofiled(*arguments, backward=mx.nd.NDArray.backward):  # a gradient runs forward operators too
    mx.nd.waitall(), mx.profiler.pause(), backward(*arguments), mx.nd.waitall(), mx.profiler.resume()

mx.nd.NDArray.backward = unprofiled
sys.argv = sys.argv[1:]
runpy.run_path(sys.argv[0], run_name="__main__")
mx.nd.waitall()
names = {re.match(r"\\W*(\\w*)", name)[1] for name in json.loads(mx.profiler.dumps(format="json"))["Time"]["operator"]}
print(json.dumps([name for name in names if _LIB.NNGetOpHandle(name.encode(), ctypes.byref(ctypes.c_void_p())) == 0]), flush=True)
os._exit(0)
"""


def planted(scratch: Path) -> Iterator[str]:
    return _against(scratch, share=0.1)


def itself(scratch: Path) -> Iterator[str]:
    return _against(scratch, share=0)


def itself_loaded(scratch: Path) -> Iterator[str]:
    command = [sys.executable, "-c", "while True: bytearray(50_000_000)"]
    loads = [subprocess.Popen(command) for _ in os.sched_getaffinity(0)]
    try:
        yield from _against(scratch, share=0)
    finally:
        for load in loads:
            load.kill()
            load.wait()


def recorded_calls(scratch: Path) -> Iterator[str]:
    folder = _project(scratch)
    for release, options in itertools.product(("1.9.1", "2.0.0b1"), ([], ["--hybridize"])):
        build, script = release_build(release), ["training.py", "--steps", "6", *options]
        variables = build.search_environment() | {
            f"MXNET_EXEC_BULK_EXEC_{what}": "0" for what in ("TRAIN", "INFERENCE")
        }
        printed = subprocess.check_output(
            [build.python, "-c", _PROFILED, *script], cwd=folder, env=variables, stderr=subprocess.DEVNULL
        )
        shown = set(json.loads(printed.splitlines()[-1]))
        call(
            "opperf",
            "list",
            "--build",
            release,
            "-o",
            "calls.toml",
            "--script",
            script[0],
            "--",
            *script[1:],
            cwd=folder,
        )
        recorded = {case["operator"] for case in tomllib.loads((folder / "calls.toml").read_text())["case"]}
        results = report("run", release, "--cases", "calls.toml", "--metric", "time*", cwd=folder)["results"]
        yield (
            f"{' '.join([release, *options])}: {len(shown & recorded)} of the profiler's {len(shown)} forward operators"
            f" (missing: {sorted(shown - recorded)}); {sum(one['status'] == 'ok' for one in results)} of {len(results)} timings ran"
        )


def _project(scratch: Path) -> Path:
    folder = scratch / "project"
    (folder / "pictures" / "any").mkdir(parents=True)
    for number in range(64):
        (folder / "pictures" / "any" / f"{number}.jpg").write_bytes(jpeg.picture(256, number % 8))
    for name in _SCRIPTS:
        shutil.copy(_SOURCES / f"{name}.py.txt", folder / f"{name}.py")
    return folder


def _against(scratch: Path, share: float) -> Iterator[str]:
    folder, copy = _project(scratch), planted_copy(scratch / "copy", {})
    if share:
        with (copy / "mxnet" / "__init__.py").open("a") as module:
            module.write((_SOURCES / "slower.py.txt").read_text() + f"_plant_everywhere({share})\n")
    runs, alarms, longest = int(os.environ.get("RUNS", 10)), 0, 0.0
    for name in itertools.islice(itertools.cycle(_SCRIPTS), runs):
        start = time.monotonic()
        results = report("compare", "1.9.1", copy, "--script", f"{name}.py", cwd=folder)["results"]
        seconds, timing = time.monotonic() - start, results[0]
        longest = max(longest, seconds)
        alarms += any(one["verdict"] in ("worse", "broken") for one in ([timing] if share else results))
        verdicts = ", ".join(f"{one['metric']} {one['verdict']} {one['ratio']:.3f}" for one in results)
        yield f"{name} ({timing['base']:.2f} s): {verdicts}; {timing['pairs']} pairs in {seconds:.0f} s, load {os.getloadavg()[0]:.1f}"
    yield f"{'found' if share else 'an alarm'} in {alarms} of {runs} runs; the longest took {longest:.0f} s"
