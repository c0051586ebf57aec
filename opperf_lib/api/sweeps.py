"""Turns a request into a sweep, for `sweep` and for `compare --sweep`."""

from dataclasses import replace

from opperf_lib.api.request import UserRequest
from opperf_lib.errors import BadInput
from opperf_lib.records import PASS_TIMES
from opperf_lib.runner.plan import Plan, Progress
from opperf_lib.spreading import cluster as dask_cluster
from opperf_lib.spreading.jobs import CompareJob, SweepJob
from opperf_lib.sweeping import sweeper
from opperf_lib.sweeping.sweep import Sweep


def job_for(request: UserRequest, comparing: CompareJob, plan: Plan, seconds: float, seed: int) -> SweepJob:
    """A sweep has a threshold and a timeout of its own, unless the user typed one."""
    if not set(PASS_TIMES) & set(plan.metrics):
        raise BadInput(f"a sweep screens {' and '.join(PASS_TIMES)}, and neither is chosen.")
    if any(side.processes > 1 for side in request.sides):
        raise BadInput("a sweep screens one process a side. Leave --processes out, and compare its finds with it.")
    given, rules = request.given, comparing.rules
    if not given.get("threshold"):
        rules = replace(rules, threshold=max(rules.threshold, sweeper.THRESHOLD))
    terms = sweeper.Terms(
        comparing.conditions,
        comparing.head_conditions or comparing.conditions,
        rules if given.get("pairs") or given.get("threshold") else replace(rules, most_pairs=sweeper.MOST_PAIRS),
        seconds,
        seed,
        comparing.timeout if given.get("timeout") else sweeper.TIMEOUT,
        with_dtypes=not any(given.get(f"{side}dtype") for side in ("", "base_", "head_")),
    )
    return SweepJob(**vars(comparing), terms=terms)


def carry_out(job: SweepJob, plan: Plan, cluster: str | None, progress: Progress) -> Sweep:
    """Each host of a cluster gets one shard, so that the whole takes the time that was given."""
    report = dask_cluster.measure(cluster, job, plan, progress, shards_per_host=1) if cluster else job(plan, progress)
    assert isinstance(report, Sweep)
    return report
