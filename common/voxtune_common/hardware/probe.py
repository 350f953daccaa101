"""The one probe that every service uses."""

import os
import platform
from collections.abc import Mapping
from dataclasses import replace

from voxtune_common.hardware.host import probe_host
from voxtune_common.hardware.machine import Device, DeviceKind, GpuFault, Host, Machine, System, Version
from voxtune_common.hardware.nvidia import read_nvidia
from voxtune_common.hardware.torch_build import (
    TorchBuild,
    by_rebuilding_the_image,
    by_this_python,
    installed_torch,
    why_unusable,
)
from voxtune_common.hardware.visibility import visible_devices

# Before it, MPS refuses a convolution whose output is over 65,536 long, as every vocoder's is.
_OLDEST_MACOS_FOR_MPS = Version(15, 1)


def probe() -> Machine:
    """This machine as it is now. It may block for a second while the driver wakes, so call it from a thread."""
    host = probe_host()
    if host.system is System.MACOS:
        return mac_machine(host, installed_torch(), platform.machine(), platform.mac_ver()[0])
    return nvidia_machine(host, installed_torch(), os.environ)


def nvidia_machine(host: Host, torch: TorchBuild | None, environment: Mapping[str, str]) -> Machine:
    report = read_nvidia(host)
    visible, faults = visible_devices(report.cards, environment)
    capabilities = [card.capability for card in visible]
    how = by_rebuilding_the_image if environment.get("VOXTUNE_IN_IMAGE") else by_this_python
    cards = [
        card.with_fault(why_unusable(card.capability, torch, report.driver, capabilities, how)) for card in visible
    ]
    faults += [report.fault] if report.fault else []
    return Machine(host, (*cards, cpu_device(host)), torch.version if torch else "", report.driver).with_faults(faults)


def mac_machine(host: Host, torch: TorchBuild | None, processor: str, release: str) -> Machine:
    machine = Machine(host, (cpu_device(host),), torch.version if torch else "")
    if processor != "arm64":
        return machine.with_faults(
            [GpuFault("MPS needs Apple silicon and an arm64 Python", "on Apple silicon, install one")]
        )
    if tuple(map(int, release.split("."))) < _OLDEST_MACOS_FOR_MPS:
        cause = f"MPS needs macOS {_OLDEST_MACOS_FOR_MPS} or later for convolutions over audio, and this is {release}"
        return machine.with_faults([GpuFault(cause, "update macOS")])
    # Metal lets a process keep two thirds to three quarters of the memory resident.
    total = host.memory_bytes * 2 // 3
    free = min(total, host.free_memory_bytes)
    gpu = Device(f"mps-{host.name}", DeviceKind.MPS, "Apple GPU", total, free, unified_memory=True)
    return replace(machine, devices=(gpu, *machine.devices))


def cpu_device(host: Host) -> Device:
    return Device(f"cpu-{host.name}", DeviceKind.CPU, "CPU", host.memory_bytes, host.free_memory_bytes)
