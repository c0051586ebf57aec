"""How long a comparison takes: beside an earlier release of opperf, and for a pull request."""

import io
import json
import os
import statistics
import subprocess
import sys
import tarfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from opperf_lib.builds.git import git
from validation.commands import call, workspace
from validation.stand_ins.planting import planted_copy
from validation.stand_ins.repository import MxnetShaped

_EARLIER_RELEASE = "286a249"


def core_suite(scratch: Path) -> Iterator[str]:
    return _beside_the_earlier_release(scratch, "--no-long-run", "--suite", "core", runs=3)


def coarse(scratch: Path) -> Iterator[str]:
    question = ("--suite", "full", "--metric", "time_forward", "--threshold", "50%")
    return _beside_the_earlier_release(scratch, *question, runs=1)


def one_case(scratch: Path) -> Iterator[str]:
    return _beside_the_earlier_release(scratch, "--op", "relu/1024x1024", "--metric", "time_forward", runs=5)


def _beside_the_earlier_release(scratch: Path, *question: str, runs: int) -> Iterator[str]:
    """1.9.1 against a copy. That release has no long runs to leave out. RUNS=5 sets how often each has its turn."""
    old, copy = scratch / "old", planted_copy(scratch / "copy", {})
    with tarfile.open(
        fileobj=io.BytesIO(git("-C", Path(__file__).parents[1], "archive", _EARLIER_RELEASE, "opperf_lib"))
    ) as archive:
        archive.extractall(old, filter="data")

    def timed(*options: str, cwd: Path) -> tuple[float, Counter[str]]:
        command = [sys.executable, "-m", "opperf_lib", "compare", "1.9.1", str(copy), *options, "--format", "json"]
        start = time.monotonic()
        printed = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False).stdout
        return time.monotonic() - start, Counter(one["verdict"] for one in json.loads(printed)["results"])

    timed("--op", "tanh/1", "--metric", "peakmem_forward", cwd=old)  # compiles its bytecode
    ratios = []
    for _ in range(int(os.environ.get("RUNS", runs))):
        before, then = timed(*(word for word in question if word != "--no-long-run"), cwd=old)
        now, verdicts = timed(*question, cwd=scratch)
        ratios.append(now / before)
        yield f"{dict(verdicts)} in {now:.1f} s, against {dict(then)} in {before:.1f} s: {ratios[-1]:.2f}"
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
