"""Times a network with two pieces of advice pasted in, in turns. It uses nothing of opperf.

Each side is a Python, a folder that holds `mxnet`, a line of shell and a line of Gluon.
"""

import json
import os
import shlex
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

_PAIRS, _TURNS, _CALLS = 4, 30, 3


class Side(NamedTuple):
    python: str
    folder: str
    shell: str
    gluon: str
    threads: int = 1


def serve(graph: str, shapes: Mapping[str, Sequence[int]], gluon: str) -> None:
    """Answers each line with the seconds of a call. The weights are drawn."""
    import mxnet as mx

    symbol = mx.sym.load(graph)
    of_arguments, _, of_states = symbol.infer_shape(**{name: tuple(shape) for name, shape in shapes.items()})
    sizes = dict(zip(symbol.list_arguments() + symbol.list_auxiliary_states(), of_arguments + of_states, strict=True))
    net = mx.gluon.SymbolBlock(symbol, [mx.sym.var(name) for name in shapes])
    for name, parameter in net.collect_params().items():
        low, high = (0.5, 1.5) if name.endswith(("var", "gamma")) else (-0.05, 0.05)
        parameter.shape = sizes[name]
        parameter.initialize(mx.init.Zero())
        parameter.set_data(mx.nd.random.uniform(low, high, sizes[name]))
    inputs = [mx.nd.random.uniform(0, 1, sizes[name]) for name in shapes]
    names = {"mx": mx, "net": net, "x": inputs}
    exec(gluon.replace("(x,", "(*x,"), names)
    net = names["net"]
    for _ in sys.stdin:
        times = []
        for _ in range(_CALLS):
            start = time.perf_counter()
            net(*inputs).wait_to_read()
            times.append(time.perf_counter() - start)
        print(min(times), flush=True)


def _start(side: Side, graph: str, shapes: Mapping[str, Sequence[int]]) -> "subprocess.Popen[str]":
    cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[-side.threads :]))
    command = ["taskset", "-c", cores, side.python, "-P", __file__, graph, json.dumps(shapes), side.gluon]
    return subprocess.Popen(
        ["sh", "-c", f"{side.shell}; exec {shlex.join(command)}"],
        env=os.environ | {"PYTHONPATH": side.folder},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


def _turn(process: "subprocess.Popen[str]") -> float:
    """It is stopped between turns, since idle threads spin."""
    assert process.stdin and process.stdout
    process.send_signal(signal.SIGCONT)
    print(file=process.stdin, flush=True)
    seconds = float(process.stdout.readline())
    process.send_signal(signal.SIGSTOP)
    return seconds


def ratio(base: Side, head: Side, graph: str, shapes: Mapping[str, Sequence[int]]) -> float:
    ratios = []
    for _ in range(_PAIRS):
        with _start(base, graph, shapes) as old, _start(head, graph, shapes) as new:
            try:
                ratios += [_turn(new) / _turn(old) for _ in range(_TURNS)]
            finally:
                old.kill()
                new.kill()
    return statistics.median(ratios)


if __name__ == "__main__":
    serve(sys.argv[1], json.loads(sys.argv[2]), sys.argv[3])
