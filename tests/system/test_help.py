"""`--help` of every command."""

import shlex

import pytest
from typer.testing import CliRunner

from tests.manual import check_usage, command_paths
from voxtune.cli.app import app
from voxtune.cli.help import EXAMPLES, TASKS


def help_of(path):
    return CliRunner().invoke(app, [*path.split(), "--help"], prog_name="voxtune").output


def test_each_command_stands_under_one_task():
    listed = [name for names in TASKS.values() for name in names]
    assert sorted(listed) == sorted(path for path in command_paths() if len(path.split()) == 1)
    assert "Use a model:\n  say " in help_of("")


def test_no_example_is_of_a_command_that_is_gone():
    assert EXAMPLES.keys() == set(command_paths())


@pytest.mark.parametrize("path", command_paths())
def test_the_help_ends_with_examples_that_the_command_takes(path):
    _, *examples = help_of(path).partition("  Example")[2].splitlines()
    assert examples
    for example in examples:
        words = shlex.split(example)
        assert words[: 1 + len(path.split())] == ["voxtune", *path.split()]
        check_usage(words[1:])
