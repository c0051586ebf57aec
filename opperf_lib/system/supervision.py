"""Starts, hears and ends a process that may crash, hang or print at any time.

It needs only the standard library, because `classic` uses it beside the user's own MXNet.
"""

import contextlib
import os
import re
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from multiprocessing.connection import Connection, Pipe
from typing import IO

from opperf_lib.system import deadline, host

EXIT_SECONDS = 30
_LAST_BYTES = 20_000
_LONGEST_LINE = 300


class Supervised:
    """A process whose last argument is the number of its end of `connection`.

    With `capture`, what it prints is kept for `last_words`, and not shown.
    """

    def __init__(self, command: Sequence[str], variables: Mapping[str, str], *, capture: bool = True) -> None:
        self._printed = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        self.connection, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [*command, str(theirs.fileno())],
                env=variables,
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=self._printed if capture else None,
                stderr=self._printed if capture else None,
                start_new_session=True,  # Ctrl-C is the caller's to handle
            )
        self.pid = self._process.pid

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def kill(self) -> None:
        """SIGTERM has the keeper of a measuring process kill it, with all that it has started."""
        self._process.terminate()

    def exit_code(self, patience: float = EXIT_SECONDS) -> int:
        """Kills the process if it has not ended after this many seconds."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            return self._process.wait(patience)
        self.kill()
        with contextlib.suppress(subprocess.TimeoutExpired):
            return self._process.wait(EXIT_SECONDS)
        self._process.kill()
        return self._process.wait()

    def close(self) -> None:
        self.exit_code(patience=0)
        self.connection.close()
        self._printed.close()

    def forget_printed(self) -> None:
        self._printed.truncate(0)

    def last_words(self, preferred: re.Pattern[str] | None = None) -> str:
        """The last line that it printed before any stack trace, or the last that starts as `preferred` does."""
        lines = tail(self._printed).split("Stack trace")[0].splitlines()
        said = [line.strip() for line in lines if line.strip()]
        chosen = [line for line in said if preferred and preferred.match(line)] or said
        return chosen[-1][:_LONGEST_LINE] if chosen else "it printed nothing"

    def ending(self, exit_code: int) -> str:
        """How it ended, or a fork of it did, that should not have."""
        killed = exit_code == -signal.SIGKILL
        return host.ending(exit_code) + ("" if killed else f": {self.last_words()}")


def tail(printed: IO[bytes]) -> str:
    printed.seek(max(0, os.fstat(printed.fileno()).st_size - _LAST_BYTES))
    return printed.read().decode(errors="replace").strip()


def receive(connection: Connection, seconds: float) -> object:
    """Raises `TimeoutError` if nothing comes in time, and `EOFError` or `OSError` if the other end is gone."""
    if not connection.poll(min(seconds, deadline.seconds_left())):
        deadline.check()
        raise TimeoutError
    return connection.recv()
