"""Runs tests/posed on a CPU that poses as each card. A pose lasts for its process's life, so each has its own."""

import subprocess
import sys

import pytest

from harness.posing import CARDS
from tests.gpu.posed_machine import posed_environment

# The cards differ in precision, which the cleaner and most fallbacks do not take from the card.
TESTS = {"t4": ["tests/posed"], "4090": ["tests/posed", "-k", "test_jobs or after_a_cuda_error"]}


@pytest.mark.slow
@pytest.mark.parametrize("card", CARDS)
def test_whole_jobs_and_their_fallbacks_on_a_posing_card(card, tmp_path, pytestconfig):
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "--tb=short", f"--basetemp={tmp_path / 'run'}", *TESTS[card]],
        cwd=pytestconfig.rootpath,
        env=posed_environment(card, tmp_path),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.slow
def test_a_posing_process_reads_no_freed_memory_as_it_ends(tmp_path):
    spoil_what_is_freed = {"PYTHONMALLOC": "malloc", "MALLOC_PERTURB_": "165"}
    command = [sys.executable, "-c", "import torch; assert torch.ones(1, device='cuda').is_cuda"]
    subprocess.run(command, env=posed_environment("t4", tmp_path) | spoil_what_is_freed, check=True)
