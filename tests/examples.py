"""Hand-made results, for the tests that need no MXNet."""

import re

from opperf_lib.compare.comparison import Comparison, Result
from opperf_lib.compare.verdicts import Verdict
from opperf_lib.records import BuildInfo, Conditions, Machine, Metric
from opperf_lib.runner.plan import Plan

MACHINE = Machine("box", "a processor", "x86_64", 2, 8)


def plain(environment):
    """Less the mark of inherited variables: some machines need OPENBLAS_CORETYPE, and tests leave it as it is."""
    return re.sub(r"-env[0-9a-f]{6}$", "", environment)


def result(case="relu/1024x1024", ratio=1.0, base=1e-3, metric=Metric.TIME_FORWARD, elements=2**20, **fields):
    verdict = Verdict.WORSE if ratio > 1.05 else Verdict.BETTER if ratio < 0.95 else Verdict.SAME
    figures = {"ratio": ratio, "interval": (ratio * 0.98, ratio * 1.02), "base": base, "head": base * ratio}
    usual = {"verdict": verdict, "pairs": 6, "deviation": 0.02, "elements": elements, **figures}
    return Result(operator=case.partition("/")[0], case=case, metric=metric, **usual | fields)


def gap(case, verdict, reason="it raised"):
    return Result(
        operator=case.partition("/")[0], case=case, metric=Metric.TIME_FORWARD, verdict=verdict, reason=reason
    )


def comparison(*results, **fields):
    builds = {side: BuildInfo(side, "1.9.1", None, ()) for side in ("base", "head")}
    usual = {**Plan(()).setting(MACHINE, Conditions()), **builds, "threshold": 0.05, "memory_floor": 65536}
    return Comparison(**usual | fields, results=results)
