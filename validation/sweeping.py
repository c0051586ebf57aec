"""What `opperf sweep` finds, what it misses, and whether it cries wolf. RUNS sets how much of each is done."""

import contextlib
import itertools
import json
import math
import os
import random
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from opperf_lib import catalog
from opperf_lib.builds.releases import RELEASES, release_build
from opperf_lib.catalog.case import Case, Tensor
from opperf_lib.catalog.coverage import namespace_of
from opperf_lib.compare.verdicts import Rules
from opperf_lib.protocol import messages
from opperf_lib.records import Conditions, Metric, NoResult, Reason, Status
from opperf_lib.runner.plan import Plan
from opperf_lib.runner.pool import WorkerPool
from opperf_lib.runner.process import NoAnswer
from opperf_lib.sweeping import quantities, sweeper
from opperf_lib.sweeping.drawing.drawer import Drawer
from opperf_lib.sweeping.sweep import Bound
from validation.commands import report
from validation.long_runs import busy_loops
from validation.stand_ins.planting import conditionally_faulty_copy, planted_copy

_HIDING = ("sum", "np.add", "broadcast_add", "concat")
_PLAIN_DRAWS, _VALID_DRAWS, _MOST_TRIES = 100, 20, 150
_ANY_EXIT = (0, 1, 3)
_VERDICT_OF = {"slow": "worse", "wrong": "wrong", "crash": "broken"}


def _runs(usual: int) -> range:
    """FIRST=3 leaves out the runs before the fourth, so that a long benchmark can be made in parts."""
    first = int(os.environ.get("FIRST", 0))
    return range(first, first + int(os.environ.get("RUNS", usual - first)))


def _sweep(scratch: Path, base: object, head: object, operators: Sequence[str], seconds: float, *more: object) -> Any:
    options = [word for name in operators for word in ("--op", name)]
    found = report("sweep", base, head, *options, "--max-time", seconds, *more, cwd=scratch, expect=_ANY_EXIT)
    if folder := os.environ.get("KEEP"):  # a folder for the reports
        Path(folder, f"sweep-{time.time():.0f}.json").write_text(json.dumps(found))
    return found


def _told(region: Any) -> str:
    ratio = f"{region['ratio']:.2f}" if region["ratio"] else ""
    fresh = f"{region['held']}/{region['checked']} fresh"
    return f"{region['operator']} {region['metric']} {region['verdict']} {ratio} {region['where']} ({fresh})"


def known_regions(scratch: Path) -> Iterator[str]:
    """The rules are held to calls that a plain script draws in its own way, and times."""
    for run in _runs(3):
        found = _sweep(scratch, "1.9.1", "2.0.0b1", _HIDING, 30, "--seed", run)
        yield f"run {run + 1}: {found['draws']} draws, {sum(one['verdict'] == 'unsure' for one in found['results'])} unsure"
        yield from (_told(one) for one in found["regions"] if one["verdict"] != "better")
        slower = [one for one in found["regions"] if (one["verdict"], one["metric"]) == ("worse", "time_forward")]
        chance = random.Random(run)
        calls = [_plain_call(name, chance) for name in _HIDING for _ in range(_PLAIN_DRAWS)]
        judged = [(call[0], ratio, _is_inside(call, slower)) for call, ratio in zip(calls, _plain(calls), strict=True)]
        for names in (*([name] for name in _HIDING), _HIDING):
            inside = [ratio > 1 for name, ratio, is_inside in judged if name in names and is_inside]
            large = [is_inside for name, ratio, is_inside in judged if name in names and ratio > 1.5]
            yield f"{' '.join(names)}: {sum(inside)} of {len(inside)} inside a rule are slower; the rules hold {sum(large)} of {len(large)} over 1.5×"


def _plain_call(operator: str, chance: random.Random) -> tuple[str, list[list[int]], dict[str, int]]:
    """Two to four sides, log-uniform and half of them powers of two, with 2,000 to 500,000 elements."""
    shape: list[int] = []
    while not 2000 <= math.prod(shape) <= 500_000:
        powers = [chance.uniform(0, 10) for _ in range(chance.randint(2, 4))]
        shape = [round(2 ** (round(power) if chance.random() < 0.5 else power)) for power in powers]
    axis = chance.randrange(len(shape))
    if operator == "sum":
        return operator, [shape], {"axis": axis}
    if operator == "concat":
        return operator, [shape] * chance.randint(2, 3), {"dim": axis}
    lacking = [chance.choice((None, None, 0, 1)) for _ in shape]
    return (
        operator,
        [[1 if at == side else size for size, at in zip(shape, lacking, strict=True)] for side in (0, 1)],
        {},
    )


def _plain(calls: Sequence[object]) -> Any:
    base, head = release_build("1.9.1"), release_build("2.0.0b1")
    folders = [str(Path(build.package or "").parent) for build in (base, head)]
    command = [sys.executable, str(Path(__file__).with_name("plain_draws.py")), str(base.python), *folders]
    return json.loads(
        subprocess.run(command, input=json.dumps(calls), capture_output=True, text=True, check=True).stdout
    )


def _is_inside(call: tuple[str, list[list[int]], dict[str, int]], regions: Sequence[Any]) -> bool:
    operator, shapes, attrs = call
    values = quantities.of(
        Case(operator, "", {f"args{at}": Tensor(tuple(one)) for at, one in enumerate(shapes)}, attrs)
    )
    rules = [one["rule"] for one in regions if one["operator"] == operator and one["rule"] is not None]
    return any(quantities.holds(tuple(Bound(**bound) for bound in rule), values) for rule in rules)


def _operators_with_arrays() -> list[list[Case]]:
    groups, _ = sweeper.cases_by_operator(Plan(tuple(catalog.CASES.values())))
    return [
        cases
        for cases in groups
        if namespace_of(cases[0].operator) in ("nd", "np", "npx") and any(case.inputs for case in cases)
    ]


def valid_draws(scratch: Path) -> Iterator[str]:
    """Each of four runs takes a quarter of the operators. One that 1.9.1 lacks, or fails in, is tried on 2.0.0b1."""
    with contextlib.ExitStack() as stack:
        pools = [
            stack.enter_context(WorkerPool(release_build(one), Conditions(), timeout=5)) for one in ("1.9.1", "2.0.0b1")
        ]
        for run in _runs(4):
            groups, short, valid, tried = _operators_with_arrays()[run::4], 0, 0, 0
            for cases in groups:
                count, tries, reason = _valid_on(pools[0], cases)
                if count < _VALID_DRAWS:
                    count, tries, reason = max((count, tries, reason), _valid_on(pools[1], cases))
                valid, tried = valid + count, tried + tries
                if count < _VALID_DRAWS:
                    short += 1
                    yield f"{cases[0].operator}: {count} of {tries}: {reason[:150]}"
            yield f"{len(groups) - short} of {len(groups)} operators have {_VALID_DRAWS} valid draws; {valid} of {tried} draws were valid"


def _valid_on(pool: WorkerPool, cases: Sequence[Case]) -> tuple[int, int, str]:
    drawer, count, tries, reason = Drawer(cases, seed=0), 0, 0, "it has no other calls to draw"
    while count < _VALID_DRAWS and tries < (_MOST_TRIES if count else _VALID_DRAWS) and (draw := drawer.any()):
        tries += 1
        try:
            with pool.shared_session() as session:
                seen = session.ask(messages.Screen(draw.case, pool.conditions, backward=False))
            refusal = seen.refusal if seen.is_finite else NoResult(Status.FAILED, "an output is not finite")
        except NoAnswer as error:
            refusal = error.gap
        count, reason = count + (refusal is None), refusal.reason if refusal else reason
        if refusal and refusal.code is Reason.UNKNOWN_OPERATOR:
            break
    return count, tries, reason


def planted(scratch: Path) -> Iterator[str]:
    """Each run plants OPERATORS=5 faults, and has ten seconds for each. A slow call does its work three times."""
    count, hits, plants = int(os.environ.get("OPERATORS", 5)), 0, 0
    kinds = itertools.cycle(_VERDICT_OF)
    with WorkerPool(release_build("1.9.1"), Conditions(), timeout=5) as pool:
        runs = [_plantable(pool, random.Random(), count) for _ in _runs(20 // count)]
    for conditions in runs:
        faults = {name: (next(kinds), where) for name, where in conditions.items()}
        copy = conditionally_faulty_copy(scratch / "copy", faults)
        found = _sweep(scratch, "1.9.1", copy, list(faults), 10 * count)
        draws = {one["operator"]: one["draws"] for one in found["operators"]}
        for name, (kind, where) in faults.items():
            regions = [
                one for one in found["regions"] if (one["operator"], one["verdict"]) == (name, _VERDICT_OF[kind])
            ]
            hits, plants = hits + bool(regions), plants + 1
            yield f"{name}, {kind} where {where}; {draws[name]} draws: {_told(regions[0]) if regions else 'MISSED'}"
        shutil.rmtree(copy)
    yield f"found {hits} of {plants}"


def _plantable(pool: WorkerPool, chance: random.Random, count: int) -> dict[str, str]:
    """Random operators that 1.9.1 runs and that give the same result each time, each with a condition."""
    groups, found = _operators_with_arrays(), dict[str, str]()
    for cases in chance.sample(groups, len(groups)):
        is_random = any(
            "random" in catalog.category_of(case.label) or "random" in case.label or case.train for case in cases
        )
        is_usable = not is_random and all(case.check_outputs for case in cases)
        if is_usable and _valid_on(pool, cases)[0] and (where := _condition(cases, chance)):
            found[cases[0].operator] = where
        if len(found) == count:
            break
    return found


def _condition(cases: Sequence[Case], chance: random.Random) -> str | None:
    """A random test of the first input that holds for about a tenth of draws other than the sweep's own."""
    drawer = Drawer(cases, seed=chance.randrange(1, 10**6))
    draws = (draw.case for _ in range(200) if (draw := drawer.any()))
    shapes = [next(iter(case.inputs.values())).shape for case in draws if case.inputs]

    def part() -> str:
        word = chance.choice(("shape[-1]", "shape[0]", "size", "min(shape)", "len(shape)"))
        value, divisor = _value(word, chance.choice(shapes)), chance.choice((2, 3, 5, 7, 8, 16))
        return chance.choice((f"{word} <= {value}", f"{word} >= {value}", f"{word} % {divisor} == {value % divisor}"))

    for _ in range(200):
        where = " and ".join(part() for _ in range(chance.randint(1, 2)))
        if 0.08 <= sum(_value(where, shape) for shape in shapes) / len(shapes) <= 0.12:
            return where
    return None


def _value(expression: str, shape: tuple[int, ...]) -> Any:
    return eval(expression, {"shape": shape, "size": math.prod(shape)})


def against_a_copy(scratch: Path) -> Iterator[str]:
    """A minute on twenty random operators. LOOPS=1 adds a busy loop on each core."""
    copies = {release: planted_copy(scratch / release, {}, release) for release in ("1.9.1", "2.0.0b1")}
    names = sorted(catalog.OPERATORS)
    for run in _runs(20):
        release = list(copies)[run % 2]
        with busy_loops(int(os.environ.get("LOOPS", 0))):
            found = _sweep(scratch, release, copies[release], random.Random(run).sample(names, 20), 60, "--seed", run)
        odd = [(one["case"], one["verdict"], one["ratio"], one["output_change"]) for one in found["results"]]
        yield f"run {run + 1}, {release}, at a load of {os.getloadavg()[0]:.1f}: {found['draws']} draws, {len(found['regions'])} regions, {odd}"


def forward_rate(scratch: Path) -> Iterator[str]:
    """Draws a second of the screen alone, forward passes of four operators from 1.9.1 to 2.0.0b1."""
    cases = [case for case in catalog.CASES.values() if case.operator in _HIDING]
    drawers = [Drawer(group, 0) for group in sweeper.cases_by_operator(Plan(tuple(cases)))[0]]
    base, head = release_build("1.9.1"), release_build("2.0.0b1")
    draws = [draw.case for _ in range(250) for drawer in drawers if (draw := drawer.any())]
    waiting, start = iter(draws), time.monotonic()
    terms = sweeper.Terms(Conditions(), Conditions(), Rules(sweeper.THRESHOLD))
    with sweeper.screens_for(base, head, terms) as screens:
        screens.repeat(lambda look: bool((case := next(waiting, None)) and look(case, Metric.TIME_FORWARD)))
    yield f"{len(draws) / (time.monotonic() - start):.0f} draws a second on {len(screens.pairs)} pairs, imports included"


def core_on_each_step(scratch: Path) -> Iterator[str]:
    """A second for each operator of the core suite, and ten for the start and the first verdicts. Each run is a step, the newest first."""
    steps = list(itertools.pairwise(RELEASES))[::-1]
    names = sorted({case.operator for case in catalog.suite_cases(catalog.Suite.CORE)} & catalog.OPERATORS)
    for run in _runs(len(steps)):
        yield from _finds(scratch, *steps[run], names)


def all_on_the_last_step(scratch: Path) -> Iterator[str]:
    """Likewise every operator, a sixth of them in each run."""
    for run in _runs(6):
        yield from _finds(scratch, "1.9.1", "2.0.0b1", sorted(catalog.OPERATORS)[run::6])


def _finds(scratch: Path, base: str, head: str, operators: Sequence[str]) -> Iterator[str]:
    found = _sweep(scratch, base, head, operators, len(operators) + 10)
    unsure = sum(one["verdict"] == "unsure" for one in found["results"])
    yield f"{base} to {head}: {found['draws']} draws of {len(operators)} operators, {unsure} suspects unconfirmed"
    yield from (_told(one) for one in found["regions"] if one["verdict"] != "better")
