import os
from collections import Counter
from pathlib import Path

import pytest

from opperf_lib.builds.releases import release_build
from opperf_lib.catalog import CASES
from opperf_lib.protocol import messages
from opperf_lib.records import Conditions
from opperf_lib.runner.pool import WorkerPool
from tests.measure.asking import warmed

CORES = tuple(sorted(os.sched_getaffinity(0))[:2])


def places_and_work(process):
    return {
        int(one.name): (
            tuple(sorted(os.sched_getaffinity(int(one.name)))),
            int((one / "schedstat").read_text().split()[0]),
        )
        for one in Path(f"/proc/{process}/task").iterdir()
    }


@pytest.mark.skipif(len(CORES) < 2, reason="it needs two cores")
def test_the_two_threads_of_a_call_get_a_core_each_until_the_session_ends(own_cache):
    with WorkerPool(release_build("1.9.1"), Conditions(threads=2), [CORES]) as pool:
        with warmed(pool, CASES["tanh/1024x1024"]) as session:
            assert session.ask(messages.PlaceThreads())
            process = session._pid
            before = places_and_work(process)
            session.ask(messages.TimeBlock(0.1, drop_first=True))
            work = Counter({thread: ran - before[thread][1] for thread, (_, ran) in places_and_work(process).items()})
        assert {before[thread][0] for thread, _ in work.most_common(2)} == {CORES[:1], CORES[1:]}
        assert before[process][0] == CORES[:1]
        assert {cores for cores, _ in places_and_work(process).values()} == {CORES}
