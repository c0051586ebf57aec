"""The full suite on every release, and what a second thread gains."""

import os
import resource
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from opperf_lib.archive import results
from opperf_lib.builds.releases import RELEASES
from validation.commands import call, configure, report, workspace

_THREADED = ("dot/1024x1024", "tanh/1024x1024")


def full_suite(scratch: Path) -> Iterator[str]:
    """RELEASES="1.9.1 2.0.0b1" narrows it."""
    for tag in os.environ.get("RELEASES", "").split() or RELEASES:
        covered, start = report("coverage", tag, cwd=scratch), time.monotonic()
        readings = report("run", tag, "--suite", "full", cwd=scratch)["results"]
        failed = {one["case"]: one["reason"] for one in readings if one["status"] == "failed"}
        names = {key: len(covered[key]) for key in ("covered", "excluded", "missing")}
        yield f"{tag}: {names}; {dict(Counter(one['status'] for one in readings))} in {time.monotonic() - start:.0f} s; failed: {failed}"
    yield f"largest process: {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6:.2f} GB"


def other_namespaces(scratch: Path) -> Iterator[str]:
    """Times only, and briefly: this shows what runs. RELEASES narrows it."""
    quickly = ("--metric", "time_*", "--budget", "1ms")
    for tag in os.environ.get("RELEASES", "").split() or RELEASES:
        namespaces = report("coverage", tag, cwd=scratch)["namespaces"]
        counts = {name: [len(names) for names in found.values()] for name, found in namespaces.items()}
        yield f"{tag}: covered, excluded, missing: {counts}"
        for choice in (("--suite", "numpy"), ("--suite", "contrib"), ("--category", "sparse")):
            readings = report("run", tag, *choice, *quickly, cwd=scratch, expect=(0, 3))["results"]
            failed = {one["case"]: one["reason"] for one in readings if one["status"] == "failed"}
            yield f"{tag}, {choice[1]}: {dict(Counter(one['status'] for one in readings))}; failed: {failed}"


def threads(scratch: Path) -> Iterator[str]:
    folder = workspace(scratch / "workspace")
    times: dict[tuple[str, str], list[float]] = {}
    for count in (1, 2):
        configure(folder, threads=count)
        options = [word for case in _THREADED for word in ("--op", case)]
        for one in report("run", "1.9.1", *options, "--metric", "time_forward", cwd=folder)["results"]:
            times.setdefault(("opperf run", one["case"]), []).append(one["value"])
        call("asv", "run", "1.9.1^!", "--bench", f"time_forward.'({'|'.join(_THREADED)})'", cwd=folder)
        [file] = folder.glob(f"results/*/*-{count}t.json")
        for series, point in results.read_measurement(file).points.items():
            times.setdefault(("asv run", series.case), []).append(point.value or 0)
    for (way, case), (one_thread, two) in times.items():
        yield f"{way}, {case}: two threads take {two / one_thread:.2f} of the time of one"
