"""Runs the programs that make builds, so that none of them outlives the driver."""

import functools
import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from opperf_lib.system import deadline, host

# A build tool's children would go on compiling, so a shell stays behind to end the whole group.
_SUPERVISOR = 'trap "kill -KILL 0" TERM; "$@" & wait $!'


def run_logged(
    command: Sequence[str | Path], log_file: Path, env: Mapping[str, str] | None = None, cwd: Path | None = None
) -> bool:
    """Whether the command succeeded. What it prints is added to `log_file`."""
    log_file.parent.mkdir(parents=True, exist_ok=True)
    with (
        log_file.open("ab") as output,
        subprocess.Popen(
            ["/bin/sh", "-c", _SUPERVISOR, "sh", *command],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            env=os.environ | dict(env or {}),
            cwd=cwd,
            start_new_session=True,
            preexec_fn=functools.partial(host.die_with_parent, os.getpid(), signal.SIGTERM),
        ) as process,
    ):
        try:
            return process.wait(deadline.timeout()) == 0
        except subprocess.TimeoutExpired:
            raise deadline.OutOfTime from None
        finally:
            process.terminate()


def log_tail(log_file: Path, lines: int) -> str:
    with log_file.open("rb") as stream:
        stream.seek(max(0, log_file.stat().st_size - 400 * lines))
        text = stream.read().decode(errors="replace")
    return "\n".join(f"    {line[:300]}" for line in text.strip().splitlines()[-lines:])
