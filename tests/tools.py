"""The programs that some tests run."""

import os

import pytest

from harness.programs import find_program


def tool(name):
    """The program's path. Without it the test skips, except in CI."""
    try:
        return find_program(name)
    except FileNotFoundError as error:
        give_up = pytest.fail if os.environ.get("VOXTUNE_TESTS_NEED_TOOLS") else pytest.skip
        return give_up(str(error))
