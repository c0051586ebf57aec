import logging

import pytest

from opperf_lib.compare.accept import Acceptance
from opperf_lib.report import alarms
from tests.examples import result

pytestmark = pytest.mark.no_mxnet


def test_the_first_few_regressions_are_announced_then_only_a_larger_one_and_never_an_accepted_one(caplog):
    announce = alarms.announcer([Acceptance("tanh", 9, "agreed")], revision="1.7.0")
    with caplog.at_level(logging.INFO, "opperf_lib"):
        for case, ratio in [("tanh/1", 3), *((f"op/{number}", 1.2) for number in range(20)), ("relu/1", 6)]:
            announce(result(case, ratio))
    assert [line.split()[3] for line in caplog.messages[:-1]] == [f"op/{number}," for number in range(5)]
    assert caplog.messages[-1] == "Confirmed in 1.7.0: relu/1, forward time: 6.00× slower"
