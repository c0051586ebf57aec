"""Turns the API's keywords into options, and adds those that only the command line has."""

import typing
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from keyword import iskeyword
from pathlib import Path
from typing import Any, TypeVar

import click

from opperf_lib.api import environments
from opperf_lib.api.keywords import Comparing, Option, flag_of
from opperf_lib.compare.gate import FAIL_ON
from opperf_lib.errors import suggestion
from opperf_lib.report import output
from opperf_lib.workspace.workspace import Workspace

Function = TypeVar("Function", bound=Callable[..., Any])

_FILE = click.Path(path_type=Path)


class Word(click.Choice[str]):
    """A choice in any letter case, whose refusal offers the nearest."""

    def __init__(self, words: Any) -> None:
        super().__init__([str(word) for word in words], case_sensitive=False)

    def get_invalid_choice_message(self, value: Any, ctx: click.Context | None) -> str:
        return super().get_invalid_choice_message(value, ctx) + suggestion(str(value), self.choices)


def _all_of(*options: Callable[[Function], Function]) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


def of(*sources: Any) -> Callable[[Function], Function]:
    """Each source is a class of `api.keywords`, or a function of the API whose own keywords are meant."""
    return _all_of(*(option for source in sources for option in _options_in(source)))


def _options_in(source: Any) -> Iterator[Callable[[Function], Function]]:
    defaults = {} if typing.is_typeddict(source) else source.__kwdefaults__
    for keyword, hint in source.__annotations__.items():
        side, _, shared = keyword.partition("_")
        shared += "_" if iskeyword(shared) else ""
        if option := _declared(hint):
            yield _option(keyword, option, defaults.get(keyword))
        elif side in ("base", "head") and shared and (option := _declared(Comparing.__annotations__[shared])):
            yield _option(keyword, replace(option, help=f"As {flag_of(shared)}, for {side.upper()} alone."))


def _declared(hint: object) -> Option | None:
    return next((one for one in getattr(hint, "__metadata__", ()) if isinstance(one, Option)), None)


def _option(keyword: str, option: Option, default: object = None) -> Callable[[Function], Function]:
    flag = flag_of(keyword)
    if not (option.metavar or option.choices):
        flags = f"{flag}/--no-{flag.removeprefix('--')}" if default or option.has_opposite else flag
        unset = None if option.has_opposite else bool(default)
        return click.option(flags, keyword, is_flag=True, default=unset, help=option.help)
    return click.option(
        flag,
        keyword,
        type=Word(option.choices) if option.choices else option.parse,
        metavar=option.metavar,
        multiple=option.repeats,
        default=() if option.repeats else default,
        help=f"{option.help.removesuffix('.')}; repeatable." if option.repeats else option.help,
    )


def fail_on(function: Function) -> Function:
    def of_the_workspace() -> tuple[str, ...]:
        return workspace.settings.fail_on if (workspace := Workspace.find()) else ()

    return click.option(
        "--fail-on",
        type=Word(FAIL_ON),
        multiple=True,
        default=of_the_workspace,
        help="Exit 1 on this too, beside worse and broken; repeatable. Default: that of asv.conf.json.",
    )(function)


def fail_on_for(words: Collection[str], builds: tuple[str | None, ...], given: dict[str, Any]) -> Collection[str]:
    """`main .` at the top of a checkout takes the workspace in a subfolder, and so its default too."""
    folder = None if words else environments.implied_by(builds, given).get("workspace")
    return Workspace.require(folder).settings.fail_on if folder else words


def reports(*more_formats: str) -> Callable[[Function], Function]:
    formats = (*output.FORMATS, *more_formats)

    def checked(_: click.Context, __: click.Parameter, paths: tuple[Path, ...]) -> tuple[Path, ...]:
        for path in paths:
            output.check_destination(path, formats)
        return paths

    return _all_of(
        click.option(
            "-o",
            "--output",
            "outputs",
            type=_FILE,
            metavar="FILE",
            multiple=True,
            callback=checked,
            help=f"Also write a file: {', '.join(output.endings(formats))}; repeatable.",
        ),
        click.option(
            "--format", "format_name", type=Word(["table", *formats]), default="table", help="What goes to stdout."
        ),
    )
