import shlex

import click
import pytest
from click.testing import CliRunner

from opperf_lib.cli import main

pytestmark = pytest.mark.no_mxnet
CONTEXT = click.Context(main.opperf)
COMMANDS = [name for name in main.opperf.list_commands(CONTEXT) if name != "classic"]  # that one has OpPerf's help


def help_of(*words):
    return CliRunner().invoke(main.opperf, [*words, "--help"]).output


@pytest.mark.parametrize("name", COMMANDS)
def test_a_commands_help_starts_with_an_example_that_it_takes(name):
    example = shlex.split(help_of(name).splitlines()[0])
    assert example[:3] == ["Example:", "opperf", name]
    assert main.opperf.get_command(CONTEXT, name).make_context(name, example[3:]).params


def test_options_come_by_topic_and_those_of_one_side_are_explained_once():
    text = help_of("compare")
    assert text.index("Conditions:") < text.index("--threads N") < text.index("Judging:") < text.index("--jobs N")
    assert "--base-dtype" not in text
    assert "Put --base- or --head- before device, dtype, threads" in text


def test_the_commands_come_under_the_questions_that_they_answer():
    text = help_of()
    assert text.index("worse than that one?") < text.index("  compare ") < text.index("Why") < text.index("  explain ")
