"""The data behind the charts, as scripts, because a page opened from a file may not fetch."""

import shlex
from collections import defaultdict
from pathlib import Path
from typing import Any

import msgspec

from opperf_lib import catalog
from opperf_lib.builds import cache
from opperf_lib.catalog.case import Suite, operator_of
from opperf_lib.history.ledger import Entry
from opperf_lib.history.results import Series
from opperf_lib.history.timeline import Timeline, Track
from opperf_lib.records import Conditions, Metric
from opperf_lib.report import phrases
from opperf_lib.report.site import links


def operators(timeline: Timeline) -> dict[str, str]:
    """Each with its data file's name, which letter case alone could not keep apart."""
    names = {operator_of(series.case) for by_series in timeline.points.values() for series in by_series}
    return {name: f"op-{cache.digest(name)[:10]}" for name in sorted(names, key=str.lower)}


def write(folder: Path, timeline: Timeline) -> None:
    folder.mkdir()
    order = {label: at for at, label in enumerate(catalog.CASES)}
    newest_first = sorted(timeline.points, key=lambda track: -max(map(max, timeline.points[track].values()), default=0))
    every = [
        (track, series)
        for track in newest_first
        for series in sorted(timeline.points[track], key=lambda one: (order.get(one.case, len(order)), one))
    ]
    changes: dict[tuple[str, Series], list[Entry]] = defaultdict(list)
    for entry in timeline.entries:
        changes[entry.verdicts.environment, entry.series].append(entry)
    gaps: dict[tuple[Track, str], dict[int, str]] = defaultdict(dict)
    for track, by_revision in timeline.gaps.items():
        for at, by_key in by_revision.items():
            for key, gap in by_key.items():
                gaps[track, key][at] = f"{gap.status}: {gap.reason}"

    by_operator: dict[str, list[object]] = defaultdict(list)
    by_revision_values: list[dict[int, float | None]] = [{} for _ in timeline.revisions]
    index = []
    for number, (track, series) in enumerate(every):
        points, entries = timeline.points[track][series], changes.get((track.environment, series), [])
        for at, point in points.items():
            by_revision_values[at][number] = point.value
        identity = {
            "machine": links.track_name(track),
            **series._asdict(),
            "changes": [_change(timeline, entry) for entry in entries],
        }
        index.append(identity)
        by_operator[operator_of(series.case)].append(
            identity
            | {
                "points": points,
                "gaps": gaps.get((track, series.key), {}),
                "command": _run_command(timeline, series, max(points)),
            }
        )

    files = operators(timeline)
    revisions = [
        {"id": one.hash[:8], "name": one.name, "subject": one.subject[:200], "unbuilt": at in timeline.build_errors}
        for at, one in enumerate(timeline.revisions)
    ]
    _script(
        folder,
        "site",
        {
            "revisions": revisions,
            "operators": files,
            "metrics": {metric.value: phrases.METRIC_NAMES[metric] for metric in Metric},
        },
    )
    _script(folder, "series", index)
    for name, content in by_operator.items():
        _script(folder, files[name], content)
    for commit, values in zip(timeline.revisions, by_revision_values, strict=True):
        _script(folder, f"rev-{commit.hash[:8]}", values)


def _change(timeline: Timeline, entry: Entry) -> dict[str, Any]:
    base, head = (timeline.position[commit] for commit in (entry.verdicts.base, entry.verdicts.head))
    ends, comparison = (timeline.revisions[base].name, timeline.revisions[head].name), entry.verdicts.comparison
    interval = f" ({phrases.interval(entry.result.interval)})" if entry.result.interval else ""
    return {
        "base": base,
        "head": head,
        "verdict": entry.result.verdict,
        "state": entry.state,
        "text": phrases.change(entry.result) + interval,
        "commands": [
            phrases.command(verb, comparison, entry.result, ends)
            for verb in (("compare",) if entry.state == "improved" else ("compare", "bisect"))
        ],
    }


def _run_command(timeline: Timeline, series: Series, at: int) -> str:
    is_large = series.case in catalog.CASES and catalog.CASES[series.case].suite is Suite.LARGE
    options = [
        *(["--suite", "large"] if is_large else []),
        *phrases.condition_options(Conditions(series.device, series.dtype)),
    ]
    return shlex.join(["opperf", "run", timeline.revisions[at].name, "--op", series.case, *options])


def _script(folder: Path, name: str, content: object) -> None:
    (folder / f"{name}.js").write_bytes(b'opperf.receive("%s",%s);\n' % (name.encode(), msgspec.json.encode(content)))
