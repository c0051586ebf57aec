"""The requests and methods that opperf no longer uses still serve programs written against earlier versions."""

import os

import pytest

from opperf_lib import catalog
from opperf_lib.compare.pairing import Pair
from opperf_lib.protocol.messages import FindFaults, Peak, Summarize
from opperf_lib.records import Conditions, Metric
from opperf_lib.runner.pool import WorkerPool

RELU, OUTPUT = catalog.CASES["relu/1024x1024"], 4 * 1024 * 1024


def test_a_pool_still_reads_peaks_faults_and_outputs(pool):
    assert pool.ask(Peak(RELU, Conditions(), backward=False)) == OUTPUT
    assert pool.peak(RELU, backward=True) == pytest.approx(3 * OUTPUT, rel=0.01)
    [(label, reason)] = pool.ask(FindFaults((RELU, catalog.CASES["mish/1"]), Conditions())).items()
    assert (label, reason.startswith('no operator "mish"')) == ("mish/1", True)
    peaks = []
    with pool.timing(RELU, backward=False, on_peak=peaks.append) as (session, seconds):
        [summary] = session.ask(Summarize())
    assert (peaks, summary.shape, seconds > 0) == ([OUTPUT], (1024, 1024), True)


def test_a_pair_still_observes(pool):
    with WorkerPool(pool.build, Conditions()) as other:
        pair = Pair(pool, other, tuple(os.sched_getaffinity(0)), head_first=False)
        time, peak = pair.observe(RELU, [Metric.TIME_FORWARD, Metric.PEAKMEM_FORWARD], 0.01, with_outputs=True)
    assert (time.estimate.turns > 0, time.output_change) == (True, None)
    assert peak.base == peak.head == OUTPUT
