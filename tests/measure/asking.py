"""Asks a measuring process as `run` and `compare` do."""

import contextlib

from opperf_lib.protocol import messages
from opperf_lib.records import Metric


@contextlib.contextmanager
def warmed(pool, case, backward=False):
    with pool.session_for(case) as session:
        session.ask(messages.Warm(case, pool.conditions, backward))
        yield session


def peak(pool, case, backward=False, conditions=None):
    metric = Metric.PEAKMEM_BACKWARD if backward else Metric.PEAKMEM_FORWARD
    return pool.ask(messages.Read(case, conditions or pool.conditions, (metric,)))[metric]


def summaries(session):
    found = session.ask(messages.InspectOutputs())
    assert found.repeat
    return found.summaries


def outputs(pool, case):
    with warmed(pool, case) as session:
        return summaries(session)
