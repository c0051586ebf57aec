import logging

import pytest

from opperf_lib.compare.accept import Acceptance
from opperf_lib.report import alarms
from tests.examples import result

pytestmark = pytest.mark.no_mxnet


def test_a_regression_is_announced_once_for_its_operator_unless_it_is_accepted(caplog):
    announce = alarms.announcer([Acceptance("tanh", 9, "agreed")], revision="1.7.0")
    with caplog.at_level(logging.INFO, "opperf_lib"):
        for case in ("tanh/1", "relu/1024x1024", "relu/1"):
            announce(result(case, ratio=3.0))
    assert caplog.messages == ["Confirmed in 1.7.0: relu/1024x1024, forward time: 3.00× slower"]
