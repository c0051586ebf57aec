"""How long a comparison takes: beside an earlier release of opperf, and for a pull request."""

import io
import json
import os
import random
import statistics
import subprocess
import sys
import tarfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from opperf_lib import catalog
from opperf_lib.builds.git import git
from opperf_lib.builds.releases import release_build
from opperf_lib.protocol import messages
from opperf_lib.records import Conditions
from opperf_lib.runner.pool import WorkerPool
from validation.commands import call, report, workspace
from validation.stand_ins.planting import planted_copy
from validation.stand_ins.repository import MxnetShaped

_EARLIER_RELEASE = "286a249"
_COARSE = ("--suite", "full", "--metric", "time_forward", "--threshold", "50%")
_DOUBLED = 50


def core_suite(scratch: Path) -> Iterator[str]:
    return _beside_the_earlier_release(scratch, "--no-long-run", "--suite", "core", runs=3)


def coarse(scratch: Path) -> Iterator[str]:
    return _beside_the_earlier_release(scratch, *_COARSE, runs=1)


def one_case(scratch: Path) -> Iterator[str]:
    return _beside_the_earlier_release(scratch, "--op", "relu/1024x1024", "--metric", "time_forward", runs=5)


def doublings(scratch: Path) -> Iterator[str]:
    """The same coarse question, with 50 random operators at twice their time. Every case of each must be found."""
    cases = catalog.suite_cases(catalog.Suite.FULL)
    with WorkerPool(release_build("1.9.1"), Conditions()) as pool:
        operators = sorted({case.operator for case in cases} & pool.ask(messages.ListOperators()).keys())
    doubled = random.sample([name for name in operators if name.isidentifier() and name != "Custom"], _DOUBLED)
    base, head = (
        planted_copy(scratch / side, dict.fromkeys(doubled, ("slower", share)))
        for side, share in (("base", 0), ("head", 1))
    )
    planted, start = {case.label for case in cases if case.operator in doubled}, time.monotonic()
    results = report("compare", base, head, *_COARSE, cwd=scratch)["results"]
    slowed = [one for one in results if one["case"] in planted and one["verdict"] != "skipped"]
    missed = [(one["case"], one["verdict"], one["ratio"]) for one in slowed if one["verdict"] != "worse"]
    blamed = [
        (one["case"], one["ratio"]) for one in results if one["case"] not in planted and one["verdict"] == "worse"
    ]
    yield f"found {len(slowed) - len(missed)} of {len(slowed)} cases in {time.monotonic() - start:.0f} s"
    yield f"missed {missed}; blamed {blamed}"


def first_run(scratch: Path) -> Iterator[str]:
    """`make run` with MXNet's releases cached: this opperf to its end, and the earlier one as far as its verdicts."""
    for revision in ("HEAD", _EARLIER_RELEASE):
        folder, reached, lines = _unpacked(revision, scratch / revision), dict[str, float](), 0
        command, start = [sys.executable, "-m", "opperf_lib", "track"], time.monotonic()
        variables = os.environ | {"PYTHONPATH": str(folder)}
        with subprocess.Popen(
            command, cwd=folder, env=variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        ) as tracking:
            for line in tracking.stdout or ():
                lines, now = lines + 1, time.monotonic() - start
                print(f"{now:5.0f} s  {line}", end="", file=sys.stderr, flush=True)
                if line.startswith("The site is"):
                    reached.setdefault("a site", now)
                elif "1.9.1 against 2.0.0b1" in line:
                    reached.setdefault("the last step", now)
                elif line.startswith("Publishing") and "the last step" in reached:
                    reached.setdefault("the verdicts", now)
                    if revision == _EARLIER_RELEASE:
                        tracking.terminate()
        times = ", ".join(f"{stage} after {at:.0f} s" for stage, at in reached.items())
        yield f"{revision}: {times}; {lines} lines in {time.monotonic() - start:.0f} s"


def _unpacked(revision: str, folder: Path) -> Path:
    with tarfile.open(fileobj=io.BytesIO(git("-C", Path(__file__).parents[1], "archive", revision))) as archive:
        archive.extractall(folder, filter="data")
    return folder


def _beside_the_earlier_release(scratch: Path, *question: str, runs: int) -> Iterator[str]:
    """1.9.1 against a copy. That release has no long runs to leave out. RUNS=5 sets how often each has its turn."""
    old, copy = _unpacked(_EARLIER_RELEASE, scratch / "old"), planted_copy(scratch / "copy", {})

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
