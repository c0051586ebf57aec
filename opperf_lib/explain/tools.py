"""Finds and runs the profilers. Any of them may be missing, or not permitted."""

import contextlib
import os
import select
import shutil
import signal
import subprocess
import sysconfig
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from opperf_lib.system import deadline

_PATIENCE = 120.0


class Unavailable(Exception):
    """A kind of evidence cannot be had here. The message says why, and how to get it."""


@dataclass(frozen=True)
class Tool:
    name: str
    to_install: str
    to_permit: str

    def path(self) -> str:
        """pip puts a program beside this Python, which need not be on the PATH."""
        found = shutil.which(self.name) or shutil.which(self.name, path=sysconfig.get_path("scripts"))
        if not found:
            raise Unavailable(f"{self.name} is not installed. {self.to_install}")
        return found

    def refusal(self, printed: str) -> Unavailable:
        said = [line.strip() for line in printed.splitlines() if line.strip() not in ("", "Error:")]
        why = said[0][:120].rstrip(".:") if said else "it printed nothing"
        return Unavailable(f"{self.name} did not run ({why}). {self.to_permit}")

    def output(self, *arguments: str | Path) -> str:
        with self.started(arguments) as running:
            return running.finish()

    @contextlib.contextmanager
    def started(self, arguments: Sequence[str | Path]) -> Iterator["Running"]:
        with (
            tempfile.TemporaryFile("w+", errors="replace") as complaints,
            subprocess.Popen(
                [self.path(), *arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=complaints,
                # Otherwise perf would ask a server for every library's symbols.
                env=os.environ | {"LC_ALL": "C", "DEBUGINFOD_URLS": ""},
                text=True,
                errors="replace",
                start_new_session=True,
            ) as process,
        ):
            try:
                yield Running(self, process, complaints)
            finally:
                process.kill()


@dataclass(frozen=True)
class Running:
    tool: Tool
    process: subprocess.Popen[str]
    complaints: IO[str]

    def wait_for_line(self, sent: str = "") -> None:
        """Waits until the tool shows that it has attached."""
        assert self.process.stdin and self.process.stdout
        with contextlib.suppress(BrokenPipeError):
            os.write(self.process.stdin.fileno(), sent.encode())
        spoke, _, _ = select.select([self.process.stdout], [], [], min(_PATIENCE, deadline.seconds_left()))
        if not (spoke and self.process.stdout.readline()):
            deadline.check()
            raise self._refusal()

    def finish(self) -> str:
        """Ends its input, and returns what it printed."""
        try:
            printed, _ = self.process.communicate(timeout=min(_PATIENCE, deadline.seconds_left()))
        except subprocess.TimeoutExpired:
            deadline.check()
            raise Unavailable(f"{self.tool.name} did not finish within {_PATIENCE:g} s.") from None
        # perf ends the command that it ran, and then itself, with this signal.
        if self.process.returncode not in (0, -signal.SIGTERM):
            raise self._refusal()
        return printed

    def _refusal(self) -> Unavailable:
        self.complaints.seek(0)
        return self.tool.refusal(self.complaints.read())


PERF = Tool(
    "perf",
    "Install linux-perf (Debian), linux-tools-generic (Ubuntu) or perf.",
    "It needs `sysctl kernel.perf_event_paranoid=2` or lower, and in a container `--cap-add PERFMON`.",
)
PY_SPY = Tool("py-spy", "Run `pip install py-spy`.", "In a container it needs `--cap-add SYS_PTRACE`.")
VALGRIND = Tool("valgrind", "Install valgrind.", "")
VGDB = Tool("vgdb", "It comes with valgrind.", "")
