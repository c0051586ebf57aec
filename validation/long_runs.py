"""What long runs and the guard catch, what they cost, and what a busy core does to a ratio. RUNS=3 sets the runs."""

import contextlib
import functools
import itertools
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from unittest import mock

from opperf_lib import api, catalog, storage
from opperf_lib.builds.releases import release_build
from opperf_lib.catalog.case import ANY
from opperf_lib.compare import alternating, pairing
from opperf_lib.compare.values import outputs
from opperf_lib.protocol import messages
from opperf_lib.records import LONG_RUN_METRICS, Conditions
from opperf_lib.runner.pool import WorkerPool
from validation.commands import report
from validation.stand_ins.planting import copy_with_hidden_faults, planted_copy

Fault = tuple[str, int, float]

_PLAIN = Path(__file__).with_name("plain_long_run.py.txt")
_LONG = [word for metric in LONG_RUN_METRICS for word in ("--metric", metric)]
_STEPS = ("1.4.1", "1.5.1", "1.6.0", "1.7.0", "1.8.0", "1.9.0", "1.9.1", "2.0.0b1")
_POOLING = "Pooling/max2d_32x3x64x64"
_SIDES = (8, 16, 32)
_CAUGHT_BY = {"leak": "leak", "hold": "peakmem_sustained"}


def _runs(usual: int) -> range:
    return range(int(os.environ.get("RUNS", usual)))


@functools.cache
def _unary_operators() -> list[str]:
    """Those of 1.9.1 that take any number."""
    cases = [case for case in catalog.CASES.values() if catalog.category_of(case.label) == "unary" and not case.attrs]
    with WorkerPool(release_build("1.9.1"), Conditions()) as pool:
        lacking = pool.ask(messages.FindGaps(tuple(cases), pool.conditions))
    cases = [case for case in cases if case.label not in lacking]
    fitting = {case.operator for case in cases if [one.domain for one in case.inputs.values()] == [ANY]}
    return sorted(fitting - {"relu", "make_loss"})


def _draw_faults() -> dict[str, Fault]:
    """Eleven of the twelve. Each that costs time adds 150 to 300 µs to the mean call."""

    def cost() -> float:
        return random.uniform(150e-6, 300e-6)

    def every(kind: str, least: int, most: int) -> Fault:
        period = random.randint(least, most)
        return kind, period, period * cost()

    return {
        "a rare stall": every("stall", 25, 90),
        "a frequent stall": every("stall", 3, 8),
        "slow garbage": every("garbage", 10, 60),
        "a late cost": ("late_cost", random.randint(200, 500), 1.5 * cost()),
        "a late failure": ("late_raise", random.randint(300, 900), 0),
        "a cost of new inputs": ("new_input", 1, cost()),
        "work when read": ("lazy", 1, cost()),
        "a burning thread": ("thread", 1, 0),
        "a leak in chunks": ("leak", random.randint(50, 200), 2_000_000),
        "a steady leak": ("leak", 1, 3000),
        "held memory": ("hold", random.randint(3, 20), 300_000_000),
    }


def twelve_faults(scratch: Path) -> Iterator[str]:
    """One build has them all."""
    caught, apart = Counter[str](), []
    for run in _runs(10):
        drawn = _draw_faults()
        names = dict(zip(drawn, random.sample(_unary_operators(), len(drawn)), strict=True))
        faults = {names[what]: fault for what, fault in drawn.items()} | {"relu": ("clip", 1, 6)}
        shapes = {name: [random.choice(_SIDES), random.choice(_SIDES)] for name in faults}
        entry = '[[case]]\noperator = "{}"\nlabel = "drawn"\ninputs = {{ data = {} }}\nbackward = false\n'
        (scratch / "cases.toml").write_text("".join(entry.format(*one) for one in shapes.items()))
        head = copy_with_hidden_faults(scratch / "head", faults, linked=True)
        options = ("--cases", "cases.toml", "--long-run", "--also-metric", "leak", "--pairs", 8)
        results = report("compare", "1.9.1", head, *options, cwd=scratch)["results"]
        found = {(one["operator"], one["metric"]): one for one in results}
        plain = _plain_means(head, faults, shapes)
        is_wrong = bool(found["relu", "time_forward"]["output_change"])
        caught["a clipped relu"] += is_wrong
        told = [f"a clipped relu: {'caught' if is_wrong else 'MISSED'}"]
        for what, name in names.items():
            one = found[name, _CAUGHT_BY.get(faults[name][0], "sustained_forward")]
            size = ""
            if name in plain and one["ratio"]:
                before, after = plain[name]
                apart.append(abs(one["head"] / after - 1))
                size = f", {one['head'] * 1e6:.0f} against {after * 1e6:.0f} µs, {one['ratio']:.2f}× against {after / before:.2f}×"
            # The planter's own microseconds can make the typical call worse, which is not the fault.
            own = (each for each in results if each["operator"] == name and each["metric"] != "time_forward")
            alarms = [each["metric"] for each in own if each["verdict"] in ("worse", "broken")]
            caught[what] += bool(alarms)
            told.append(f"{what} ({name}, {faults[name][1]}): {' '.join(alarms) or 'MISSED'}{size} {one['how'] or ''}")
        shutil.rmtree(head)
        yield "\n  ".join([f"run {run + 1}", *told])
    yield f"caught: {dict(caught)}"
    within = sum(one <= 0.15 for one in apart)
    yield f"{within} of {len(apart)} means are within 15% of the plain loop's; the median is {statistics.median(apart):.1%} apart"


def _plain_means(head: Path, faults: Mapping[str, Fault], shapes: Mapping[str, Sequence[int]]) -> dict[str, Any]:
    loops = {
        name: (shapes[name], 1000 // period * amount if kind == "stall" else 0, kind != "thread")
        for name, (kind, period, amount) in faults.items()
        if kind not in ("late_raise", "clip", *_CAUGHT_BY)
    }
    build = release_build("1.9.1")
    variables = build.environment(Conditions(), []) | {"PYTHONPATH": str(head)}
    command = [str(build.python), str(_PLAIN), json.dumps(loops)]
    printed = subprocess.run(command, env=variables, capture_output=True, text=True, check=True).stdout
    return dict(map(json.loads, printed.splitlines()))


def guard(scratch: Path) -> Iterator[str]:
    """A stall in every 10th call, with default options, in large cases, of which a timing makes the fewest calls."""
    large = [name for name in _unary_operators() if f"{name}/1024x1024" in catalog.CASES]
    for name in random.sample(large, len(_runs(3))):
        head = copy_with_hidden_faults(scratch / name, {name: ("stall", 10, 0.02)}, linked=True)
        results = report("compare", "1.9.1", head, "--op", f"{name}/1024x1024", cwd=scratch)["results"]
        yield f"{name}: {_news(results)}"


def _news(results: Sequence[Mapping[str, Any]]) -> list[str]:
    """The changes, doubts and changed outputs of long runs that do not only follow the typical call."""
    return [
        f"{one['case']} {one['metric']} {one['verdict']} {one['ratio']} {one['how'] or one['output_change'] or ''}"
        for one in results
        if one["output_change"]
        or (one["metric"] in LONG_RUN_METRICS and one["verdict"] not in ("same", "skipped") and not one["follows"])
    ]


@contextlib.contextmanager
def busy_loops(on_each_core: int) -> Iterator[None]:
    """Each has a session of its own, or the scheduler would treat them as one."""
    with contextlib.ExitStack() as stack:
        for core in [*os.sched_getaffinity(0)] * on_each_core:
            command = [sys.executable, "-c", f"import os\nwhile os.getppid() == {os.getpid()}: sum(range(10_000))"]
            loop = stack.enter_context(subprocess.Popen(command, start_new_session=True))
            stack.callback(loop.kill)
            os.sched_setaffinity(loop.pid, [core])
        yield


def busy_core(scratch: Path) -> Iterator[str]:
    """LOOPS=0 or LOOPS=3 runs one half. Both sides of the planted 20% run the planter."""
    base, head = (
        copy_with_hidden_faults(scratch / str(share), {"tanh": ("share", 1, share)}, linked=True) for share in (0, 0.2)
    )
    for loops in map(int, os.environ.get("LOOPS", "0 3").split()):
        for *sides, case in (("1.6.0", "1.7.0", _POOLING), (base, head, "tanh/1024x1024")):
            with busy_loops(loops):
                [one] = report("compare", *sides, "--op", case, "--metric", "time_forward", cwd=scratch)["results"]
            yield f"{loops} loops on each core, {case}: {one['verdict']}, {one['ratio']:.3f} {one['interval_95']}"


def cost(scratch: Path) -> Iterator[str]:
    """The core suite's operators against a copy, with and without long runs.

    Whole runs differ by more than the guard costs, so its steps are timed where they are taken.
    """
    copy = planted_copy(scratch / "copy", {})
    chosen = [case.label for case in catalog.suite_cases(catalog.Suite.CORE) if not case.graph_operators]
    for _, long_run in itertools.product(_runs(3), (False, True)):
        with (
            _timed(alternating, "calls_made") as calls,
            _timed(outputs, "examine_wide") as wide,
            _timed(pairing.Pair, "_run_long") as long_runs,
        ):
            start = time.monotonic()
            results = json.loads(
                storage.to_json(api.compare("1.9.1", copy, op=chosen, long_run=long_run, progress=True).results)
            )
            wall = time.monotonic() - start
        lanes = min(len(os.sched_getaffinity(0)), 2)
        shares = [f"{sum(one) / lanes / wall:.1%}" for one in (calls, wide, long_runs)]
        yield f"long runs {long_run}: {wall:.1f} s; in added calls, wide values and long runs {shares} {_news(results)}"


@contextlib.contextmanager
def _timed(owner: object, name: str) -> Iterator[list[float]]:
    function, seconds = getattr(owner, name), []

    def timed(*arguments: object) -> object:
        start = time.monotonic()
        result = function(*arguments)
        seconds.append(time.monotonic() - start)
        return result

    with mock.patch.object(owner, name, timed):
        yield seconds


def itself(scratch: Path) -> Iterator[str]:
    """The metrics of long runs alone, against a copy. SUITE=models chooses the suite, and LOOPS=1 adds a load."""
    copy, suite = planted_copy(scratch / "copy", {}), os.environ.get("SUITE", "core")
    for run in _runs(10):
        start = time.monotonic()
        with busy_loops(int(os.environ.get("LOOPS", 0))):
            results = report("compare", "1.9.1", copy, "--suite", suite, *_LONG, cwd=scratch)["results"]
        verdicts, pairs = (dict(Counter(one[key] for one in results)) for key in ("verdict", "pairs"))
        yield f"run {run + 1}: {time.monotonic() - start:.0f} s {verdicts}, pairs {pairs} {_news(results)}"


def releases(scratch: Path) -> Iterator[str]:
    """What long runs and wide values find beyond the typical call. STEPS="1.6.0 1.7.0" chooses the releases."""
    for base, head in itertools.pairwise(os.environ.get("STEPS", "").split() or _STEPS):
        results = report("compare", base, head, "--metric", "time_*", *_LONG, "--pairs", 6, cwd=scratch)["results"]
        yield "\n  ".join([f"{base} to {head}", *_news(results)])
