"""The total peak and the leak meter, against the process's own memory and against planted faults."""

import json
import os
import random
import subprocess
from collections.abc import Iterator
from pathlib import Path

from opperf_lib import catalog
from opperf_lib.builds.releases import RELEASES, release_build
from opperf_lib.catalog.case import Case
from opperf_lib.records import Conditions, Metric
from validation.commands import report
from validation.stand_ins.planting import planted_copy

_CASES = 20
_RUNS = 10
_PLAIN = Path(__file__).with_name("plain_memory.py.txt").read_text()


def totals(scratch: Path) -> Iterator[str]:
    """Forward passes of the full suite that take a megabyte or more of input, drawn at random."""
    cases = random.sample([case for case in _plain_cases() if case.elements >= 250_000], 2 * _CASES)
    options = [word for case in cases for word in ("--op", case.label)]
    ours = report("run", "1.9.1", *options, "--metric", "peakmem_total_forward", cwd=scratch)["results"]
    agreeing = 0
    for one in random.sample([one for one in ours if one["value"] is not None], _CASES):  # 1.9.1 lacks a few
        theirs = _plainly("1.9.1", "peak", catalog.CASES[one["case"]])
        agreeing += abs(one["value"] - theirs) <= max(1e6, theirs / 10)
        yield f"{one['case']}: {one['value'] / 1e6:.2f} MB, and {theirs / 1e6:.2f} MB by the page tables"
    yield f"{agreeing} of {_CASES} agree within 10% or 1 MB"


def planted(scratch: Path) -> Iterator[str]:
    operators = sorted({case.operator: case for case in _plain_cases() if case.suite is catalog.Suite.CORE}.items())
    found = {Metric.PEAKMEM_TOTAL_FORWARD: 0, Metric.LEAK: 0}
    for run in range(_RUNS):
        (holder, held), (leaker, leaking) = random.sample([one for one in operators if one[1].elements <= 2**20], 2)
        copy = planted_copy(scratch / str(run), {holder: ("malloc", 4_000_000), leaker: ("leak", 1000)}, linked=True)
        for case, metric in ((held, Metric.PEAKMEM_TOTAL_FORWARD), (leaking, Metric.LEAK)):
            [one] = report("compare", "1.9.1", copy, "--op", case.label, "--metric", metric, cwd=scratch)["results"]
            found[metric] += one["verdict"] == "worse"
            yield f"{case.label} {metric}: {one['verdict']}, {one['base']:.0f} to {one['head']:.0f}"
    yield f"found in {_RUNS} runs: 4 MB from malloc {found[Metric.PEAKMEM_TOTAL_FORWARD]}, 1 kB a call {found[Metric.LEAK]}"


def real_leaks(scratch: Path) -> Iterator[str]:
    """Every leak that a suite shows in a release, with what resident memory does in a plain loop.

    RELEASES="1.9.1 2.0.0b1" and SUITE=core narrow it.
    """
    for tag in os.environ.get("RELEASES", "").split() or RELEASES:
        for one in report("run", tag, "--suite", os.environ.get("SUITE", "full"), "--metric", "leak", cwd=scratch)[
            "results"
        ]:
            if (one["value"] or 0) > Metric.LEAK.meter.floor(0):
                case = catalog.CASES[one["case"]]
                plainly = f"{_plainly(tag, 'leak', case):.0f}" if case in _plain_cases(sparse=True) else "not tried"
                yield f"{tag} {case.label}: {one['value']:.0f} bytes a call; in a plain loop {plainly}"


def _plain_cases(*, sparse: bool = False) -> list[Case]:
    """Those that a script can call with arrays of uniform numbers."""
    return [
        case
        for case in catalog.suite_cases(catalog.Suite.FULL)
        if case.inputs and not case.out and case.operator != "Custom" and "." not in case.operator
        if all(
            (one.smallest, one.layout, one.domain.structure, one.values) == (None, "plain", "none", None)
            and (sparse or (one.density, one.storage) == (1, "default"))
            for one in case.inputs.values()
        )
    ]


def _plainly(tag: str, what: str, case: Case) -> float:
    """By a script that uses nothing of opperf."""
    build = release_build(tag)
    inputs = {
        name: [one.shape, one.domain.low, one.domain.high, one.domain.whole, one.dtype, one.storage, one.gradient]
        for name, one in case.inputs.items()
    }
    call = json.dumps([what, case.operator, inputs, dict(case.attrs), case.train, case.backward])
    variables = build.environment(Conditions(tune_malloc=what == "peak"))
    return float(subprocess.check_output([build.python, "-P", "-c", _PLAIN, call], env=variables))
