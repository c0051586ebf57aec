"""Tells of a regression as soon as it is confirmed, while the rest of a comparison goes on."""

import logging
from collections.abc import Collection, Sequence

from opperf_lib.compare.accept import Acceptance, with_acceptance
from opperf_lib.compare.comparison import Result
from opperf_lib.compare.trial import OnAlarm
from opperf_lib.report import phrases
from opperf_lib.report.terminal import plain

_MOST_LINES = 8  # of one comparison; its report has the rest

log = logging.getLogger(__name__)


def announcer(acceptances: Sequence[Acceptance], labels: Collection[str] = (), revision: str = "") -> OnAlarm:
    """It tells of each operator and metric once, and of nothing that is accepted."""
    told: set[tuple[str, str]] = set()

    def announce(result: Result) -> None:
        if (result.operator, result.metric) in told or len(told) == _MOST_LINES:
            return
        if with_acceptance(result, acceptances, labels).is_alarm:
            told.add((result.operator, result.metric))
            where = f" in {revision}" if revision else ""
            log.info("%s", plain(f"Confirmed{where}: {result.case}, {result.words}: {phrases.change(result)}"))

    return announce
