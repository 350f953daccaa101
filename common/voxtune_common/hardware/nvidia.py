"""NVIDIA cards and MIG slices, through NVML. It creates no CUDA context, so asking holds no VRAM."""

from dataclasses import dataclass, replace
from typing import Any

import pynvml

from voxtune_common.hardware.machine import Device, DeviceKind, Driver, GpuFault, Host, Version

_DRIVER_FAULTS = {
    pynvml.NVML_ERROR_LIBRARY_NOT_FOUND: GpuFault("no NVIDIA driver is installed, or this container was given no GPU"),
    pynvml.NVML_ERROR_DRIVER_NOT_LOADED: GpuFault("the NVIDIA driver is not loaded", "load it, or restart the machine"),
    pynvml.NVML_ERROR_LIB_RM_VERSION_MISMATCH: GpuFault(
        "the NVIDIA library does not match the loaded driver, as happens after an update", "restart the machine"
    ),
    pynvml.NVML_ERROR_NO_PERMISSION: GpuFault(
        "this user may not open the NVIDIA devices", "check the permissions of /dev/nvidia*"
    ),
}


@dataclass(frozen=True)
class Card:
    """A physical card: one device, or in MIG mode one for each slice, or none if it does not answer."""

    uuid: str
    devices: tuple[Device, ...] = ()
    fault: GpuFault | None = None


@dataclass(frozen=True)
class NvidiaReport:
    driver: Driver | None = None
    cards: tuple[Card, ...] = ()
    """In PCI bus order, whatever CUDA_VISIBLE_DEVICES says."""
    fault: GpuFault | None = None


def read_nvidia(host: Host) -> NvidiaReport:
    try:
        pynvml.nvmlInit()
        try:
            cuda = pynvml.nvmlSystemGetCudaDriverVersion()
            driver = Driver(pynvml.nvmlSystemGetDriverVersion(), Version(cuda // 1000, cuda % 1000 // 10))
            cards = tuple(_read_card(index, host) for index in range(pynvml.nvmlDeviceGetCount()))
        finally:
            pynvml.nvmlShutdown()
    except pynvml.NVMLError as error:
        unknown = GpuFault(f"the NVIDIA driver does not answer ({error})")
        return NvidiaReport(fault=_DRIVER_FAULTS.get(error.value, unknown))
    return NvidiaReport(driver, cards, None if cards else GpuFault(f"NVIDIA driver {driver.version} sees no card"))


def _read_card(index: int, host: Host) -> Card:
    uuid = ""
    try:
        handle = pynvml.nvmlDeviceGetHandleByIndex(index)
        uuid = pynvml.nvmlDeviceGetUUID(handle)
        capability = Version(*pynvml.nvmlDeviceGetCudaComputeCapability(handle))
        if not _in_mig_mode(handle):
            return Card(uuid, (_read_device(handle, index, capability, host),))
        # The card itself cannot be trained on now, and in a container it refuses the memory query.
        slices = [replace(_read_device(part, index, capability, host), mig_slice=True) for part in _slices(handle)]
    except pynvml.NVMLError as error:
        return Card(uuid, fault=GpuFault(f"GPU {index} does not answer ({error})", "see what nvidia-smi says of it"))
    fault = None if slices else GpuFault(f"GPU {index} is in MIG mode and has no slice", "create one, or turn MIG off")
    return Card(uuid, tuple(slices), fault)


def _in_mig_mode(handle: Any) -> bool:
    try:
        current, _pending = pynvml.nvmlDeviceGetMigMode(handle)
    except (pynvml.NVMLError_NotSupported, pynvml.NVMLError_FunctionNotFound):
        return False
    return current == pynvml.NVML_DEVICE_MIG_ENABLE


def _slices(handle: Any) -> list[Any]:
    slices = []
    for place in range(pynvml.nvmlDeviceGetMaxMigDeviceCount(handle)):
        try:
            slices.append(pynvml.nvmlDeviceGetMigDeviceHandleByIndex(handle, place))
        except (pynvml.NVMLError_NotFound, pynvml.NVMLError_NoPermission):
            continue  # An empty place, or another container's slice.
    return slices


def _read_device(handle: Any, index: int, capability: Version, host: Host) -> Device:
    try:
        memory = pynvml.nvmlDeviceGetMemoryInfo(handle)
        total, free, unified = memory.total, memory.free, False
    except pynvml.NVMLError_NotSupported:
        total, free, unified = host.memory_bytes, host.free_memory_bytes, True
    try:
        utilization = pynvml.nvmlDeviceGetUtilizationRates(handle).gpu / 100
    except pynvml.NVMLError:  # Slices and some laptop cards have no such counter.
        utilization = None
    uuid, name = pynvml.nvmlDeviceGetUUID(handle), pynvml.nvmlDeviceGetName(handle)
    return Device(uuid, DeviceKind.CUDA, name, total, free, capability, index, utilization, unified_memory=unified)
