"""Tells of a regression as soon as it is confirmed, while the rest of a comparison goes on."""

import logging
from collections.abc import Collection, Sequence

from opperf_lib.compare.accept import Acceptance, with_acceptance
from opperf_lib.compare.comparison import Result
from opperf_lib.compare.findings import size_of_change
from opperf_lib.compare.trial import OnAlarm
from opperf_lib.report import phrases
from opperf_lib.report.terminal import plain

_USUAL_LINES = 5  # of one comparison; its report has the rest

log = logging.getLogger(__name__)


def announcer(acceptances: Sequence[Acceptance], labels: Collection[str] = (), revision: str = "") -> OnAlarm:
    """It tells of the first few that are not accepted, and after those of each that is the largest so far."""
    sizes: list[float] = []

    def announce(result: Result) -> None:
        is_news = len(sizes) < _USUAL_LINES or size_of_change(result) > max(sizes)
        if is_news and with_acceptance(result, acceptances, labels).is_alarm:
            sizes.append(size_of_change(result))
            where = f" in {revision}" if revision else ""
            log.info("%s", plain(f"Confirmed{where}: {result.case}, {result.words}: {phrases.change(result)}"))

    return announce
