"""Has perf sample or count a running process, and reads its samples."""

import bisect
import contextlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from opperf_lib.explain import symbols
from opperf_lib.explain.symbols import Frame
from opperf_lib.explain.tools import PERF, Unavailable
from opperf_lib.protocol.probes import Calls, Region

# By unwinding, since releases have no frame pointers. Asking for the kernel's frames too would need privileges.
_STACKS = ("--call-graph", "dwarf,12288", "--user-callchains")
_LEAVE_NOTHING = ("--no-buildid", "--no-buildid-cache")
# perf starts this once it has attached, and stops when it ends: so its echo says that perf is ready.
_UNTIL_INPUT_ENDS = ("--", "cat")
_HEADING = re.compile(r"(?P<mode>\w*)\s+(?P<time>\d+\.\d+):\s*(?P<address>[0-9a-f]+)?")
_FRAME = re.compile(r"^\s+([0-9a-f]+) (.*) \((.*?)\)$", re.MULTILINE)


@dataclass(frozen=True)
class Sample:
    frames: tuple[Frame, ...]  # the outermost first
    address: int = 0  # that a page fault touched


def cpu_time(rate: int) -> tuple[str, ...]:
    return "-e", "cpu-clock", "-F", str(rate)


def page_faults(period: int) -> tuple[str, ...]:
    return "-e", "page-faults", "-c", str(period), "--data"


@contextlib.contextmanager
def recording(pid: int, event: Sequence[str], file: Path) -> Iterator[None]:
    options = ("-k", "CLOCK_MONOTONIC", *_STACKS, *_LEAVE_NOTHING, "--no-bpf-event", "-o", file)
    with _attached(("record", *event, *options), pid):
        yield


@contextlib.contextmanager
def counting(pid: int, event: str, file: Path) -> Iterator[None]:
    with _attached(("stat", "-e", event, "-x", ";", "-o", file), pid):
        yield


@contextlib.contextmanager
def _attached(arguments: Sequence[str | Path], pid: int) -> Iterator[None]:
    with PERF.started([*arguments, "-p", str(pid), *_UNTIL_INPUT_ENDS]) as perf:
        perf.wait_for_line("ready\n")
        yield
        perf.finish()


def read_count(file: Path) -> float:
    """A processor with two kinds of core has a line for each."""
    figures = [line.partition(";")[0] for line in file.read_text().splitlines()]
    counts = [float(figure) for figure in figures if figure.replace(".", "", 1).isdecimal()]
    if not any(counts):
        raise Unavailable("this machine has no hardware counters.")
    return sum(counts)


def read_samples(file: Path, calls: Calls, *, with_addresses: bool = False) -> list[Sample]:
    fields = "misc,time,ip,sym,dso" + (",addr" if with_addresses else "")
    return parse_samples(PERF.output("script", "-i", file, "-F", fields, "--no-inline", "--ns"), calls)


def parse_samples(script: str, calls: Calls) -> list[Sample]:
    """Only samples taken during a call count, which leaves out the forward pass before each backward one."""
    starts, samples = [start for start, _ in calls.spans], []
    for text in script.split("\n\n"):
        first_line, _, stack = text.strip("\n").partition("\n")
        if heading := _HEADING.match(first_line):
            moment = float(heading["time"])
            call = bisect.bisect_right(starts, moment) - 1
            if call >= 0 and moment <= calls.spans[call][1]:
                frames = [_frame(line[1], line[2], line[3], calls.regions) for line in _FRAME.finditer(stack)]
                frames = [symbols.KERNEL, *frames] if "K" in heading["mode"] else frames
                samples.append(Sample(tuple(filter(None, reversed(frames))), int(heading["address"] or "0", 16)))
    return samples


def region_at(address: int, regions: Sequence[Region]) -> Region | None:
    region = regions[bisect.bisect_right(regions, address, key=lambda one: one.start) - 1]
    return region if region.start <= address < region.end else None


def _frame(address: str, symbol: str, file: str, regions: Sequence[Region]) -> Frame | None:
    if file == "[unknown]":  # where the unwinding lost its way
        return None
    if file.startswith(("/tmp/perf-", "//anon")):  # perf's names for memory that no file lies behind
        region = region_at(int(address, 16), regions)
        return Frame("", symbols.library_of(region.file) if region and region.file else symbols.GENERATED)
    return Frame("" if symbol == "[unknown]" else symbols.shortened(symbol), symbols.library_of(file))
