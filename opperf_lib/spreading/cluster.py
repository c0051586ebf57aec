"""Hands shards to an existing Dask cluster, which does the scheduling and the retries."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from opperf_lib.catalog.selection import MOST_SHARDS, Shard
from opperf_lib.errors import CannotMeasure
from opperf_lib.runner.plan import Plan, Progress
from opperf_lib.spreading import merging, parcels, travelling
from opperf_lib.spreading.jobs import Job

_SHARDS_PER_HOST = 2  # a lost worker then costs less than its whole share
_CONNECT_SECONDS = 15


def measure(
    address: str,
    job: Callable[[Plan], merging.Report],
    plan: Plan,
    progress: Progress,
    shards_per_host: int = _SHARDS_PER_HOST,
) -> merging.Report:
    """A shard is one task, so both sides of a pair share a host. The host's lock lets one measure at a time."""
    if not plan.chosen:
        return job(plan)
    try:
        import distributed
    except ImportError:
        raise CannotMeasure("--cluster needs Dask. Install it with `pip install distributed`.") from None
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise CannotMeasure(f"no Dask scheduler answers at {address}: {error}") from None
    with client:
        hosts = {worker["host"] for worker in client.scheduler_info(n_workers=-1)["workers"].values()}
        if not hosts:
            raise CannotMeasure(f"the cluster at {address} has no workers.")
        count = max(1, min(len(hosts) * shards_per_host, len(plan.cases), MOST_SHARDS))
        shards = [replace(plan, shard=Shard(number, count)) for number in range(1, count + 1)]
        paths = {path for case in plan.chosen for path in (*case.own_files, *case.folders)}
        if isinstance(job, Job):
            job = travelling.detached(job)
            paths.update(travelling.paths_of(job))
        listed = sorted(paths)
        marks = zip(listed, parcels.marks(listed), *client.run(parcels.marks, listed).values(), strict=True)
        contents = {path: client.scatter(parcels.pack(path)) for path, *seen in marks if len(set(seen)) > 1}
        # A preference only: it keeps a task from waiting for one host's lock while another idles.
        futures = [
            client.submit(
                _with_files,
                job,
                shard,
                list(contents),
                list(contents.values()),
                pure=False,
                retries=1,
                workers=[sorted(hosts)[at % len(hosts)]],
                allow_other_workers=True,
            )
            for at, shard in enumerate(shards)
        ]
        reports = []
        try:
            for future in distributed.as_completed(futures):
                reports.append((str(future.key), future.result()))
                progress("Shards", len(reports), count)
        except distributed.KilledWorker as error:
            raise CannotMeasure(f"the cluster gave up on a shard: {error}") from None
    return merging.merge(reports)


def _with_files(
    job: Callable[[Plan], merging.Report], plan: Plan, paths: Sequence[Path], contents: Sequence[bytes]
) -> merging.Report:
    """Runs on a worker, which need not see the driver's files."""
    copies = {path: parcels.unpack(path.name, content) for path, content in zip(paths, contents, strict=True)}
    chosen = tuple(
        case.with_files({path: travelling.moved(path, copies) for path in (*case.files, *case.folders)})
        for case in plan.chosen
    )
    return (travelling.arrived(job, copies) if isinstance(job, Job) else job)(replace(plan, chosen=chosen))
