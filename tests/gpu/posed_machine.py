import os
import sys

import pytest

from harness.posing import CARDS, posing_variables
from tests import stand_in_driver
from voxtune_common.hardware.machine import Version
from voxtune_common.hardware.torch_build import installed_torch


def posed_environment(card, folder, *python_path):
    """For processes in which both the driver and torch show the card."""
    if sys.platform != "linux" or not installed_torch().has_kernels_for(Version(*CARDS[card].capability)):
        pytest.skip("The posing device needs the pinned CUDA build of torch for Linux")
    driver = stand_in_driver.StandInDriver(folder / "driver")
    driver.install(stand_in_driver.CARDS[CARDS[card].name])
    return os.environ | driver.environment | posing_variables(card, *python_path)
