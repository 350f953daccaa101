"""Lists the cards as torch sees them, for a machine without nvidia-ml-py, which the probe needs."""

import os
import sys

import torch

from voxtune_common.hardware.host import probe_host
from voxtune_common.hardware.machine import Device, DeviceKind, GpuFault, Machine, Version
from voxtune_common.hardware.messages import machine_message
from voxtune_common.hardware.torch_build import installed_torch, why_unusable
from voxtune_common.worker import pipes


def torch_card(number: int) -> Device:
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    name_for_children = visible.split(",")[number].strip() if visible else str(number)
    index = int(name_for_children) if name_for_children.isdecimal() else number
    (free, total), capability = torch.cuda.mem_get_info(number), Version(*torch.cuda.get_device_capability(number))
    card = Device(
        name_for_children, DeviceKind.CUDA, torch.cuda.get_device_name(number), total, free, capability, index
    )
    return card.with_fault(why_unusable(capability, installed_torch()))


def main() -> None:
    cards = tuple(map(torch_card, range(torch.cuda.device_count() if torch.cuda.is_available() else 0)))
    faults = [] if cards else [GpuFault(f"torch {torch.__version__} finds none")]
    machine = Machine(probe_host(), cards, str(torch.__version__)).with_faults(faults)
    sys.stdout.buffer.write(pipes.encode(machine_message(machine)))
    sys.stdout.flush()
    # Unloading torch takes seconds.
    os._exit(0)


if __name__ == "__main__":
    main()
