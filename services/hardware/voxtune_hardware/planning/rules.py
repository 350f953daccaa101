"""The choices that follow from the hardware alone."""

from collections.abc import Sequence
from dataclasses import replace

from voxtune.errors import DoesNotFit
from voxtune.v1.settings_pb2 import PRECISION_BF16, PRECISION_FP16, PRECISION_FP32
from voxtune_common.hardware.machine import MIB, Device, DeviceKind, Host, System, Version, size_text
from voxtune_common.hardware.precision import Choice, choose_precision
from voxtune_hardware.planning.target import Target

PASCAL = Version(6, 0)
MOST_LOADER_WORKERS = 12
# Room for the few batches that a loader process keeps ready, or for one rank's NCCL buffers.
SHARED_BYTES_PER_PROCESS = 128 * MIB
MORE_SHARED_MEMORY = "Give the container more: --shm-size=2g in Docker, or a memory-backed emptyDir at /dev/shm."


def eight_bit_fault(device: Device) -> str:
    """Why the 8-bit optimizer cannot be used on the device, or "" if it can."""
    if device.kind is not DeviceKind.CUDA:
        return f"the 8-bit optimizer is for CUDA only, so AdamW takes its place on {device.name}"
    if device.capability < PASCAL:
        return f"the 8-bit optimizer needs compute capability {PASCAL}, so AdamW takes its place on {device.name}"
    return ""


def weakest(devices: Sequence[Device]) -> Device:
    """One device that stands for several in a job: what suits it suits them all."""
    order = [PRECISION_FP32, PRECISION_FP16, PRECISION_BF16]
    slowest = min(
        devices, key=lambda each: (order.index(choose_precision(each).value), each.capability, each.total_bytes)
    )
    total, free = min(each.total_bytes for each in devices), min(each.free_bytes for each in devices)
    return replace(slowest, total_bytes=total, free_bytes=free)


def shared_memory_places(host: Host) -> int | None:
    """How many processes /dev/shm has room for. None where there is no such limit."""
    return None if host.shared_memory_bytes is None else host.shared_memory_bytes // SHARED_BYTES_PER_PROCESS


def choose_loader_workers(target: Target) -> Choice[int]:
    host = target.host
    if host.system is not System.LINUX:
        return Choice(0, "on Windows and macOS each loader process would start Python and import torch again")
    if target.device.kind is DeviceKind.CPU:
        return Choice(0, "the features are cached, and training itself needs every core")
    spare_cores = max(0, host.cpus // target.count - 1)
    places = shared_memory_places(host)
    if places is not None and places // target.count < min(spare_cores, MOST_LOADER_WORKERS):
        return Choice(places // target.count, f"/dev/shm has only {size_text(host.shared_memory_bytes or 0)}")
    if spare_cores > MOST_LOADER_WORKERS:
        return Choice(MOST_LOADER_WORKERS, "more would not feed a GPU any faster")
    return Choice(spare_cores, f"one core for each device drives training, of the {host.cpus} that {host.name} allows")


def check_loader_workers(workers: int, host: Host) -> None:
    if workers and shared_memory_places(host) == 0:
        gap = _shared_memory_gap(host, 1)
        raise DoesNotFit(f"loader_workers {workers} needs {gap}, which allows only 0. {MORE_SHARED_MEMORY}")


def check_device_count(target: Target) -> None:
    if target.count == 1:
        return
    if target.host.system is not System.LINUX:
        raise DoesNotFit(f"Several devices in one job need Linux, which {target.host.name} does not run. Use --gpus 1.")
    if target.device.mig_slice:
        raise DoesNotFit(f"{target.device.name} is a MIG slice, and a job can use only one of those. Use --gpus 1.")
    places = shared_memory_places(target.host)
    if target.is_cuda and places is not None and places < target.count:
        gap = _shared_memory_gap(target.host, target.count)
        raise DoesNotFit(f"A job on {target.count} GPUs needs {gap}. {MORE_SHARED_MEMORY}")


def _shared_memory_gap(host: Host, processes: int) -> str:
    needed, present = size_text(processes * SHARED_BYTES_PER_PROCESS), size_text(host.shared_memory_bytes or 0)
    return f"{needed} of shared memory or more, and /dev/shm on {host.name} has {present}"
