"""A machine as it travels in a worker's report, and back."""

import os
import shutil
from collections.abc import Mapping
from functools import cache

from voxtune.home import default_home
from voxtune.v1 import hardware_pb2
from voxtune_common.hardware.machine import (
    NO_CAPABILITY,
    Device,
    DeviceKind,
    Driver,
    GpuFault,
    Host,
    Machine,
    System,
    Version,
)
from voxtune_common.trainer import Trainer, load_trainer, trainer_names

_KINDS = {
    DeviceKind.CPU: hardware_pb2.DEVICE_KIND_CPU,
    DeviceKind.CUDA: hardware_pb2.DEVICE_KIND_CUDA,
    DeviceKind.MPS: hardware_pb2.DEVICE_KIND_MPS,
}


def setting_variables(trainer: Trainer) -> Mapping[str, str]:
    """The variables that give a trainer's defaults, by setting."""
    return {"precision": f"VOXTUNE_{trainer.name.upper()}_PRECISION", **trainer.variables}


@cache
def _variable_names(service: str) -> tuple[str, ...]:
    return tuple(setting_variables(load_trainer(service)).values()) if service in trainer_names() else ()


def worker_message(worker_id: str, service: str, machine: Machine) -> hardware_pb2.Worker:
    """The report of this process, with its own variables and disk."""
    message = machine_message(machine)
    message.id, message.service = worker_id, service
    message.variables.update({name: os.environ[name] for name in _variable_names(service) if os.environ.get(name)})
    home = default_home()
    message.host.free_disk_bytes = shutil.disk_usage(next(path for path in (home, *home.parents) if path.exists())).free
    return message


def machine_message(machine: Machine) -> hardware_pb2.Worker:
    host, driver = machine.host, machine.driver
    return hardware_pb2.Worker(
        devices=map(device_message, machine.devices),
        host=hardware_pb2.Host(
            name=host.name,
            system=host.system,
            cpus=host.cpus,
            memory_bytes=host.memory_bytes,
            free_memory_bytes=host.free_memory_bytes,
            shared_memory_bytes=host.shared_memory_bytes,
        ),
        torch_version=machine.torch_version,
        driver_version=driver.version if driver else "",
        driver_cuda_version=str(driver.cuda) if driver else "",
        notes=machine.notes,
        faults=map(_fault_message, machine.faults),
    )


def device_message(device: Device) -> hardware_pb2.Device:
    return hardware_pb2.Device(
        id=device.id,
        kind=_KINDS[device.kind],
        name=device.name,
        total_bytes=device.total_bytes,
        free_bytes=device.free_bytes,
        capability=str(device.capability) if device.kind is DeviceKind.CUDA else "",
        index=device.index,
        utilization=device.utilization,
        mig_slice=device.mig_slice,
        unified_memory=device.unified_memory,
        unusable=device.unusable,
        fault=_fault_message(device.fault) if device.fault else None,
    )


def _fault_message(fault: GpuFault) -> hardware_pb2.GpuFault:
    return hardware_pb2.GpuFault(cause=fault.cause, remedy=fault.remedy)


def machine_from(worker: hardware_pb2.Worker) -> Machine:
    host = worker.host
    shared = host.shared_memory_bytes if host.HasField("shared_memory_bytes") else None
    return Machine(
        Host(host.name, System(host.system), host.cpus, host.memory_bytes, host.free_memory_bytes, shared),
        tuple(map(device_from, worker.devices)),
        worker.torch_version,
        Driver(worker.driver_version, Version.parse(worker.driver_cuda_version)) if worker.driver_version else None,
        tuple(worker.notes),
        tuple(map(_fault_from, worker.faults)),
    )


def device_from(message: hardware_pb2.Device) -> Device:
    return Device(
        id=message.id,
        kind=next(kind for kind, number in _KINDS.items() if number == message.kind),
        name=message.name,
        total_bytes=message.total_bytes,
        free_bytes=message.free_bytes,
        capability=Version.parse(message.capability) if message.capability else NO_CAPABILITY,
        index=message.index,
        utilization=message.utilization if message.HasField("utilization") else None,
        mig_slice=message.mig_slice,
        unified_memory=message.unified_memory,
        unusable=message.unusable,
        fault=_fault_from(message.fault) if message.HasField("fault") else None,
    )


def _fault_from(message: hardware_pb2.GpuFault) -> GpuFault:
    return GpuFault(message.cause, message.remedy)
