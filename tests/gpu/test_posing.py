"""Runs tests/posed on a CPU that poses as each card. A pose lasts for its process's life, so each has its own."""

import os
import subprocess
import sys

import pytest

from harness.posing import CARDS, posing_variables
from tests import stand_in_driver
from voxtune_common.hardware.machine import Version
from voxtune_common.hardware.torch_build import installed_torch


@pytest.mark.slow
@pytest.mark.parametrize("card", CARDS)
def test_whole_jobs_and_their_fallbacks_on_a_posing_card(card, tmp_path, pytestconfig):
    if sys.platform != "linux" or not installed_torch().has_kernels_for(Version(*CARDS[card].capability)):
        pytest.skip("The posing device needs the pinned CUDA build of torch for Linux")
    driver = stand_in_driver.StandInDriver(tmp_path / "driver")
    driver.install(stand_in_driver.CARDS[CARDS[card].name])
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "--tb=short", f"--basetemp={tmp_path / 'run'}", "tests/posed"],
        cwd=pytestconfig.rootpath,
        env=os.environ | driver.environment | posing_variables(card),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
