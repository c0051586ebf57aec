"""What plain asv costs and how far it can be trusted, beside asv's stock sampling."""

import itertools
import json
import re
import shutil
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from opperf_lib import catalog
from opperf_lib.archive import results
from opperf_lib.builds.histories.published import history
from opperf_lib.builds.releases import release_build
from opperf_lib.records import Conditions
from validation.commands import call, workspace

_RUNS = 4
_BARE_LOOP = """
import os, timeit, mxnet as mx
os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
x = mx.nd.ones((1,))
print(min(timeit.repeat("tanh(x); wait()", globals={"tanh": mx.nd.tanh, "x": x, "wait": mx.nd.waitall}, number=100, repeat=200)) / 100)
"""
# The same workloads, sampled by asv's own loop with its default attributes.
_STOCK = """
from opperf_lib import catalog
from opperf_lib.measure.workload import Workload
from opperf_lib.records import Conditions

class Stock:
    params = [[case.label for case in catalog.suite_cases(catalog.Suite.CORE)]]

    def setup(self, label):
        if not hasattr(self, "step"):
            self.step = Workload.of(catalog.CASES[label], Conditions()).forward()

    def time_stock(self, label):
        self.step.run()
"""


def cost(scratch: Path) -> Iterator[str]:
    folder, build = workspace(scratch / "workspace"), release_build("1.9.1")
    start = time.monotonic()
    call("asv", "run", "1.9.1^!", cwd=folder)
    wall, combinations = (
        time.monotonic() - start,
        sum(len(case.metrics) for case in catalog.suite_cases(catalog.Suite.CORE)),
    )
    [file] = results.result_files(folder / "results")
    data = json.loads(file.read_text())
    spent = sum(row[data["result_columns"].index("duration")] for row in data["results"].values())
    yield f"{combinations} combinations: {spent / combinations:.3f} s each, {wall / combinations:.3f} s with asv's start-up"
    ratios = []
    for _ in range(5):
        call("asv", "run", "1.9.1^!", "--bench", "time_forward.*'tanh/1'", cwd=folder)
        ours = (
            results.read_measurement(file)
            .points[results.Series("tanh/1", "float32", "cpu", catalog.CASES["tanh/1"].metrics[0])]
            .value
        )
        bare = float(subprocess.check_output([build.python, "-c", _BARE_LOOP], env=build.environment(Conditions())))
        ratios.append((ours or 0) / bare)
    yield f"tanh/1 over a bare loop: median {statistics.median(ratios):.2f} of {[round(ratio, 2) for ratio in ratios]}"


def noise(scratch: Path) -> Iterator[str]:
    for name, options in (
        ("opperf's sampling", []),
        ("asv's stock sampling", ["--bench", "Stock", "--record-samples"]),
    ):
        folder = workspace(scratch / name)
        if options:
            (folder / "benchmarks" / "stock.py").write_text(_STOCK)
        runs = []
        for _ in range(_RUNS):
            shutil.rmtree(folder / "results", ignore_errors=True)
            call("asv", "run", "1.9.1^!", *options, cwd=folder)
            [file] = results.result_files(folder / "results")
            runs.append(file.read_text())
        rows = [row for one, other in itertools.combinations(runs, 2) for row in _compared(folder, file, one, other)]
        flagged, far = sum(mark in "+-" for mark, _ in rows), sum(not 1 / 1.1 <= ratio <= 1.1 for _, ratio in rows)
        yield f"{name}: {flagged} of {len(rows)} timings flagged; {far} differ by more than 10%"


def _compared(folder: Path, file: Path, one: str, other: str) -> list[tuple[str, float]]:
    """Files one run of 1.9.1 under the commit of 1.9.0, so that asv can set it against another."""
    commit, stand_in = json.loads(one)["commit_hash"], history().resolve("1.9.0")
    file.write_text(one)
    file.with_name(file.name.replace(commit[:8], stand_in[:8])).write_text(other.replace(commit, stand_in))
    table = call("asv", "compare", "1.9.0", "1.9.1", cwd=folder).stdout
    return [
        (mark or " ", float(ratio))
        for mark, ratio in re.findall(r"^\| ([+-]?) +\|.*\| +~?([\d.]+) +\| \S+\.time_", table, re.MULTILINE)
    ]
