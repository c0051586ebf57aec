"""How often `opperf compare` cries wolf, how much it misses, and how long it takes."""

import itertools
import os
import random
import shutil
import statistics
import subprocess
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from opperf_lib import catalog
from validation.commands import report
from validation.stand_ins.planting import planted_copy

KNOWN_CHANGES = (
    ("1.4.1", "1.5.1", "relu/1024x1024"),
    ("1.5.1", "1.6.0", "transpose/1024x1024"),
    ("1.6.0", "1.7.0", "Pooling/max2d_32x3x64x64"),
    ("1.6.0", "1.7.0", "softmax/1024x1024"),
    ("1.8.0", "1.9.0", "LayerNorm/1024x1024"),
    ("1.9.1", "2.0.0b1", "sum/axis1_1024x1024"),
)
_STEPS = ("1.4.1", "1.5.1", "1.6.0", "1.7.0", "1.8.0", "1.9.0", "1.9.1", "2.0.0b1")
_PLANTED_RUNS = 5
_FAULTS = [("slower", 0.10)] * 5 + [("slower_backward", 0.10)] * 4 + [("memory", 4_000_000)]
_METRIC_OF = {"slower": "time_forward", "slower_backward": "time_backward", "memory": "peakmem_forward"}


def itself_core(scratch: Path) -> Iterator[str]:
    return _against_a_copy(scratch, "core", runs=15)


def itself_loaded(scratch: Path) -> Iterator[str]:
    """Held to one core with taskset, it counts on other work to load the rest."""
    spinner = "while True: bytearray(50_000_000)" if len(os.sched_getaffinity(0)) > 1 else ""
    with subprocess.Popen([sys.executable, "-c", spinner]) as load:
        try:
            yield from _against_a_copy(scratch, "core", runs=5)
        finally:
            load.kill()


def itself_full(scratch: Path) -> Iterator[str]:
    return _against_a_copy(scratch, "full", runs=2)


def itself_models(scratch: Path) -> Iterator[str]:
    return _against_a_copy(scratch, "models", runs=10)


def itself_numpy(scratch: Path) -> Iterator[str]:
    return _against_a_copy(scratch, "numpy", runs=1, release="2.0.0b1")


def itself_contrib(scratch: Path) -> Iterator[str]:
    return _against_a_copy(scratch, "contrib", runs=1, release="2.0.0b1")


def itself_threaded(scratch: Path) -> Iterator[str]:
    return _against_a_copy(scratch, "core", runs=5, threads=2)


def _against_a_copy(scratch: Path, suite: str, runs: int, threads: int = 1, release: str = "1.9.1") -> Iterator[str]:
    """RUNS=3 sets their number, and METRICS="peakmem_total* leak" takes those in place of the usual ones.

    ALSO=leak adds to the usual ones.
    """
    copy = planted_copy(scratch / "copy", {}, release)
    options = ["--suite", suite, "--threads", str(threads)]
    options += [word for metric in os.environ.get("METRICS", "").split() for word in ("--metric", metric)]
    options += [word for metric in os.environ.get("ALSO", "").split() for word in ("--also-metric", metric)]
    verdicts: dict[str, Counter[str]] = defaultdict(Counter)
    seconds = []
    for run in range(int(os.environ.get("RUNS", runs))):
        start = time.monotonic()
        results = report("compare", release, copy, *options, cwd=scratch)["results"]
        seconds.append(time.monotonic() - start)
        for one in results:
            verdicts[one["metric"].removesuffix("_forward").removesuffix("_backward")][one["verdict"]] += 1
        odd = [
            f"{one['case']} {one['metric']} {one['verdict']} {one['ratio']} {one['output_change'] or one['intermittent'] or ''}"
            for one in results
            if one["verdict"] not in ("same", "skipped") or one["output_change"] or one["intermittent"]
        ]
        yield f"run {run + 1}: {seconds[-1]:.0f} s {odd}"
    tally = {meter: dict(counts) for meter, counts in verdicts.items()}
    yield f"{tally}; median {statistics.median(seconds):.0f} s, longest {max(seconds):.0f} s"


def lost_parallelism(scratch: Path) -> Iterator[str]:
    """tanh's threads are all held to one core, which makes no difference where there is only one."""
    copy = planted_copy(scratch / "copy", {"tanh": ("serial", 0)})
    for threads in (1, 2):
        options = ("--op", "tanh/1024x1024", "--metric", "time_forward", "--threads", threads)
        [one] = report("compare", "1.9.1", copy, *options, cwd=scratch)["results"]
        yield f"{threads} threads: {one['verdict']}, {one['ratio']:.2f}"


def planted(scratch: Path) -> Iterator[str]:
    """A slowdown spins for a share of each call's own time, in operators drawn anew each run.

    The base runs the planter too, with nothing to add, so that the sizes are true.
    """
    core = set(catalog.suite_cases(catalog.Suite.CORE)) & set(catalog.suite_cases(catalog.Suite.FULL))
    operators = sorted({case.operator for case in core if case.backward})
    found: dict[tuple[str, float], list[bool]] = {fault: [] for fault in _FAULTS}
    ratios: dict[tuple[str, float], list[float]] = {fault: [] for fault in _FAULTS}
    blamed, missed, untouched = [], [], 0
    for run in range(_PLANTED_RUNS):
        faults = dict(zip(random.sample(operators, len(_FAULTS)), _FAULTS, strict=True))
        base = planted_copy(
            scratch / "base", {name: (kind, 0) for name, (kind, _) in faults.items() if kind != "memory"}
        )
        copy, start = planted_copy(scratch / "copy", faults), time.monotonic()
        for one in report("compare", base, copy, cwd=scratch)["results"]:
            if (fault := faults.get(one["operator"])) is None:
                untouched += 1
                blamed += (
                    [f"{one['case']} {one['metric']} {one['ratio']}"]
                    if one["verdict"] in ("worse", "better", "broken")
                    else []
                )
            elif one["metric"] == _METRIC_OF[fault[0]]:
                found[fault].append(one["verdict"] == "worse")
                ratios[fault].append(one["ratio"])
                if one["verdict"] != "worse":
                    missed.append([one[key] for key in ("case", "metric", "verdict", "ratio", "pairs")])
        shutil.rmtree(base)
        shutil.rmtree(copy)
        yield f"run {run + 1}: {time.monotonic() - start:.0f} s"
    for fault, hits in found.items():
        yield f"{fault}: found {sum(hits)} of {len(hits)}, median ratio {statistics.median(ratios[fault]):.3f}"
    yield f"missed {missed}"
    yield f"blamed {len(blamed)} of {untouched} results of untouched operators {blamed}"


def known_changes(scratch: Path) -> Iterator[str]:
    """tanh has not changed in any release, so it rides along in every step."""
    for base, head in itertools.pairwise(_STEPS):
        cases = [case for *step, case in KNOWN_CHANGES if step == [base, head]] + ["tanh/1024x1024"]
        options = [word for case in cases for word in ("--op", case)]
        for one in report("compare", base, head, *options, "--metric", "time_forward", cwd=scratch)["results"]:
            yield f"{base} to {head}, {one['case']}: {one['verdict']}, {one['ratio']:.3f}"
