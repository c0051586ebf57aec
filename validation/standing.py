"""Whether `track` tells truly how each regression stands: on planted histories, and against fresh comparisons."""

import json
import math
import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from opperf_lib.archive import stored_standings
from opperf_lib.archive.standings import Entry, State
from opperf_lib.builds.releases import release_build
from opperf_lib.workspace.workspace import Workspace
from validation.commands import call, report, workspace
from validation.stand_ins.wheels import small_wheel

# A call of one element takes microseconds, so the planted wait is nearly all of its time, and the truth is known.
# It counts processor time: a wait by the clock would not grow with the load, as real work does.
_SECONDS = 0.001
_WAITING = """
def _wait_in(name, seconds):
    import time
    original = getattr(nd, name)

    def waiting(*args, **kwargs):
        end = time.thread_time() + seconds
        result = original(*args, **kwargs)
        nd.waitall()
        while time.thread_time() < end:
            pass
        return result

    setattr(nd, name, waiting)
"""
# An operator's story, its time in each revision, and the states that its entries must end in.
_STORIES = {
    "relu": ("many small recoveries", (1, 1.2, 1.164, 1.129, 1.095, 1.062, 1.031, 1), ["fixed"]),
    "sqrt": ("a partial fix", (1, 1, 3, 3, 1.5, 1.5, 1.5, 1.5), ["partly recovered"]),
    "exp": ("a fix and a relapse", (1, 2, 2, 1, 1, 1, 1.6, 1.6), ["fixed", "open"]),
    "tanh": ("a slow drift", tuple(1.03**step for step in range(8)), ["open"]),
}
_REVISIONS = 8


def planted_at_once(scratch: Path) -> Iterator[str]:
    yield from _planted(scratch, runs_after=[_REVISIONS - 1])


def planted_run_by_run(scratch: Path) -> Iterator[str]:
    yield from _planted(scratch, runs_after=list(range(1, _REVISIONS)))


def _planted(scratch: Path, runs_after: list[int]) -> Iterator[str]:
    folder = scratch / "perf"
    for at in range(_REVISIONS):
        _add_wheel(scratch / "wheels", at)
        if at == 0:
            workspace(folder, "--wheels", scratch / "wheels", suite=None, pairs=8, cases=["cases.toml"])
            entries = (
                f'[[case]]\noperator = "{name}"\nlabel = "planted"\ninputs = {{ data = [1] }}\n' for name in _STORIES
            )
            (folder / "cases.toml").write_text("\n".join(entries))
        if at in runs_after:
            call("opperf", "track", "--metric", "time_forward", "-o", "track.json", cwd=folder)
    still_open = json.loads((folder / "track.json").read_text())["open"]
    for name, (story, times, expected) in _STORIES.items():
        # A drift that was found early has grown since, and is open all the same.
        states = [
            str(one.standing or one.state).replace("grown", "open")
            for one in _alarms(folder)
            if one.result.operator == name
        ]
        figures = [
            f"now {one['now']:.3f} against {one['base']}, in truth {times[-1] / times[int(one['base'][2:])]:.3f}"
            for one in still_open
            if one["case"].startswith(f"{name}/")
        ]
        yield f"{story}: {', '.join(states)} ({'right' if states == expected else 'WRONG'}). {'; '.join(figures)}"


def _add_wheel(folder: Path, at: int) -> None:
    package = release_build("1.9.1").package
    waits = "".join(f"_wait_in({name!r}, {times[at] * _SECONDS})\n" for name, (_, times, _) in _STORIES.items())
    module = (
        f"__path__ = [{str(package)!r}]\nexec(compile(open(__path__[0] + '/__init__.py').read(), 'mxnet', 'exec'))\n"
    )
    small_wheel(folder, f"mxnet-3.{at}", files={"mxnet/__init__.py": module + _WAITING + waits})


def _alarms(folder: Path) -> list[Entry]:
    space = Workspace.require(folder)
    entries = stored_standings.read(space.results_dir, space.history, ())
    return [entry for entry in entries if entry.state is not State.IMPROVED and not entry.is_broken]


def against_fresh_comparisons(scratch: Path) -> Iterator[str]:
    """Of the releases tracked in the workspace that OPPERF_TRACKED names, or else of a new one."""
    folder = Path(os.environ.get("OPPERF_TRACKED") or workspace(scratch / "releases"))
    if not (folder / "results").exists():
        call("opperf", "track", cwd=folder)
    names = {commit.hash: commit.name for commit in Workspace.require(folder).history}
    by_ends: dict[tuple[str, str], list[Entry]] = defaultdict(list)
    for entry in _alarms(folder):
        by_ends[names[entry.verdicts.base], names[(entry.check or entry).verdicts.head]].append(entry)
    for ends, entries in by_ends.items():
        options = {("--op", one.series.case) for one in entries} | {("--metric", one.series.metric) for one in entries}
        fresh = report("compare", *ends, *(word for option in options for word in option), cwd=folder)
        found = {(one["case"], one["metric"]): one for one in fresh["results"]}
        errors = []
        for entry in entries:
            result = found[entry.series.case, entry.series.metric]
            if entry.now and result["ratio"]:
                errors.append(abs(math.log(entry.now / result["ratio"])))
            if _contradicts(result["verdict"], entry):
                check = entry.check or entry
                yield (
                    f"CONTRADICTED{', as the site warns' if check.is_slight else ''}: {entry.series.key} is "
                    f"{entry.standing or entry.state} at {check.result.ratio:.3f} {check.result.size_interval}, "
                    f"and {result['verdict']} at {result['ratio']:.3f} {result['interval_95']}"
                )
        close = sum(error < math.log(1.1) for error in errors)
        yield f"{ends[0]} to {ends[1]}: {len(entries)} entries; {close} of {len(errors)} open ones within 10% of the fresh ratio"


def _contradicts(verdict: str, entry: Entry) -> bool:
    if entry.state is State.FIXED:
        return verdict == "worse"
    return verdict == "better" or (verdict == "same" and entry.standing != "unsure")
