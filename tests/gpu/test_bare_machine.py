import pytest

from harness.bare_machine import run_on_bare_machine

SCRIPT = """
import tests.gpu.test_graphs
from harness.short_runs import trained
for name in ("rvc", "sovits-gpt", "sovits-gan", "sovits-flow", "whisper"):
    trained(name, 1)
"""


@pytest.mark.slow
def test_the_gpu_tests_need_neither_the_servers_nor_the_audio_libraries():
    run_on_bare_machine(SCRIPT)
