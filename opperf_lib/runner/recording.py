"""Has a build record the calls that a script makes, and keeps those that run by themselves."""

import contextlib
from dataclasses import replace

from opperf_lib.builds.build import Build
from opperf_lib.catalog.case import ANY, FRACTION, Case
from opperf_lib.catalog.labels import content_label
from opperf_lib.errors import CannotMeasure
from opperf_lib.protocol import messages, whole_runs
from opperf_lib.records import RUN_DTYPES, Conditions, Metric
from opperf_lib.runner.plan import Progress
from opperf_lib.runner.pool import WorkerPool
from opperf_lib.runner.process import NoAnswer
from opperf_lib.runner.reading import PassReader
from opperf_lib.system.variables import WITHOUT_BULKING
from opperf_lib.wording import counted

MOST_CASES = 2000  # a script whose shapes always change has no end of them

# Compiled by Cython, MXNet's front end could not be listened to.
_WHILE_RECORDING = WITHOUT_BULKING | {"MXNET_ENABLE_CYTHON": "0"}


def calls_of(script: Case, build: Build, progress: Progress) -> tuple[list[Case], list[str]]:
    """The distinct calls, the commonest first, and notes that name what is not among them."""
    with WorkerPool(build, Conditions().with_variables(_WHILE_RECORDING)) as pool:
        progress(f"Recording {script.label} on {build.name}", 0, 1)
        try:
            with pool.untouched_session(script, []) as session:
                recorded = session.ask(whole_runs.RecordCalls(script, pool.conditions))
        except NoAnswer as error:
            raise CannotMeasure(f"{script.origin} does not run on {build.name}: {error}") from None
        found = sorted(recorded.cases, key=lambda case: -(case.calls or 0))
        left_out = list(recorded.left_out)
        if len(found) > MOST_CASES:
            left_out.append(f"the {len(found) - MOST_CASES:,} rarest calls, past the limit of {MOST_CASES:,}")
        cases: dict[str, Case] = {}
        for done, case in enumerate(found[:MOST_CASES]):
            progress("Trying each call alone", done, len(found[:MOST_CASES]))
            runnable = _runnable(pool, case)
            if isinstance(runnable, str):
                left_out.append(f"{case.label}: {runnable}")
            else:
                earlier = cases.get(runnable.label, replace(runnable, calls=0))
                cases[runnable.label] = replace(earlier, calls=(earlier.calls or 0) + (runnable.calls or 0))
    total = counted(sum(case.calls or 0 for case in cases.values()), "call")
    summary = f"{script.label} makes {total} on {build.name}, of which {len(cases):,} are distinct."
    return list(cases.values()), [summary, *(f"Not recorded: {what.rstrip('.')}." for what in left_out)]


def _runnable(pool: WorkerPool, case: Case) -> Case | str:
    """The case as it runs alone, or why it does not. A graph shows no values, so a domain may need narrowing."""
    if not all(tensor.size and tensor.dtype in (None, "bool", *RUN_DTYPES) for tensor in case.inputs.values()):
        return "a case file cannot describe its inputs"
    if fault := _fault(pool, case, backward=False):
        inputs = {
            name: replace(one, domain=FRACTION) if one.domain == ANY else one for name, one in case.inputs.items()
        }
        case = replace(case, inputs=inputs)
        if _fault(pool, case, backward=False):
            return fault
    has_backward = case.backward and not _fault(pool, case, backward=True)
    return replace(case, label=content_label(case), backward=has_backward)


def _fault(pool: WorkerPool, case: Case, *, backward: bool) -> str | None:
    with contextlib.ExitStack() as stack:
        reader = PassReader(pool, case, [Metric.TIME_BACKWARD if backward else Metric.TIME_FORWARD], stack)
        reader.warm_up()
        if reader.ask(messages.CheckFinite()) is False:
            reader.fail_as_not_finite()
    return reader.failure.reason if reader.failure else None
