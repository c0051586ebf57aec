"""Times calls on two builds in turns, as a user would script it. It uses nothing of opperf.

    python plain_draws.py PYTHON BASE_FOLDER HEAD_FOLDER < calls.json

Each call is an operator, its inputs' shapes and its attributes. It prints the head's time over the base's for each.
"""

import json
import os
import statistics
import subprocess
import sys
import time
from typing import Any

_TURNS, _CALLS = 3, 2
_KEEP_MEMORY = "glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=16000000000:glibc.malloc.arena_max=1"


def serve() -> None:
    """Answers each call with its least CPU time, which other processes do not add to."""
    import mxnet as mx
    import numpy

    values, last = numpy.random.default_rng(0).uniform(-2, 2, 2**20).astype("float32"), ""
    for line in sys.stdin:
        operator, shapes, attrs = json.loads(line)
        module = mx.np if operator.startswith("np.") else mx.nd
        if line != last:
            arrays, last = [module.array(values[: numpy.prod(shape)].reshape(shape)) for shape in shapes], line
        times = []
        for _ in range(1 + _CALLS):
            mx.nd.waitall()
            start = time.process_time()
            getattr(module, operator.removeprefix("np."))(*arrays, **attrs).wait_to_read()
            times.append(time.process_time() - start)
        print(min(times), flush=True)


def _seconds(side: "subprocess.Popen[str]", call: Any) -> float:
    assert side.stdin and side.stdout
    print(json.dumps(call), file=side.stdin, flush=True)
    return float(side.stdout.readline())


def ratios(python: str, base: str, head: str, calls: list[Any]) -> list[float]:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

    def start(folder: str) -> "subprocess.Popen[str]":
        variables = os.environ | {"PYTHONPATH": folder, "OMP_NUM_THREADS": "1", "GLIBC_TUNABLES": _KEEP_MEMORY}
        pipe = subprocess.PIPE
        command = [python, __file__, "serve"]
        return subprocess.Popen(command, env=variables, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True)

    with start(base) as old, start(head) as new:
        return [statistics.median(_seconds(new, call) / _seconds(old, call) for _ in range(_TURNS)) for call in calls]


if __name__ == "__main__":
    if sys.argv[1] == "serve":
        serve()
    else:
        print(json.dumps(ratios(sys.argv[1], sys.argv[2], sys.argv[3], json.load(sys.stdin))))
