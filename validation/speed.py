"""How long a comparison takes: beside the first release of opperf, and for a pull request."""

import io
import json
import os
import statistics
import subprocess
import sys
import tarfile
import time
from collections.abc import Iterator
from pathlib import Path

from opperf_lib.builds.git import git
from validation.commands import call, workspace
from validation.stand_ins.planting import planted_copy
from validation.stand_ins.repository import MxnetShaped

_FIRST_RELEASE = "f86bd0f"
_ITS_METRICS = ("--metric", "time_*", "--metric", "peakmem_forward", "--metric", "peakmem_backward")


def core_suite(scratch: Path) -> Iterator[str]:
    return _beside_the_first_release(scratch, "core", runs=3)


def full_suite(scratch: Path) -> Iterator[str]:
    return _beside_the_first_release(scratch, "full", runs=1)


def _beside_the_first_release(scratch: Path, suite: str, runs: int) -> Iterator[str]:
    """1.9.1 against a copy, on that release's cases and metrics. RUNS=5 sets how often each has its turn."""
    old, copy = scratch / "old", planted_copy(scratch / "copy", {})
    with tarfile.open(
        fileobj=io.BytesIO(git("-C", Path(__file__).parents[1], "archive", _FIRST_RELEASE, "opperf_lib"))
    ) as archive:
        archive.extractall(old, filter="data")

    def timed(*arguments: object, cwd: Path) -> tuple[float, str]:
        command, start = (
            [sys.executable, "-m", "opperf_lib", *map(str, arguments), "--format", "json"],
            time.monotonic(),
        )
        printed = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False).stdout
        return time.monotonic() - start, printed

    labels = [case["label"] for case in json.loads(timed("list", "--suite", suite, cwd=old)[1])["cases"]]
    options = [word for label in labels for word in ("--op", label)]
    timed("compare", "1.9.1", copy, "--op", "tanh/1", cwd=old)  # compiles its bytecode
    ratios = []
    for _ in range(int(os.environ.get("RUNS", runs))):
        before, _ = timed("compare", "1.9.1", copy, "--suite", suite, cwd=old)
        now, printed = timed("compare", "1.9.1", copy, *options, *_ITS_METRICS, cwd=scratch)
        results = json.loads(printed)["results"]
        odd = [
            (one["case"], one["metric"], one["verdict"], one["ratio"])
            for one in results
            if one["verdict"] not in ("same", "skipped")
        ]
        ratios.append(now / before)
        yield f"{len(results)} results in {now:.1f} s, against {before:.1f} s: {ratios[-1]:.2f} {odd}"
    yield f"median {statistics.median(ratios):.2f}"


def pull_request(scratch: Path) -> Iterator[str]:
    """A commit that slows relu by a fifth, judged as the pull request workflow judges it, but for the explanation."""
    repository = MxnetShaped(scratch)
    folder, head = workspace(scratch / "workspace", "--repo", repository.path), repository.slow_down("relu", 0.2)
    for _ in range(4):  # the first compiles both builds
        start = time.monotonic()
        done = call(
            "opperf", "compare", repository.first, head, "--affected", "--also-metric", "leak", cwd=folder, expect=(1,)
        )
        yield f"{time.monotonic() - start:.1f} s: {' '.join(done.stdout.splitlines()[:2])}"
