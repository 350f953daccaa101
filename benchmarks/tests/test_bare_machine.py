import pytest

from harness.bare_machine import run_on_bare_machine

SCRIPT = """
import benchmarks.curves, benchmarks.memory.__main__, benchmarks.tests.test_gpu_memory
import benchmarks.steps.arranged, benchmarks.steps.official, benchmarks.steps.ours
"""


@pytest.mark.slow
def test_the_gpu_benchmarks_need_neither_the_servers_nor_the_audio_libraries():
    run_on_bare_machine(SCRIPT)
