"""Kills `opperf track` and `asv run` at random moments, and checks that nothing is lost."""

import contextlib
import os
import random
import subprocess
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from opperf_lib.archive import note_files, results, verdict_files
from validation.commands import PROGRAMS, call, workspace
from validation.stand_ins.repository import MxnetShaped

_KILLS = 50
_MARK = "OPPERF_KILL_TEST"
CASES = '[[case]]\noperator = "relu"\nlabel = "mid"\ninputs = { data = [512, 512] }\nbackward = false\n'


def at_random_moments(scratch: Path) -> Iterator[str]:
    """The cache starts empty, so that downloads and compiles are hit too."""
    repository = MxnetShaped(scratch)
    repository.slow_down("relu", 0.5)
    folders = [small_workspace(scratch / "releases"), small_workspace(scratch / "source", "--repo", repository.path)]
    cache, moments = str(scratch / "cache"), Counter[str]()
    while moments.total() < _KILLS:
        folder = random.choice(folders)
        command = random.choice([("opperf", "track", "ALL")] * 4 + [("asv", "run", "ALL"), ("asv", "publish")])
        after = random.choice(("", "Measuring", "Measuring", "against", "Publishing")) if "track" in command else ""
        seconds = random.uniform(0, 0.5) if after else random.uniform(0.5, 2.5 if "publish" in command else 9)
        if last_words := kill_and_check(folder, command, seconds, after, OPPERF_CACHE=cache):
            moments[last_words] += 1
        elif folder == folders[1] and command[0] == "opperf":  # finished: give it more to do
            repository.slow_down("sqrt", random.random())
    yield f"{_KILLS} kills, nothing lost and no process left; the last word printed: {dict(moments)}"
    for folder in folders:
        yield call("opperf", "track", "1", cwd=folder, OPPERF_CACHE=cache).stdout.splitlines()[-2]


def small_workspace(folder: Path, *options: object) -> Path:
    workspace(folder, *options, suite=None, cases=["cases.toml"], pairs=6, track_pairs=4)
    (folder / "cases.toml").write_text(CASES)
    return folder


def kill_and_check(
    folder: Path, command: Sequence[str], seconds: float, after: str = "", **variables: str
) -> str | None:
    """What it was doing when it was killed, or None if it had finished by then.

    The `seconds` count from when it prints `after`.
    """
    before, log = _stored(folder), folder / "log"
    had_site = (folder / ".asv/html/index.html").exists()
    with log.open("w") as output:
        environment = os.environ | variables | {_MARK: str(folder), "PYTHONUNBUFFERED": "1"}
        driver = subprocess.Popen(
            [*PROGRAMS[command[0]], *command[1:]], cwd=folder, env=environment, stdout=output, stderr=output
        )
    while driver.poll() is None and after not in log.read_text():
        time.sleep(0.01)
    with contextlib.suppress(subprocess.TimeoutExpired):
        assert driver.wait(seconds) == 0, log.read_text()
        return None
    driver.kill()
    driver.wait()
    deadline = time.monotonic() + 5
    while left := _survivors(folder):
        assert time.monotonic() < deadline, f"these outlived their driver: {left}"
        time.sleep(0.05)
    assert before <= _stored(folder), f"lost: {before - _stored(folder)}"
    assert not had_site or all((folder / ".asv/html" / name).exists() for name in ("index.html", "data/site.js"))
    said = log.read_text().split("\n")[-2:]
    return (
        "asv" if command[0] == "asv" else "judging" if "against" in said[0] else said[0].partition(" ")[0] or "starting"
    )


def _stored(folder: Path) -> set[object]:
    """Reads every file of the history, so that a damaged one raises."""
    where = folder / "results"
    measurements = map(results.read_measurement, results.result_files(where))
    return {
        *(
            (one.commit, series)
            for one in measurements
            for series, point in one.points.items()
            if point.value is not None
        ),
        *((one.base, one.head, one.judged_at) for one in verdict_files.all_verdicts(where)),
        *(notes.commit for _, notes in note_files.all_notes(where)),
        *results.listed_series(where),
    }


def _survivors(folder: Path) -> list[bytes]:
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if f"{_MARK}={folder}\0".encode() in (process / "environ").read_bytes():
                found.append((process / "cmdline").read_bytes())
    return found
