"""Names the entries of the configuration that do less than their authors may think."""

from opperf_lib.archive.standings import State
from opperf_lib.archive.timeline import Timeline
from opperf_lib.compare import accept


def on_acceptances(timeline: Timeline) -> list[str]:
    """The accept entries that name no case, and those whose bound an open regression has passed."""
    acceptances, labels = timeline.acceptances, timeline.own_labels
    found = [remark for entry in acceptances if (remark := accept.unmatched(entry, {*labels, *timeline.listed}))]
    for entry in timeline.entries:
        if entry.state is State.OPEN and not entry.is_wrong:
            found += accept.too_tight(entry.as_shown, acceptances, labels)
    return list(dict.fromkeys(found))
