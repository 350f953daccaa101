import pytest

from tests.stand_in_driver import StandInDriver
from voxtune_common.hardware.machine import Version
from voxtune_common.hardware.torch_build import installed_torch


def new_driver(tmp_path_factory):
    build = installed_torch()
    if not build.has_kernels_for(Version(7, 5)) or build.has_kernels_for(Version(6, 1)):
        pytest.skip("Needs a CUDA build of torch without Pascal kernels, such as the default one on Linux")
    return StandInDriver(tmp_path_factory.mktemp("driver") / "lib")
