"""The data behind the charts and tables, as scripts, because a page opened from a file may not fetch."""

import itertools
import math
import shlex
import statistics
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from opperf_lib import catalog
from opperf_lib.archive.results import Series
from opperf_lib.archive.standings import Change, Entry, State
from opperf_lib.archive.timeline import Pairing, Timeline, Track
from opperf_lib.builds import cache
from opperf_lib.catalog.aliases import ALIASES
from opperf_lib.catalog.case import Suite, operator_of
from opperf_lib.compare.verdicts import Verdict
from opperf_lib.records import Conditions, Metric, Status
from opperf_lib.report import phrases, sentences
from opperf_lib.report.site import links
from opperf_lib.status import chaining

Numbers = Mapping[Track, Mapping[Series, int]]  # each series' place in the file `series`

_VERDICT_CODES = {verdict: code for code, verdict in enumerate(Verdict)}


def operators(timeline: Timeline) -> dict[str, str]:
    """Each operator comes with its data file's name, which letter case alone could not keep apart."""
    names = {operator_of(series.case) for by_series in timeline.points.values() for series in by_series}
    return {name: f"op-{cache.digest(name)[:10]}" for name in sorted(names, key=str.lower)}


def write(folder: Path, timeline: Timeline) -> None:
    folder.mkdir()
    numbers = _numbered(timeline)
    _script(folder, "site", _site(timeline, numbers))
    rules = chaining.rules(timeline)
    every = [(track, series) for track in numbers for series in numbers[track]]
    _script(folder, "series", [_identity(timeline, *key) | {"rule": rules.get(key)} for key in every])
    for name, content in itertools.chain(
        _operator_files(timeline, numbers, rules), _revision_files(timeline, numbers), _pair_files(timeline, numbers)
    ):
        _script(folder, name, content)


def _numbered(timeline: Timeline) -> Numbers:
    """The track with the newest results comes first, and cases in the catalogue's order."""
    order, count = {label: at for at, label in enumerate(catalog.CASES)}, itertools.count()

    # A long run that followed a timing up has verdicts, and no numbers of asv.
    shown = {track: set(by_series) for track, by_series in timeline.points.items()}
    for track, series in timeline.levels:
        if track in shown and series.case in timeline.listed:
            shown[track].add(series)

    def rank(track: Track) -> tuple[int, int]:
        last_measured = max(map(max, timeline.points[track].values()), default=0)
        return -last_measured, timeline.environments.index(track.environment)

    return {
        track: {
            series: next(count)
            for series in sorted(shown[track], key=lambda one: (order.get(one.case, len(order)), one))
        }
        for track in sorted(timeline.points, key=rank)
    }


def _site(timeline: Timeline, numbers: Numbers) -> dict[str, object]:
    return {
        "revisions": [
            {"id": one.hash[:8], "name": one.name, "subject": one.subject[:200], "unbuilt": at in timeline.build_errors}
            for at, one in enumerate(timeline.revisions)
        ],
        "operators": operators(timeline),
        "aliases": ALIASES,
        "labels": list(dict.fromkeys(series.case for by_series in numbers.values() for series in by_series)),
        "metrics": {
            one.value: {"words": one.words, "exact": one.meter.repeats_exactly, "leader": one.leader} for one in Metric
        },
        "variants": {one: timeline.variant_name(one) for one in timeline.environments},
        "sideOptions": _options_between_variants(timeline),
        "verdicts": list(_VERDICT_CODES),
        "pairs": sorted({_pair_name(timeline, pairing) for pairing in timeline.pairings}),
    }


def _options_between_variants(timeline: Timeline) -> dict[str, str]:
    """What `opperf compare` needs to set one against another. It cannot tune malloc on one side only."""
    options = {}
    for (before, base), (after, head) in itertools.permutations(timeline.variants.items(), 2):
        if base.conditions.tune_malloc == head.conditions.tune_malloc:
            sides = (replace(one.conditions, device="cpu", dtype="float32") for one in (base, head))
            options[f"{before} {after}"] = shlex.join(itertools.chain(*phrases.side_options(*sides)))
    return options


def _identity(timeline: Timeline, track: Track, series: Series) -> dict[str, object]:
    about = {"unit": timeline.meter(series).unit, "words": timeline.words(series)}
    return {"machine": track.machine, "variant": track.environment, **series._asdict(), **about}


def _operator_files(
    timeline: Timeline, numbers: Numbers, rules: Mapping[tuple[Track, Series], chaining.Rule]
) -> Iterator[tuple[str, object]]:
    marks: dict[tuple[str, Series], list[object]] = defaultdict(list)
    for entry in timeline.entries:
        marks[entry.verdicts.environment, entry.series].append(_change(timeline, entry))
    for doubt in timeline.doubts:
        marks[doubt.verdicts.environment, doubt.series].append(_doubt(timeline, doubt))
    gaps: dict[tuple[Track, str], dict[int, str]] = defaultdict(dict)
    for track, by_revision in timeline.gaps.items():
        for at, by_key in by_revision.items():
            for key, gap in by_key.items():
                gaps[track, key][at] = f"{gap.status}: {gap.reason}"
    files = operators(timeline)
    by_file: dict[str, list[object]] = defaultdict(list)
    for track in numbers:
        for series in numbers[track]:
            points, levels = timeline.points[track].get(series, {}), _drawn_levels(timeline, track, series)
            by_file[files[operator_of(series.case)]].append(
                _identity(timeline, track, series)
                | {
                    "changes": marks.get((track.environment, series), []),
                    "points": points,
                    "levels": levels,
                    "floor": rule.floor if (rule := rules.get((track, series))) else None,
                    "gaps": gaps.get((track, series.key), {}),
                    "command": _run_command(timeline, track, series, max(points or levels)),
                }
            )
    yield from by_file.items()


def _drawn_levels(timeline: Timeline, track: Track, series: Series) -> dict[int, list[float | None]]:
    """Each level with the ends of its interval, and its chain. A chain of times is laid over asv's points."""
    levels, points = timeline.levels.get((track, series), {}), timeline.points[track].get(series, {})
    if series.metric.meter.repeats_exactly:
        return {
            at: [*_short([one.value, one.value - one.reach, one.value + one.reach]), 0] for at, one in levels.items()
        }
    starts: dict[int, list[float]] = defaultdict(list)
    for at, level in levels.items():
        starts[level.chain].append(((at in points and points[at].value) or level.value) / math.exp(level.height))
    start = {chain: statistics.median(values) for chain, values in starts.items()}
    return {
        at: [*_short([start[one.chain] * math.exp(one.height + side * one.reach) for side in (0, -1, 1)]), one.chain]
        for at, one in levels.items()
    }


def _ends(timeline: Timeline, change: Change) -> dict[str, Any]:
    return {"base": timeline.position[change.verdicts.base], "head": timeline.position[change.verdicts.head]}


def _change(timeline: Timeline, entry: Entry) -> dict[str, Any]:
    ends = _ends(timeline, entry)
    has_commits_between = ends["head"] - ends["base"] > 1 or ends["head"] in timeline.after_a_gap
    verbs = ("compare", "bisect") if has_commits_between and entry.state is not State.IMPROVED else ("compare",)
    commands = [sentences.command(timeline, verb, entry) for verb in verbs]
    if entry.state is State.OPEN and timeline.newest_built is not None:
        commands.append(sentences.command(timeline, "compare", entry, timeline.revisions[timeline.newest_built].hash))
    explained = None if entry.is_wrong else timeline.explanation(entry)
    now = sentences.now(timeline, entry)
    return ends | {
        "verdict": Verdict.BROKEN if entry.is_wrong else entry.result.verdict,
        "state": sentences.state(entry),
        "isOpen": entry.state is State.OPEN,
        "text": "another output" if entry.is_wrong else sentences.change(entry.result),
        "remark": f"{now} {sentences.standing(timeline, entry)}".strip(),
        "cause": explained and [explained.explanation.summary_and_remedy, links.explanation_page(explained.name)],
        "commands": list(dict.fromkeys(commands)),
    }


def _doubt(timeline: Timeline, doubt: Change) -> dict[str, Any]:
    return _ends(timeline, doubt) | {
        "verdict": Verdict.UNSURE,
        "state": "unsure" if doubt.result.verdict is Verdict.UNSURE else "in doubt",
        "isOpen": False,
        "text": str(sentences.figure(doubt.result)),
        "remark": sentences.doubt(doubt),
        "commands": [sentences.settling_command(timeline, doubt)],
    }


def _run_command(timeline: Timeline, track: Track, series: Series, at: int) -> str:
    is_large = series.case in catalog.CASES and catalog.CASES[series.case].suite is Suite.LARGE
    variant = timeline.variants.get(track.environment)
    options = [
        *(["--suite", "large"] if is_large else []),
        *(["--variant", variant.name] if variant and variant.name else []),
        *phrases.condition_options(Conditions(series.device, series.dtype)),
    ]
    revision = timeline.revisions[at].name
    return shlex.join(["opperf", "run", revision, "--op", series.case, "--metric", series.metric, *options])


def _revision_files(timeline: Timeline, numbers: Numbers) -> Iterator[tuple[str, object]]:
    """A revision has asv's values, the paired levels, and the series that its build lacks."""
    values: list[dict[int, float | None]] = [{} for _ in timeline.revisions]
    levels: list[dict[int, list[float]]] = [{} for _ in timeline.revisions]
    absent: list[list[int]] = [[] for _ in timeline.revisions]
    for track, by_series in numbers.items():
        for series, number in by_series.items():
            for at, point in timeline.points[track].get(series, {}).items():
                values[at][number] = point.value
            for at, level in timeline.levels.get((track, series), {}).items():
                levels[at][number] = [float(f"{part:.7g}") for part in level]
        by_key = {series.key: number for series, number in by_series.items()}
        for at, gaps in timeline.gaps.get(track, {}).items():
            absent[at] += [by_key[key] for key, gap in gaps.items() if gap.status is Status.SKIPPED and key in by_key]
    for at, commit in enumerate(timeline.revisions):
        yield f"rev-{commit.hash[:8]}", {"values": values[at], "levels": levels[at], "absent": absent[at]}


def _pair_name(timeline: Timeline, pairing: Pairing) -> str:
    return f"pair-{timeline.revisions[pairing.base].hash[:8]}-{timeline.revisions[pairing.head].hash[:8]}"


def _pair_files(timeline: Timeline, numbers: Numbers) -> Iterator[tuple[str, object]]:
    """For each series of two revisions that have met: its latest verdict, and the figures of a `Pairing`."""
    by_name: dict[str, list[Pairing]] = defaultdict(list)
    for pairing in timeline.pairings:
        by_name[_pair_name(timeline, pairing)].append(pairing)
    for name, pairings in by_name.items():
        rows = {}
        for pairing in pairings:
            known = numbers.get(pairing.track, {})
            for series, verdict, figures in zip(
                pairing.series, pairing.verdicts, pairing.figures.tolist(), strict=True
            ):
                if series in known:
                    rows[known[series]] = [_VERDICT_CODES[verdict], *_short(figures)]
        yield name, rows


def _short(figures: Sequence[float]) -> list[float | None]:
    return [None if math.isnan(value) else float(f"{value:.4g}") for value in figures]


def _script(folder: Path, name: str, content: object) -> None:
    (folder / f"{name}.js").write_bytes(b'opperf.receive("%s",%s);\n' % (name.encode(), msgspec.json.encode(content)))
