"""Progress and notices on stderr: a bar on a terminal, plain lines elsewhere."""

import contextlib
import logging
import threading
import time
from collections.abc import Iterator

import rich.progress
from rich.console import Console
from rich.text import Text

from opperf_lib.runner.plan import Progress

_SECONDS_BETWEEN_LINES = 30


class _Notices(logging.Handler):
    def __init__(self, console: Console) -> None:
        super().__init__()
        self._console = console

    def emit(self, record: logging.LogRecord) -> None:
        self._console.out(record.getMessage(), style="yellow" if record.levelno >= logging.WARNING else None)


class _TimeLeft(rich.progress.TimeRemainingColumn):
    def render(self, task: rich.progress.Task) -> Text:
        return Text() if task.time_remaining is None else super().render(task) + " left"


@contextlib.contextmanager
def shown() -> Iterator[Progress]:
    console = Console(stderr=True, highlight=False)
    log = logging.getLogger("opperf_lib")
    earlier = log.level, log.handlers, log.propagate
    log.setLevel(logging.INFO)
    log.handlers, log.propagate = [_Notices(console)], False
    try:
        with _bar_or_lines(console) as progress:
            yield progress
    finally:
        log.setLevel(earlier[0])
        log.handlers, log.propagate = earlier[1:]


@contextlib.contextmanager
def _bar_or_lines(console: Console) -> Iterator[Progress]:
    if not console.is_terminal:
        yield _lines(console)
        return
    columns = (
        rich.progress.TextColumn("{task.description}", markup=False),
        rich.progress.BarColumn(),
        rich.progress.TaskProgressColumn(),
        _TimeLeft(),
    )
    # Redrawn seldom, since the drawing shares its cores with what is measured.
    with rich.progress.Progress(
        *columns, console=console, transient=True, refresh_per_second=2, redirect_stdout=False
    ) as bar:
        task = bar.add_task("Preparing", total=None)

        def draw(step: str, done: int, total: int) -> None:
            if step != bar.tasks[0].description:
                bar.reset(task, description=step)  # the pace of one step says nothing of the next
            bar.tasks[0].total = total  # a total given to `update` makes it forget the pace
            bar.update(task, completed=min(done, total - 1))

        yield draw


def _lines(console: Console) -> Progress:
    last_activity, last_time = "", 0.0
    lock = threading.Lock()  # pairs report side by side

    def report(step: str, done: int, total: int) -> None:
        nonlocal last_activity, last_time
        activity = step.partition(": ")[0]  # what follows is a detail, which a log can do without
        with lock:
            if activity != last_activity or time.monotonic() > last_time + _SECONDS_BETWEEN_LINES:
                console.out(f"{activity}: {done / total:.0%}" if activity == last_activity and total > 1 else activity)
                last_activity, last_time = activity, time.monotonic()

    return report
