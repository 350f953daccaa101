"""These tests need a process that poses as a GPU from its start. tests/gpu/test_posing.py runs them in one."""

import os

import pytest

from harness.posing import CARD_VARIABLE

collect_ignore_glob = [] if CARD_VARIABLE in os.environ else ["test_*.py"]


@pytest.fixture(scope="session")
def rig(tmp_path_factory):
    from tests.training_rig import Rig

    return Rig(tmp_path_factory.mktemp("rig"), device_index=0)


@pytest.fixture
def gpu():
    """With its counts at zero, and with no planted fault left over afterwards."""
    from harness.posing.state import Device, device

    device.replays = device.pins = 0
    device.products.clear()
    device.capture_faults.clear()
    yield device
    device.before_operator, device.before_pinning = Device.before_operator, Device.before_pinning
