"""Names the entries of the configuration that do less than their authors may think."""

from collections.abc import Sequence

from opperf_lib.archive.changes import State
from opperf_lib.archive.timeline import Timeline
from opperf_lib.compare import accept
from opperf_lib.status.problems import Kind, Problem


def on_entries(timeline: Timeline, problems: Sequence[Problem]) -> list[str]:
    """The accept and triage entries that name nothing, and the bounds that an open problem has passed."""
    labels, ids = {*timeline.own_labels, *timeline.listed}, {problem.id for problem in problems}
    found = [accept.unmatched(entry, labels) for entry in timeline.acceptances]
    found += [accept.no_case("triage", entry.case, labels) for entry in timeline.triage if entry.case not in ids]
    for problem in problems:
        shown = problem.regression if problem.kind is Kind.WORSE else problem.fault
        if shown and problem.state is State.OPEN and problem.kind is not Kind.WRONG:
            found += accept.too_tight(shown.as_shown, timeline.acceptances, timeline.own_labels)
    return list(dict.fromkeys(filter(None, found)))
