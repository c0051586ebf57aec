"""The entry point: finds the command, and turns every failure into a message and an exit code."""

import gc
import importlib
import io
import signal
import sys
import traceback
from collections import Counter
from typing import Any, TextIO

import click

from opperf_lib import __version__
from opperf_lib.errors import INTERRUPTED, BadInput, CannotMeasure, OpperfError, explain, suggestion

# Imported on demand, so that a command pays only for its own libraries.
_BY_QUESTION = {
    "Is this build worse than that one?": {"compare": "two_builds", "sweep": "sweep", "merge": "two_builds"},
    "Why, since when, and what can I do?": {"explain": "explain", "bisect": "two_builds", "tune": "tune"},
    "What has got worse over a history?": {
        "init": "init",
        "track": "workspace",
        "status": "workspace",
        "serve": "workspace",
    },
    "What does one build do?": {"run": "one_build", "list": "one_build", "coverage": "one_build", "classic": "classic"},
}
_MODULES = {name: module for commands in _BY_QUESTION.values() for name, module in commands.items()}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for question, names in _BY_QUESTION.items():
            formatter.write(f"\n{question}\n")
            with formatter.indentation():
                formatter.write_dl([(f"{one:8}", self.get_command(ctx, one).get_short_help_str(88)) for one in names])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in _MODULES:
            ctx.fail(f'no command "{cmd_name}".{suggestion(cmd_name, _MODULES)}')
        # Imports leave no garbage, and looking for it, then and at exit, takes a quarter of a short command's time.
        gc.disable()
        module = importlib.import_module(f"opperf_lib.cli.{_MODULES[cmd_name]}")
        gc.freeze()
        gc.enable()
        command: click.Command = getattr(module, f"{cmd_name}_command")
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if command:
            rest = _with_script_arguments(rest)
            _warn_of_repeats(command, rest)
        return name, command, rest


def _with_script_arguments(words: list[str]) -> list[str]:
    """All that follows `--` is the script's, and click would take it for builds."""
    end = words.index("--") if "--" in words else len(words)
    if not any(word.partition("=")[0] == "--script" for word in words[:end]):
        return words
    return [*words[:end], *(f"--arguments={word}" for word in words[end + 1 :])]


def _warn_of_repeats(command: click.Command, arguments: list[str]) -> None:
    """Someone who gives --dtype twice most likely wants the two compared."""
    typed = Counter(word.partition("=")[0] for word in arguments)
    for option in command.params:
        takes_one = isinstance(option, click.Option) and not (option.multiple or option.is_flag)
        if takes_one and sum(typed[flag] for flag in option.opts) > 1:
            flag = option.opts[-1]
            of_head = flag.replace("--", "--head-")
            hint = ""
            if flag in ("--device", "--dtype", "--threads"):
                hint = f" To compare two, give {of_head} to `opperf compare`."
            click.echo(f"opperf: {flag} is given more than once, and only the last counts.{hint}", err=True)


class _Unread(io.FileIO):
    """Output that its reader may have stopped reading, as `head` does. The work and its exit code still count."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            return len(data)


def _forgiving(stream: TextIO) -> TextIO:
    buffer = io.BufferedWriter(_Unread(stream.fileno(), "w", closefd=False))
    return io.TextIOWrapper(buffer, stream.encoding, errors="replace", line_buffering=True)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="opperf")
def opperf() -> None:
    """Find performance regressions in MXNet's operators, and in your models and scripts.

    A BUILD is a release (1.9.1), a git revision, a wheel, a folder that holds mxnet/, or
    "installed". Exit codes: 0 fine, 1 worse or broken, 2 bad input, 3 could not measure.
    """


def _interrupt(*_: Any) -> None:
    raise KeyboardInterrupt


def main() -> None:
    signal.signal(signal.SIGTERM, _interrupt)
    if sys.platform != "linux":
        advice = "Use a Linux machine, container or WSL."
        sys.exit(_fail(f"opperf measures on Linux only, and this is {sys.platform}. {advice}", CannotMeasure.exit_code))
    sys.stdout, sys.stderr = _forgiving(sys.stdout), _forgiving(sys.stderr)
    try:
        code = opperf.main(prog_name="opperf", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        code = BadInput.exit_code
    except (click.Abort, KeyboardInterrupt):
        code = _fail("interrupted.", INTERRUPTED)
    except (OpperfError, OSError) as error:
        code = _fail(explain(error), getattr(error, "exit_code", OpperfError.exit_code))
    except Exception:  # Python would exit 1, which here means a regression
        traceback.print_exc()
        code = _fail("an internal error stopped this command. Please report it.", OpperfError.exit_code)
    sys.exit(code)


def _fail(message: str, code: int) -> int:
    click.echo("opperf: " + "".join(one if one.isprintable() or one == "\n" else " " for one in message), err=True)
    return code
