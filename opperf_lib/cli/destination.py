"""Hands a command's report to its user."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import click

from opperf_lib import api
from opperf_lib.report import output, terminal
from opperf_lib.report.kinds import Report

AnyReport = TypeVar("AnyReport", bound=Report)


@dataclass(frozen=True)
class Destination:
    outputs: Sequence[Path]
    format_name: str
    fail_on: Collection[str] = ()

    @classmethod
    def take_from(cls, given: dict[str, Any], fail_on: Collection[str] = ()) -> "Destination":
        """What is left in `given` is the API's."""
        return cls(given.pop("outputs"), given.pop("format_name"), fail_on)

    def deliver_from(self, work: Callable[[], AnyReport]) -> AnyReport:
        """A report without a number is delivered too, since it holds the reasons."""
        try:
            report = work()
        except api.NothingMeasured as error:
            self.deliver(error.report)
            raise
        self.deliver(report)
        return report

    def deliver(self, report: Report) -> None:
        """It is printed even if a file cannot be written, so that the work is not lost."""
        try:
            for path in self.outputs:
                output.write(report, path, self.fail_on)
                click.echo(f"Wrote {terminal.plain(str(path))}", err=True)
        finally:
            if self.format_name == "table":
                terminal.show(output.describe(report))
            else:
                click.echo(output.render(report, self.format_name, self.fail_on), nl=False)


def exit_code(report: api.Comparison | api.TrackReport, fail_on: Collection[str]) -> int:
    try:
        api.check(report, fail_on=fail_on)
    except api.CheckFailed:
        return 1
    return 0
