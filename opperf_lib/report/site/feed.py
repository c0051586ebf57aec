"""The Atom feed: an item for each entry of the list of problems.

The results remember the feed's id and what each item last said, so that an item's date moves when its text does.
"""

import contextlib
import time
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from opperf_lib import storage
from opperf_lib.archive.status_report import ListedProblem
from opperf_lib.archive.timeline import Timeline
from opperf_lib.builds import cache
from opperf_lib.errors import BadInput
from opperf_lib.report import listing

_FILE_NAME = "feed.record"
_MOST_FIXED = 50


@dataclass(frozen=True)
class Item:
    id: str
    title: str
    href: str
    lines: Sequence[str]
    updated: int = 0


@dataclass(frozen=True, kw_only=True)
class Feed:
    format: int = 1
    id: str
    updated: int = 0
    said: dict[str, tuple[str, int]] = field(default_factory=dict)  # by item: a digest of its text, and since when


def publish(timeline: Timeline, problems: Sequence[ListedProblem]) -> tuple[Feed, list[Item]]:
    """The items come newest first."""
    assert timeline.results_dir
    file, place = timeline.results_dir / _FILE_NAME, {one.name: at for at, one in enumerate(timeline.revisions)}
    fixed = sorted(listing.entries(problems, "fixed"), key=lambda entry: -place[entry[0].fixed_in or ""])
    items = [
        *map(_item, listing.entries(problems, "open") + listing.entries(problems, "accepted") + fixed[:_MOST_FIXED])
    ]
    before = _stored(file)
    now = max(int(time.time()), before.updated + 1)
    digests = {item.id: cache.digest(item.title, item.lines) for item in items}
    unchanged = {key: said for key, said in before.said.items() if digests.get(key) == said[0]}
    feed = replace(before, said={key: (digest, now) for key, digest in digests.items()} | unchanged)
    if feed != before or not before.updated:
        feed = replace(feed, updated=now)
        storage.save(file, feed)
    return feed, sorted(
        (replace(item, updated=feed.said[item.id][1]) for item in items), key=lambda item: -item.updated
    )


def _stored(file: Path) -> Feed:
    with contextlib.suppress(BadInput):  # there is none yet, or it is damaged
        return storage.load(file, Feed)
    return Feed(id=str(uuid.uuid4()))


def _item(entry: Sequence[ListedProblem]) -> Item:
    """An item keeps its id while it grows, shrinks or is accepted. A fix, and a relapse, are news of their own."""
    lead, *others = entry
    since = lead.steps[0].since if lead.steps else "Failing"
    state = {"open": since, "accepted": f"Accepted, {since}", "fixed": f"Fixed by {lead.fixed_in}"}[lead.state]
    explained = listing.explained(entry)
    lines = [
        " ".join(filter(None, [f"[{one.id}] {listing.name(one)}: {one.summary}.", one.remark, listing.triage(one)]))
        for one in entry
    ]
    return Item(
        cache.digest(min(one.id for one in entry), lead.kind, since, lead.fixed_in),
        f"{state}: {listing.name(lead)}: {lead.summary}" + (f", and {len(others)} more" if others else ""),
        f"problems.html#{lead.id}",
        [*lines, *([f"Cause: {explained.cause}"] if explained else [])],
    )
