"""A GPU that the user describes, such as one to rent."""

import re

from voxtune.errors import InvalidInput
from voxtune.v1.hardware_pb2 import DescribedGpu
from voxtune_common.hardware.machine import GIB, Device, DeviceKind, Version
from voxtune_common.hardware.torch_build import PUBLISHED_BUILDS, TorchBuild, why_unusable

# The driver and error correction take up to a sixteenth: a T4 is sold as 16 GB and reports 15,360 MiB.
USABLE_SHARE = 15 / 16
_LARGEST_GIB = 1024
_WHERE = "`nvidia-smi --query-gpu=name,memory.total,compute_cap --format=csv` prints it, and the data sheet has it."


def described_device(gpu: DescribedGpu) -> Device:
    if not gpu.vram_gib > 0:
        raise InvalidInput(f"A described GPU needs its memory in GiB, such as --vram 16. {_WHERE}")
    if gpu.vram_gib > _LARGEST_GIB:
        raise InvalidInput(
            f"--vram is in GiB, and no card has {gpu.vram_gib:g}. For MiB, use {gpu.vram_gib / 1024:.3g}."
        )
    capability = re.fullmatch(r"([1-9]|[12][0-9])(?:[.,]([0-9]))?", gpu.capability.strip())
    if not capability:
        given = f", not {gpu.capability!r}" if gpu.capability else ""
        raise InvalidInput(f"A described GPU needs its compute capability, such as --capability 7.5{given}. {_WHERE}")
    total = round(gpu.vram_gib * GIB)
    version = Version(int(capability[1]), int(capability[2] or 0))
    name = gpu.name.strip() or "the described GPU"
    return Device("described", DeviceKind.CUDA, name, total, int(total * USABLE_SHARE), version)


def described_reason(device: Device, torch: TorchBuild | None) -> str:
    """With the build of torch that the card needs, if that is not the one here or, without one, the usual one."""
    reason = "as described, less a sixteenth of its memory for the driver"
    fault = why_unusable(device.capability, torch or PUBLISHED_BUILDS[0])
    return f"{reason}. Note that {fault.as_sentences()}" if fault else reason
