"""A command's help: an example first, and then its options by topic."""

from collections.abc import Callable
from typing import Any

import click

from opperf_lib.api import keywords

_OF_ONE_SIDE = ("base_", "head_")
_TOPICS = {
    "Which cases": keywords.OfCases.__optional_keys__ - keywords.OfModels.__optional_keys__,
    "Your models and scripts": keywords.OfModels.__optional_keys__,
    "Which metrics": keywords.OfMetrics.__optional_keys__,
    "Sources and packages": keywords.OfRepository.__optional_keys__ | keywords.OfEnvironment.__optional_keys__,
    "Conditions": keywords.OfConditions.__optional_keys__,
    "Judging": keywords.OfRules.__optional_keys__ | {"least_agreement", "fail_on"},
    "Output": {"outputs", "format_name"},
}


class _Command(click.Command):
    def __init__(self, *args: Any, example: str, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._example = example

    def format_help(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        formatter.write(f"Example: opperf {self.name} {self._example}".rstrip() + "\n\n")
        super().format_help(ctx, formatter)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        rows: dict[str, list[tuple[str, str]]] = {topic: [] for topic in ("Options", *_TOPICS)}
        for option in (one for one in self.get_params(ctx) if isinstance(one, click.Option)):
            if (row := option.get_help_record(ctx)) and not str(option.name).startswith(_OF_ONE_SIDE):
                rows[next((topic for topic, names in _TOPICS.items() if option.name in names), "Options")].append(row)
        for topic in filter(rows.get, rows):
            with formatter.section(topic):
                formatter.write_dl(rows[topic])
        if names := [one.opts[0].removeprefix("--head-") for one in self.params if str(one.name).startswith("head_")]:
            with formatter.section("One side alone"):
                formatter.write_text(f"Put --base- or --head- before {', '.join(names)}; as in --head-threads 2.")


def command(name: str, example: str) -> Callable[[Callable[..., Any]], click.Command]:
    """`example` is what follows the command's name."""
    return click.command(name, cls=_Command, example=example)
