"""Runs `opperf` and `asv` as a user would."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

PROGRAMS = {"opperf": [sys.executable, "-m", "opperf_lib"], "asv": [sys.executable, "-m", "asv"]}


def in_new_python(command: list[str], cwd: Path, variables: dict[str, str]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command, cwd=cwd, env=variables, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
    )


start = in_new_python  # the tests put a quicker way in its place


def call(
    program: str, *arguments: object, cwd: Path, expect: tuple[int, ...] = (0,), **variables: str
) -> subprocess.CompletedProcess[str]:
    command = [*PROGRAMS[program], *map(str, arguments)]
    done = start(command, cwd, os.environ | variables)
    if done.returncode not in expect or "Traceback (most recent call last)" in done.stderr:
        raise AssertionError(f"{command} exited with {done.returncode}:\n{done.stdout[-3000:]}\n{done.stderr[-3000:]}")
    return done


def report(*arguments: object, cwd: Path, expect: tuple[int, ...] = (0, 1), **variables: str) -> Any:
    return json.loads(call("opperf", *arguments, "--format", "json", cwd=cwd, expect=expect, **variables).stdout)


def workspace(folder: Path, *options: object, **settings: object) -> Path:
    folder.parent.mkdir(parents=True, exist_ok=True)
    call("opperf", "init", folder, *options, cwd=folder.parent)
    configure(folder, **{"explain_seconds": 0} | settings)  # only those that ask wait for them
    return folder


def configure(folder: Path, **settings: object) -> None:
    file = folder / "asv.conf.json"
    whole = json.loads(file.read_text())
    unasked = {"sweep_seconds": 0, "long_run": False}  # only those that ask wait for them
    whole["opperf"] = unasked | whole["opperf"] | settings
    file.write_text(json.dumps(whole))
