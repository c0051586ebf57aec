"""Runs MXNet's profiler and reads its table."""

import contextlib
import re
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import mxnet as mx

_ROW = re.compile(r"(\S.*?)\s+(\d+)((?:\s+-?\d+\.\d+){3,4})\s*")


@dataclass(frozen=True)
class OperatorTime:
    """Milliseconds for an operator, kB of 1000 bytes for a device's memory."""

    count: int
    total: float
    least: float
    most: float


@contextlib.contextmanager
def running(file: Path, *, memory: bool, graphs: bool = False, sums: bool = False) -> Iterator[None]:
    """MXNet deletes the file that it is given, so that must be one of ours, never /dev/null."""
    mx.nd.waitall()
    mx.profiler.set_config(
        profile_memory=memory,
        profile_imperative=True,
        profile_symbolic=graphs,
        profile_api=False,
        aggregate_stats=sums,
        continuous_dump=False,
        filename=str(file),
    )
    mx.profiler.set_state("run")
    try:
        yield
        mx.nd.waitall()
    finally:
        mx.profiler.set_state("stop")


def profile(action: Callable[[], object], *, memory: bool = True, graphs: bool = False) -> dict[str, OperatorTime]:
    """What MXNet records during the action, by operator or by `Memory: device/number`."""
    with tempfile.TemporaryDirectory() as scratch:
        try:
            with running(Path(scratch, "trace.json"), memory=memory, graphs=graphs, sums=True):
                action()
        finally:
            table = mx.profiler.dumps(reset=True)
    return read_table(table)


def read_table(table: str) -> dict[str, OperatorTime]:
    """The rows of what `mx.profiler.dumps()` returns."""
    rows = {}
    for match in filter(None, map(_ROW.fullmatch, table.splitlines())):
        # Every release ends a row with least, most and average; memory has no total after 1.4.
        figures = [float(figure) for figure in match[3].split()]
        rows[match[1]] = OperatorTime(int(match[2]), figures[0], figures[-3], figures[-2])
    return rows
